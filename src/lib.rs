//! Watches regions of a screen, asks a local vision-language model about the ones that changed,
//! and streams the answers over gRPC.

mod capture;

mod cli;

pub mod client;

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

pub mod proto;

mod serve;

mod service;

#[cfg(test)]
mod testing;

mod sink;

mod unsaved;

mod value;

mod watch;

#[doc(hidden)]
pub use self::cli::main;
