//! Each fault gives a named state or error, and the daemon recovers from it.

mod clients;
mod disk;
mod download;
mod model;
mod screen;
