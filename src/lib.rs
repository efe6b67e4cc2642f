//! Watches regions of a screen, asks a local vision-language model about the ones that changed,
//! and streams the answers over gRPC.
//!
//! As a library, it is a client of that daemon: [`client`] connects, and [`proto`] has the messages.

pub mod client;
pub mod proto;

mod capture;
mod child;
mod cli;
mod config;
mod digest;
mod draw;
mod engine;
#[cfg(test)]
mod fuzz;
mod infer;
mod json;
mod limits;
mod model;
mod paths;
mod picture;
mod retry_after;
mod serve;
mod service;
mod sink;
#[cfg(test)]
mod testing;
mod unsaved;
mod value;
mod watch;

#[doc(hidden)]
pub use self::cli::main;
