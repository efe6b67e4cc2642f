//! The devices that compute a graph: the CPU, or a GPU.
#![allow(unsafe_code)]

use std::{ptr, ptr::NonNull, rc::Rc};

use llama_cpp_sys_2 as sys;

use crate::engine::{
    EngineError,
    llama::{backend, cpu::Pool, threads::Threads},
};

pub struct Device {
    raw: NonNull<sys::ggml_backend>,
    /// This is `None` on a GPU.
    threads: Option<Rc<Threads>>,
}

impl Device {
    /// Opens the GPU that the decoder uses, or else the CPU.
    pub fn open(threads: Rc<Threads>) -> Result<Self, EngineError> {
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
                sys::ggml_backend_cpu_set_n_threads(raw.as_ptr(), threads.ggml.count());
                sys::ggml_backend_cpu_set_threadpool(raw.as_ptr(), threads.ggml.as_ptr());
            }
        }
        Ok(Self { raw, threads })
    }

    pub fn is_cpu(&self) -> bool {
        self.threads.is_some()
    }

    pub fn executor(&self) -> Option<&Pool> {
        self.threads.as_ref()?.executor.as_ref()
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
