//! The devices that compute a graph: a pool of CPU threads, or a GPU.
#![allow(unsafe_code)]

use std::{ptr, ptr::NonNull, rc::Rc};

use llama_cpp_sys_2 as sys;

use crate::engine::{EngineError, llama::backend};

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

pub struct Device {
    raw: NonNull<sys::ggml_backend>,
    /// This is `None` on a GPU.
    threads: Option<Rc<ThreadPool>>,
}

impl Device {
    /// Opens the GPU that the decoder uses, or else the CPU.
    pub fn open(threads: Rc<ThreadPool>) -> Result<Self, EngineError> {
        let gpu = backend::gpu();
        // SAFETY: devices live as long as the process. Either call returns null on failure.
        let raw = unsafe {
            gpu.map_or_else(
                || sys::ggml_backend_cpu_init(),
                |gpu| sys::ggml_backend_dev_init(gpu.as_ptr(), ptr::null()),
            )
        };
        let raw = NonNull::new(raw).ok_or_else(|| EngineError(backend::take_error()))?;
        let threads = gpu.is_none().then_some(threads);
        if let Some(threads) = &threads {
            // SAFETY: this is a CPU back end, and the device keeps the pool alive.
            unsafe {
                sys::ggml_backend_cpu_set_n_threads(raw.as_ptr(), threads.count());
                sys::ggml_backend_cpu_set_threadpool(raw.as_ptr(), threads.as_ptr());
            }
        }
        Ok(Self { raw, threads })
    }

    pub fn is_cpu(&self) -> bool {
        self.threads.is_some()
    }

    /// Whether BF16 weights beat F16 ones. They are twice as fast on AMD's CPUs, and half as fast on Intel's.
    pub fn prefers_bf16(&self) -> bool {
        // Of the two, only AMD has SSE4a.
        #[cfg(target_arch = "x86_64")]
        let is_amd = is_x86_feature_detected!("sse4a");
        #[cfg(not(target_arch = "x86_64"))]
        let is_amd = false;
        // SAFETY: this returns a constant of the build.
        self.is_cpu() && is_amd && unsafe { sys::ggml_cpu_has_avx512_bf16() } != 0
    }

    pub(super) fn as_ptr(&self) -> sys::ggml_backend_t {
        self.raw.as_ptr()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: weights and graphs hold an `Rc` of the device, so none is left.
        unsafe { sys::ggml_backend_free(self.as_ptr()) }
    }
}
