//! Measures how full a bar is, from its pixels.
//!
//! The stages are: lay the bar on its side, find its outline, take the colours of each column within
//! it, and find the one place at which the fill gives way to the empty track.

mod grid;
mod level;
mod outline;
#[cfg(test)]
mod tests;

pub use self::level::BarReader;
