//! Crop in, typed value out: chooses among pixels, OCR and the model, and decides when to say null.

mod answer;
mod bar;
mod blank;
mod memory;
mod model;
mod reader;
mod second_look;
#[cfg(test)]
mod tests;
mod written;

pub use self::{
    answer::{Absence, Answer, Progress},
    memory::Memory,
    reader::{Reader, Unsettled, ValueReader},
    written::TeachError,
};
pub use crate::infer::Request;
