//! A stand-in for a game that keeps every core busy.

use std::{hint, thread};

use tokio_util::sync::{CancellationToken, DropGuard};

/// Spins on every core until the guard is dropped.
pub fn start() -> DropGuard {
    let stop = CancellationToken::new();
    for _ in 0..num_cpus::get() {
        let stop = stop.clone();
        thread::spawn(move || {
            while !stop.is_cancelled() {
                (0..1_000_000).for_each(|turn| _ = hint::black_box(turn));
            }
        });
    }
    stop.drop_guard()
}
