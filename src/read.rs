//! Crop in, typed value out: chooses among pixels, OCR and the model, and decides when to say null.

mod answer;
mod bar;
mod blank;
mod finder;
mod memory;
mod model;
mod reader;
mod screen_text;
mod second_look;
#[cfg(test)]
mod tests;
mod value_reader;
mod written;

pub use self::{
    answer::{Absence, Answer, Progress},
    finder::Found,
    memory::Memory,
    reader::{Reader, Unsettled},
    value_reader::ValueReader,
    written::{Site, TeachError, all_sites},
};
pub use crate::infer::Request;
