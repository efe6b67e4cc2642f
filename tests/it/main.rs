//! Tests through the real binary, one module a topic.

mod ask;
mod chat;
mod daemon;
mod demo;
#[cfg(target_os = "linux")]
mod doctor;
mod reload;
mod replay;
mod support;
#[cfg(target_os = "linux")]
mod watches;
