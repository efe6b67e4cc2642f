//! Watches regions of a screen, asks a local vision-language model about the ones that changed,
//! and streams the answers over gRPC.
//!
//! As a library, it is a client of that daemon: [`client`] connects, and [`proto`] has the messages.

pub mod client;
pub mod proto;

mod capture;
mod cli;
mod config;
mod daemon;
mod digest;
mod draw;
mod engine;
mod events;
#[cfg(test)]
mod fuzz;
mod grpc;
mod http;
mod infer;
mod limits;
mod model;
mod ocr;
mod os;
mod picture;
mod read;
mod retry_after;
mod secret;
mod service;
mod sink;
mod spec;
#[cfg(test)]
mod testing;
mod value;
mod watch;
mod wire;

#[doc(hidden)]
pub use self::cli::main;
