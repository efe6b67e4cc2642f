//! Host memory through which values reach a device and come back.
#![allow(unsafe_code)]

use std::{ptr::NonNull, slice};

use llama_cpp_sys_2 as sys;

use super::Device;
use crate::engine::EngineError;

/// It is pinned if the device can use that, as a GPU then copies it several times as fast.
pub struct Staging {
    buffer: NonNull<sys::ggml_backend_buffer>,
    length: usize,
}

impl Staging {
    /// Makes room for `length` values, and at least one.
    pub fn new(device: &Device, length: usize) -> Result<Self, EngineError> {
        // SAFETY: the device is alive, and buffer types last as long as the process. Each call may return null.
        let buffer = unsafe {
            let pinned =
                sys::ggml_backend_dev_host_buffer_type(sys::ggml_backend_get_device(device.as_ptr()));
            let kind = if pinned.is_null() { sys::ggml_backend_cpu_buffer_type() } else { pinned };
            sys::ggml_backend_buft_alloc_buffer(kind, length.max(1) * size_of::<f32>())
        };
        let buffer =
            NonNull::new(buffer).ok_or_else(|| EngineError("there is no room for the pixels".to_owned()))?;
        // SAFETY: the buffer is alive.
        unsafe { sys::ggml_backend_buffer_clear(buffer.as_ptr(), 0) };
        Ok(Self { buffer, length })
    }

    pub fn values(&mut self) -> &mut [f32] {
        // SAFETY: the buffer is in host memory, aligned, cleared and this long.
        unsafe {
            slice::from_raw_parts_mut(
                sys::ggml_backend_buffer_get_base(self.buffer.as_ptr()).cast(),
                self.length,
            )
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: it was made in `new`, and copies from and to it end before they return.
        unsafe { sys::ggml_backend_buffer_free(self.buffer.as_ptr()) }
    }
}
