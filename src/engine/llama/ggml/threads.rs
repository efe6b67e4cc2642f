//! ggml's own pool of threads.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use llama_cpp_sys_2 as sys;

use crate::engine::EngineError;

/// ggml's polling level. At 1, threads spin for about a millisecond after a pass, which spans the gap between
/// two decoding steps. The default of 50 would keep a core busy long after each answer.
const POLL: u32 = 1;
/// `GGML_MAX_N_THREADS`.
const MAX_THREADS: u32 = 512;

/// A thread pool that outlives each pass. ggml would otherwise start and join its threads for each token.
pub struct ThreadPool {
    raw: NonNull<sys::ggml_threadpool>,
    count: i32,
}

impl ThreadPool {
    pub fn start(count: u32) -> Result<Self, EngineError> {
        let count = count.clamp(1, MAX_THREADS) as i32;
        // SAFETY: the call only reads the parameters.
        let raw = unsafe {
            let mut params =
                sys::ggml_threadpool_params { poll: POLL, ..sys::ggml_threadpool_params_default(count) };
            sys::ggml_threadpool_new(&mut params)
        };
        let raw = NonNull::new(raw).ok_or_else(|| EngineError("its threads did not start".to_owned()))?;
        Ok(Self { raw, count })
    }

    pub fn count(&self) -> i32 {
        self.count
    }

    pub fn as_ptr(&self) -> *mut sys::ggml_threadpool {
        self.raw.as_ptr()
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        // SAFETY: everything that computes on the pool holds an `Rc` of it, so nothing is left.
        unsafe { sys::ggml_threadpool_free(self.as_ptr()) }
    }
}
