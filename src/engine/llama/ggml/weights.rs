//! Named tensors that stay on a device.
#![allow(unsafe_code)]

use std::{collections::HashMap, ptr::NonNull, rc::Rc};

use llama_cpp_sys_2 as sys;

use super::{Arena, Device, tensor};
use crate::{engine::EngineError, model::gguf::GgmlType};

/// Describes a matrix to allocate. A vector is a matrix with one row.
pub struct MatrixSpec {
    pub name: String,
    pub kind: GgmlType,
    pub rows: usize,
    pub columns: usize,
}

pub struct DeviceWeights {
    buffer: NonNull<sys::ggml_backend_buffer>,
    pub(super) tensors: HashMap<String, *mut sys::ggml_tensor>,
    _arena: Arena,
    pub(super) device: Rc<Device>,
}

impl DeviceWeights {
    /// Allocates the tensors. Their values are undefined until each is written.
    pub fn allocate(device: Rc<Device>, layouts: &[MatrixSpec]) -> Result<Self, EngineError> {
        let arena = Arena::new(layouts.len());
        let tensor = |layout: &MatrixSpec| arena.tensor(layout.kind, [layout.columns, layout.rows, 1, 1]).raw;
        let tensors = layouts.iter().map(|layout| (layout.name.clone(), tensor(layout))).collect();
        // SAFETY: both are alive. The call returns null on failure.
        let buffer = unsafe { sys::ggml_backend_alloc_ctx_tensors(arena.as_ptr(), device.as_ptr()) };
        let buffer = NonNull::new(buffer)
            .ok_or_else(|| EngineError("the device has no room for the tower's weights".to_owned()))?;
        // SAFETY: the buffer is alive.
        unsafe {
            sys::ggml_backend_buffer_set_usage(buffer.as_ptr(), sys::GGML_BACKEND_BUFFER_USAGE_WEIGHTS)
        };
        Ok(Self { buffer, tensors, _arena: arena, device })
    }

    pub fn write(&mut self, name: &str, bytes: &[u8]) {
        // SAFETY: the tensor lies in `buffer`.
        unsafe { tensor::write(self.tensors[name], 0, bytes) }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl Drop for DeviceWeights {
    fn drop(&mut self) {
        // SAFETY: graphs hold an `Rc` of their weights, so none is left.
        unsafe { sys::ggml_backend_buffer_free(self.buffer.as_ptr()) }
    }
}
