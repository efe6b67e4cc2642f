//! Tests through the real binary, one module a topic.

mod ask;
mod daemon;
mod demo;
mod replay;
mod support;
#[cfg(target_os = "linux")]
mod watches;
