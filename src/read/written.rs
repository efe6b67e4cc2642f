//! Reads a value that is written in a crop, by OCR, and weighs a doubtful reading against the model's.
//!
//! The stages are: find the lines, split them into fields, select the field that the question means,
//! and decode that field under the value's type. Nothing here waits or knows of the daemon.

mod candidates;
mod doubt;
mod edges;
mod fields;
mod glyphs;
mod labels;
mod neighbours;
mod numerals;
mod reader;
mod search;
mod selection;
mod terms;
#[cfg(test)]
mod tests;
mod track;
mod view;
mod weighing;

pub use self::{
    doubt::Doubt,
    glyphs::{Lessons, TeachError},
    reader::{Outcome, WrittenReader},
    search::{Shortlist, Site, all_sites, shortlist},
};
