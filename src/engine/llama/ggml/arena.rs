//! The memory in which tensors and graphs are described.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use llama_cpp_sys_2 as sys;

/// A `ggml_context`, which holds the metadata of tensors and of one graph, but not their values.
pub struct Arena(NonNull<sys::ggml_context>);

impl Arena {
    pub fn new(tensors: usize) -> Self {
        // SAFETY: ggml makes the block itself, and aborts as Rust would if it cannot.
        let raw = unsafe {
            let mem_size =
                tensors * sys::ggml_tensor_overhead() + sys::ggml_graph_overhead_custom(tensors, false);
            sys::ggml_init(sys::ggml_init_params { mem_size, mem_buffer: ptr::null_mut(), no_alloc: true })
        };
        Self(NonNull::new(raw).expect("ggml_init never returns null"))
    }

    pub fn as_ptr(&self) -> *mut sys::ggml_context {
        self.0.as_ptr()
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: it was made in `new`, and its tensors borrow it.
        unsafe { sys::ggml_free(self.as_ptr()) }
    }
}
