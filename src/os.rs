//! The operating system's services: files, sockets, signals and other programs.

pub mod atomic_file;
pub mod child;
pub mod paths;
pub mod signals;
pub mod socket;
