//! What reading has learnt about one watch.

use std::sync::Arc;

use parking_lot::Mutex;

use super::answer::Answer;

/// A watch's state between crops. It outlives a pause, but no other change of the watch. Clones share it.
#[derive(Clone, Default)]
pub struct Memory {
    last_text: Arc<Mutex<Option<String>>>,
}

impl Memory {
    /// Notes the answer about the watch's newest crop.
    pub fn remember(&self, answer: &Answer) {
        *self.last_text.lock() = Some(answer.text.clone());
    }

    /// A guess at the next answer, for speculative decoding.
    pub fn draft(&self) -> Option<String> {
        self.last_text.lock().clone()
    }
}
