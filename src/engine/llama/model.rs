//! A decoder's weights and vocabulary.
#![allow(unsafe_code)]

use std::{path::Path, ptr::NonNull, sync::Arc};

use llama_cpp_sys_2 as sys;

use super::backend;
use crate::model::{ModelError, Token, TokenKind, Vocabulary};

pub struct Model(NonNull<sys::llama_model>);

// SAFETY: a loaded model is never written to, and llama.h calls its tokenizer thread-safe.
unsafe impl Send for Model {}
// SAFETY: as for `Send`.
unsafe impl Sync for Model {}

impl Model {
    pub fn load(path: &Path, vocabulary_only: bool) -> Result<Self, ModelError> {
        let file = backend::c_path(path)?;
        let mut no_devices = [std::ptr::null_mut()];
        // SAFETY: `file` and `no_devices`, a list that ends in null, are read only during the call,
        // which catches its own exceptions and returns null.
        let model = unsafe {
            let mut params = sys::llama_model_default_params();
            params.vocab_only = vocabulary_only;
            // A mapped file that is overwritten would change the weights, or end the process.
            params.load_mode = sys::LLAMA_LOAD_MODE_NONE;
            params.split_mode = sys::LLAMA_SPLIT_MODE_NONE;
            if vocabulary_only {
                // Without a list, llama.cpp would look for devices, and that sets them up.
                params.devices = no_devices.as_mut_ptr();
            }
            // With no split, llama.cpp insists on a main GPU unless told that there is none.
            params.main_gpu = if !vocabulary_only && backend::gpu().is_some() { 0 } else { -1 };
            sys::llama_model_load_from_file(file.as_ptr(), params)
        };
        NonNull::new(model).map(Self).ok_or_else(|| backend::unloadable(path))
    }

    pub fn as_ptr(&self) -> *mut sys::llama_model {
        self.0.as_ptr()
    }

    fn vocab(&self) -> *const sys::llama_vocab {
        // SAFETY: the model is alive, and owns its vocabulary.
        unsafe { sys::llama_model_get_vocab(self.as_ptr()) }
    }

    pub fn vocabulary_size(&self) -> usize {
        // SAFETY: the vocabulary lives as long as `self`.
        unsafe { sys::llama_vocab_n_tokens(self.vocab()) as usize }
    }

    /// Whether its weights take less than 16 bits each.
    pub fn is_quantised(&self) -> bool {
        // SAFETY: the model is alive.
        unsafe { sys::llama_model_size(self.as_ptr()) < 2 * sys::llama_model_n_params(self.as_ptr()) }
    }

    /// The length of one row of image features.
    pub fn input_width(&self) -> usize {
        // SAFETY: the model is alive.
        unsafe { sys::llama_model_n_embd_inp(self.as_ptr()) as usize }
    }

    pub fn vocabulary(self: Arc<Self>) -> Vocabulary {
        let entries = (0..self.vocabulary_size() as i32).map(|id| self.entry(id)).collect();
        // SAFETY: the vocabulary lives as long as `self`.
        let (first, last) =
            unsafe { (sys::llama_vocab_bos(self.vocab()), sys::llama_vocab_eos(self.vocab())) };
        let known = |id| Token::try_from(id).ok();
        Vocabulary::new(entries, known(first), known(last), Box::new(move |text| self.tokenize(text)))
    }

    fn entry(&self, id: i32) -> (Vec<u8>, TokenKind) {
        let vocab = self.vocab();
        // SAFETY: the id is below the vocabulary's size. A call with an empty buffer returns the negated
        // length, and the second call writes no more than that.
        unsafe {
            let length = -sys::llama_token_to_piece(vocab, id, std::ptr::null_mut(), 0, 0, true);
            let mut bytes = vec![0; length.max(0) as usize];
            sys::llama_token_to_piece(vocab, id, bytes.as_mut_ptr().cast(), bytes.len() as i32, 0, true);
            let attributes = sys::llama_vocab_get_attr(vocab, id);
            let kind = if sys::llama_vocab_is_eog(vocab, id) {
                TokenKind::End
            } else if attributes & (sys::LLAMA_TOKEN_ATTR_CONTROL | sys::LLAMA_TOKEN_ATTR_UNKNOWN) != 0 {
                TokenKind::Marker
            } else {
                TokenKind::Text
            };
            (bytes, kind)
        }
    }

    /// Tokenizes plain text. It adds no start token, and treats a marker's spelling as ordinary text.
    fn tokenize(&self, text: &str) -> Vec<Token> {
        // A token covers at least one byte, and SentencePiece may put a space in front.
        let mut tokens: Vec<Token> = vec![0; text.len() + 1];
        let (Ok(length), Ok(room)) = (i32::try_from(text.len()), i32::try_from(tokens.len())) else {
            return Vec::new();
        };
        // SAFETY: both buffers are as long as stated, and the text is valid UTF-8, without which
        // llama.cpp throws.
        let count = unsafe {
            let (text, out) = (text.as_ptr().cast(), tokens.as_mut_ptr().cast());
            sys::llama_tokenize(self.vocab(), text, length, out, room, false, false)
        };
        tokens.truncate(count.max(0) as usize);
        tokens
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: every context and tower on the model holds an `Arc` of it, so none is left.
        unsafe { sys::llama_model_free(self.as_ptr()) }
    }
}
