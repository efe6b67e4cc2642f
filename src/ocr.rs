//! Optical character recognition: lines of text from a picture.
//!
//! A detector finds the lines and a recogniser reads each one. Both are ONNX networks with PP-OCR's
//! interface, and all that differs from one pair to the next is taken from their files.

mod ctc;
mod detection;
mod error;
mod files;
mod layout;
mod loader;
mod network;
mod order;
mod page;
mod panels;
mod pipeline;
mod preprocess;
mod recognition;
mod settings;
#[cfg(test)]
mod tests;

pub use self::{
    ctc::{Step, likeliest},
    error::OcrError,
    layout::rows,
    loader::{OcrChoice, OcrLoader, OcrState},
    order::Text,
    page::Page,
    pipeline::Ocr,
    preprocess::dark_on_light,
    recognition::{Character, Line, UNREADABLE},
};
