//! An answer with its typed value.

use crate::{
    infer::{self, Stop, Work},
    spec::ServedBy,
    value::Value,
};

/// What a question reports while it is answered.
pub type Progress = infer::Progress<Answer>;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub thoughts: String,
    /// Null for a question with no type, and where nothing of the type can be read.
    pub value: Value,
    /// From 0 to 1, where the model gives probabilities.
    pub confidence: Option<f32>,
    pub stop: Stop,
    pub served_by: ServedBy,
    pub work: Work,
    /// Why the value is null, where that is known.
    pub absence: Option<Absence>,
}

/// Why a crop has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Absence {
    #[error("no value of this type is shown")]
    NotShown,
    #[error("part of the value is covered")]
    Covered,
    #[error("the edge of the rect cuts through the value; move or widen `rect`")]
    CutOff,
    #[error("no bar is found; draw `rect` closely round it, or name its `fill_color`")]
    NoBar,
    #[error("the reading is too doubtful")]
    Doubtful,
}

impl Answer {
    /// An answer that took no work of the model's.
    pub(super) fn certain(text: String, value: Value, served_by: ServedBy) -> Self {
        let (thoughts, work) = Default::default();
        Self { text, thoughts, value, confidence: Some(1.0), stop: Stop::End, served_by, work, absence: None }
    }

    pub(super) fn absent(why: Absence, served_by: ServedBy) -> Self {
        Self { absence: Some(why), ..Self::certain(String::new(), Value::Null, served_by) }
    }

    /// The same answer, with its value withheld.
    pub(super) fn doubted(self) -> Self {
        let why = if self.value.is_null() { Absence::NotShown } else { Absence::Doubtful };
        Self { value: Value::Null, absence: Some(why), ..self }
    }

    /// Whether the confidence is known, and less than `least`.
    pub fn is_below(&self, least: f32) -> bool {
        self.confidence.is_some_and(|confidence| confidence < least)
    }
}
