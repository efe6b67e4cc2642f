//! What the daemon costs over time and under load, on a real X server. docs/operation.md gives the
//! method.

#[cfg(target_os = "linux")]
mod parts;

#[cfg(target_os = "linux")]
use self::parts::main;

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("this benchmark needs Xvfb and /proc, so it runs on Linux only");
}
