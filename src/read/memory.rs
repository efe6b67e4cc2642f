//! What reading has learnt about one watch.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    answer::Answer,
    bar::BarReader,
    written::{Lessons, TeachError, WrittenReader},
};
use crate::{
    ocr::{Ocr, OcrError, Page, Text},
    picture::{Picture, Rect},
    spec::Question,
    value::{Bar, DecimalMark, Kind},
};

/// The most votes by which one decimal mark leads, so that a few values can overturn it.
const GREATEST_LEAD: i8 = 3;

/// A watch's state between crops. It outlives a pause, but no other change of the watch. Clones share it.
#[derive(Clone, Default)]
pub struct Memory(Arc<Shared>);

#[derive(Default)]
struct Shared {
    lessons: Lessons,
    last_text: Mutex<Option<String>>,
    /// By how many values the point leads the comma as the decimal mark, and the last text that voted.
    decimal_votes: Mutex<(i8, String)>,
    written: Mutex<Option<WrittenReader>>,
    bar: Mutex<BarReader>,
    page: Arc<Mutex<Page>>,
}

impl Memory {
    /// The memory of a watch, with the glyphs that the user has taught it.
    pub fn of_watch(name: &str) -> Self {
        Self(Arc::new(Shared { lessons: Lessons::of_watch(name), ..Shared::default() }))
    }

    /// A memory that knows this one's taught glyphs and its last page of text, for a question of another kind.
    pub fn for_another_question(&self) -> Self {
        Self(Arc::new(Shared {
            lessons: self.0.lessons.clone(),
            page: self.0.page.clone(),
            ..Shared::default()
        }))
    }

    /// Notes the answer about the watch's newest crop.
    pub fn remember(&self, answer: &Answer) {
        *self.0.last_text.lock() = Some(answer.text.clone());
    }

    /// A guess at the next answer, for speculative decoding.
    pub fn draft(&self) -> Option<String> {
        self.0.last_text.lock().clone()
    }

    pub fn was_taught(&self) -> bool {
        self.0.lessons.exist()
    }

    /// Gives the taught glyphs to a watch's new name.
    pub fn rename(old: &str, new: &str) -> Result<(), TeachError> {
        let old = Lessons::of_watch(old);
        old.copy_to(&Lessons::of_watch(new)).and_then(|()| old.delete())
    }

    /// Drops all that OCR has learnt or was taught. It blocks while a crop is read.
    pub fn forget_font(&self) -> Result<(), TeachError> {
        let mut written = self.0.written.lock();
        *written = None;
        self.0.lessons.delete()
    }

    /// The question's type, with the decimal mark that the values so far have shown.
    pub(super) fn kind_of(&self, question: &Question) -> Kind {
        let lead = self.0.decimal_votes.lock().0;
        question.kind.clone().or_decimal(match lead {
            0 => None,
            1.. => Some(DecimalMark::Point),
            _ => Some(DecimalMark::Comma),
        })
    }

    /// Learns the decimal mark from an answer that shows it, and passes the answer on.
    pub(super) fn note(&self, answer: Answer) -> Answer {
        if let Some(mark) = answer.value.is_number().then(|| DecimalMark::shown_by(&answer.text)).flatten() {
            let (lead, last) = &mut *self.0.decimal_votes.lock();
            if *last != answer.text {
                *lead = (*lead + if mark == DecimalMark::Point { 1 } else { -1 })
                    .clamp(-GREATEST_LEAD, GREATEST_LEAD);
                last.clone_from(&answer.text);
            }
        }
        answer
    }

    pub(super) fn with_written<T>(
        &self,
        question: &Question,
        work: impl FnOnce(&mut WrittenReader) -> T,
    ) -> T {
        let mut written = self.0.written.lock();
        let written = written.get_or_insert_with(|| WrittenReader::new(question, self.0.lessons.clone()));
        written.kind = self.kind_of(question);
        work(written)
    }

    /// All the text of the next picture. Only what differs from the last one is read.
    pub(super) fn text(&self, ocr: &Ocr, picture: &Picture, windows: &[Rect]) -> Result<Text, OcrError> {
        self.0.page.lock().read(ocr, picture, windows)
    }

    pub(super) fn measure(&self, crop: &Picture, bar: Bar) -> Option<u8> {
        self.0.bar.lock().measure(crop, bar)
    }
}
