//! Measures llama.cpp's state for the tests of the prefix cache.

use super::sys;
use crate::engine::llama::Llama;

impl Llama {
    pub fn state_bytes(&self) -> usize {
        // SAFETY: the context is alive, and only this thread uses it.
        unsafe { sys::llama_state_get_size(self.context.raw.as_ptr()) }
    }
}
