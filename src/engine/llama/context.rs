//! Wraps a `llama_context`: the decoder's state, with one KV cache that all sequences share.
#![allow(unsafe_code)]

#[cfg(test)]
mod tests;

use std::{
    ptr::{self, NonNull},
    rc::Rc,
    slice,
    sync::Arc,
};

use llama_cpp_sys_2 as sys;
use rayon::prelude::*;

use super::{backend, cpu, model::Model, threads::Threads};
use crate::{
    engine::{EngineError, EngineOptions, Logits},
    model::{ModelError, Token},
};

const CPU_PASS_TOKENS: u32 = 512;
const GPU_PASS_TOKENS: u32 = 2048;

pub struct BatchEntry<'a> {
    pub sequence: usize,
    pub input: Input<'a>,
    /// The token's position. Only M-RoPE uses more than the first number.
    pub position: [i32; 4],
    pub output: bool,
}

pub enum Input<'a> {
    Token(Token),
    Embedding(&'a [f32]),
}

pub struct Context {
    raw: NonNull<sys::llama_context>,
    batch: *mut sys::llama_batch_ext,
    pass_tokens: usize,
    sequences: usize,
    model: Arc<Model>,
    _threads: Rc<Threads>,
}

impl Context {
    pub fn new(model: Arc<Model>, options: EngineOptions, threads: Rc<Threads>) -> Result<Self, ModelError> {
        let on_gpu = backend::gpu().is_some();
        let pass_tokens = if on_gpu { GPU_PASS_TOKENS } else { CPU_PASS_TOKENS };
        // SAFETY: this only fills in a struct.
        let mut params = unsafe { sys::llama_context_default_params() };
        // llama.cpp asserts that one pass has room for a token of every sequence.
        params.n_ctx = options.context.max(options.sequences);
        params.n_batch = pass_tokens;
        params.n_ubatch = pass_tokens;
        params.n_seq_max = options.sequences;
        params.n_threads = threads.ggml.count();
        params.n_threads_batch = threads.ggml.count();
        params.flash_attn_type = backend::flash_attention();
        params.kv_unified = true;
        if let Some(executor) = &threads.executor {
            params.cb_eval = Some(cpu::take_over);
            params.cb_eval_user_data = ptr::from_ref(executor).cast_mut().cast();
        } else if !on_gpu {
            // If keys and values have the same type, ggml's CPU kernels sum attention in blocks of the KV cache,
            // so an answer would depend on what else is cached. With two types they sum one token at a time.
            params.type_v = sys::GGML_TYPE_BF16;
        }
        params.no_perf = true;
        // SAFETY: the context keeps the model and the threads alive. The call returns null on failure.
        let raw = NonNull::new(unsafe { sys::llama_init_from_model(model.as_ptr(), params) });
        let raw = raw.ok_or_else(|| {
            let (tokens, reason) = (options.context, backend::take_error());
            ModelError::Unusable(format!("cannot make room for {tokens} tokens ({reason}): lower `context`"))
        })?;
        // SAFETY: the context is alive, and keeps the thread pool alive.
        let (batch, pass_tokens) = unsafe {
            sys::llama_attach_threadpool(raw.as_ptr(), threads.ggml.as_ptr(), threads.ggml.as_ptr());
            (sys::llama_batch_ext_init(raw.as_ptr()), sys::llama_n_batch(raw.as_ptr()) as usize)
        };
        Ok(Self { raw, batch, pass_tokens, sequences: options.sequences as usize, model, _threads: threads })
    }

    pub fn cells(&self) -> usize {
        // SAFETY: the context is alive.
        unsafe { sys::llama_n_ctx(self.raw.as_ptr()) as usize }
    }

    /// Returns the logits of the entries that ask for them, in order.
    pub fn decode(&mut self, entries: &[BatchEntry<'_>]) -> Result<Vec<Logits>, EngineError> {
        let mut logits = Vec::new();
        // A longer batch would abort the process.
        for pass in entries.chunks(self.pass_tokens) {
            self.fill_batch(pass)?;
            // SAFETY: the batch belongs to this context, and is neither empty nor too long.
            let code =
                unsafe { sys::llama_process(self.raw.as_ptr(), sys::LLAMA_PROCESS_TYPE_DECODE, self.batch) };
            if code != 0 {
                return Err(EngineError(format!("decoding gave code {code}: {}", backend::take_error())));
            }
            let outputs = (0..).zip(pass).filter(|(_, entry)| entry.output);
            let rows = outputs.map(|(index, _)| self.logits(index)).collect::<Result<Vec<_>, _>>()?;
            logits.par_extend(rows.into_par_iter().map(<[f32]>::to_vec));
        }
        Ok(logits)
    }

    fn fill_batch(&mut self, entries: &[BatchEntry<'_>]) -> Result<(), EngineError> {
        // SAFETY: the batch is alive. The `add` calls check ids and widths, copy the embedding and
        // return a negative index on failure; the `set` calls check the index.
        unsafe {
            sys::llama_batch_ext_clear(self.batch);
            for entry in entries {
                let sequence = entry.sequence as i32;
                let index = match entry.input {
                    Input::Token(token) => sys::llama_batch_ext_add_token(self.batch, sequence, token as i32),
                    Input::Embedding(row) => {
                        let row = sys::llama_embd { data: row.as_ptr(), n_rows: 1, n_embd: row.len() };
                        sys::llama_batch_ext_add_embd(self.batch, sequence, row)
                    }
                };
                if index < 0
                    || !sys::llama_batch_ext_set_pos(self.batch, index, entry.position.as_ptr())
                    || !sys::llama_batch_ext_set_output_logits(self.batch, index, entry.output)
                {
                    return Err(EngineError(format!("an input was refused: {}", backend::take_error())));
                }
            }
        }
        Ok(())
    }

    fn logits(&self, index: i32) -> Result<&[f32], EngineError> {
        // SAFETY: the last batch asked for output at this index. The row is null or as long as the
        // vocabulary, and lasts until the next batch, which needs `&mut self`.
        unsafe {
            let row = sys::llama_get_logits_ith(self.raw.as_ptr(), index);
            if row.is_null() {
                return Err(EngineError(format!("no logits: {}", backend::take_error())));
            }
            Ok(slice::from_raw_parts(row, self.model.vocabulary_size()))
        }
    }

    /// Lets the empty sequence `to` share the KV cache entries of `from`. Recurrent state is copied on write.
    pub fn share(&mut self, from: usize, to: usize) {
        assert!(from.max(to) < self.sequences, "sequence ids come from the engine's own table");
        // SAFETY: the context is alive, and both ids are in range.
        unsafe {
            sys::llama_memory_seq_cp(sys::llama_get_memory(self.raw.as_ptr()), from as i32, to as i32, -1, -1)
        }
    }

    pub fn clear(&mut self, sequence: usize) {
        assert!(sequence < self.sequences, "sequence ids come from the engine's own table");
        // SAFETY: the context is alive, and the id is in range. Removing all of a sequence never fails.
        unsafe {
            sys::llama_memory_seq_rm(sys::llama_get_memory(self.raw.as_ptr()), sequence as i32, -1, -1)
        };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: both were made in `new`, and nothing else points to them.
        unsafe {
            sys::llama_batch_ext_free(self.batch);
            sys::llama_free(self.raw.as_ptr());
        }
    }
}
