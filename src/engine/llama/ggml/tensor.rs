//! Operations, which describe a result and compute nothing. Sizes are listed from the innermost.
//!
//! ggml aborts on shapes that do not fit, so a model's shapes are checked before it is loaded.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use llama_cpp_sys_2 as sys;

use super::Device;
use crate::model::gguf::Kind;

/// Holds the descriptions of tensors, and of one graph. Their values lie elsewhere.
pub(super) struct Arena(NonNull<sys::ggml_context>);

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

    pub fn tensor(&self, kind: Kind, sizes: [usize; 4]) -> Tensor<'_> {
        let sizes = sizes.map(|size| size as i64);
        // SAFETY: the arena is alive, and `Kind` is a type that ggml knows.
        let raw = unsafe { sys::ggml_new_tensor(self.as_ptr(), kind.code(), 4, sizes.as_ptr()) };
        Tensor { raw, arena: self }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: it was made in `new`, and its tensors borrow it.
        unsafe { sys::ggml_free(self.as_ptr()) }
    }
}

/// # Safety
/// The tensor must be alive, with its values in a buffer that is. ggml checks the range.
pub(super) unsafe fn write(tensor: *mut sys::ggml_tensor, offset: usize, bytes: &[u8]) {
    // SAFETY: the caller's promise.
    unsafe { sys::ggml_backend_tensor_set(tensor, bytes.as_ptr().cast(), offset, bytes.len()) }
}

#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    pub(super) raw: *mut sys::ggml_tensor,
    /// Where the results of operations on it go.
    pub(super) arena: &'a Arena,
}

/// Calls one of ggml's operations on a tensor.
macro_rules! apply {
    ($operation:ident($tensor:expr $(, $argument:expr)*)) => {{
        let Tensor { raw, arena } = $tensor;
        // SAFETY: the arena and every tensor of its lifetime are alive, and no values are touched.
        Tensor { raw: unsafe { sys::$operation(arena.as_ptr(), raw $(, $argument)*) }, arena }
    }};
}

impl Tensor<'_> {
    fn description(self) -> sys::ggml_tensor {
        // SAFETY: the tensor is alive.
        unsafe { *self.raw }
    }

    pub fn plus(self, other: Self) -> Self {
        apply!(ggml_add(self, other.raw))
    }

    pub fn scaled_by(self, other: Self) -> Self {
        apply!(ggml_mul(self, other.raw))
    }

    /// Each row of `self` against each row of `matrix`.
    pub fn through(self, matrix: Self) -> Self {
        apply!(ggml_mul_mat(matrix, self.raw))
    }

    pub fn normalised(self, epsilon: f32) -> Self {
        apply!(ggml_norm(self, epsilon))
    }

    pub fn gelu_tanh(self) -> Self {
        apply!(ggml_gelu(self))
    }

    pub fn gelu_erf(self) -> Self {
        apply!(ggml_gelu_erf(self))
    }

    /// The same values, in rows of this length.
    pub fn in_rows_of(self, length: usize) -> Self {
        let values: i64 = self.description().ne.iter().product();
        apply!(ggml_reshape_2d(self, length as i64, values / length as i64))
    }

    /// Attention within each stretch of `length` rows. A row of `self` is a query, a key and a value.
    pub fn self_attention(self, heads: usize, length: usize, mask: Option<Self>, device: &Device) -> Self {
        let sys::ggml_tensor { ne: [row, rows, ..], nb: [_, stride, ..], .. } = self.description();
        let (width, heads) = (row / 3, heads as i64);
        let (size, stretches, bytes) = (width / heads, rows / length as i64, stride / 3);
        let [query, key, value] = [0, 1, 2].map(|part| {
            let (head, stretch, start) = (bytes / heads as usize, stride * length, part * bytes);
            let part = apply!(ggml_view_4d(
                self,
                size,
                heads,
                length as i64,
                stretches,
                head,
                stride,
                stretch,
                start
            ));
            apply!(ggml_permute(part, 0, 2, 1, 3))
        });
        let (mask, scale) = (mask.map_or(ptr::null_mut(), |mask| mask.raw), (size as f32).sqrt().recip());

        let [short_key, short_value] = [key, value].map(|part| apply!(ggml_cast(part, sys::GGML_TYPE_F16)));
        let fused = apply!(ggml_flash_attn_ext(query, short_key.raw, short_value.raw, mask, scale, 0.0, 0.0));
        // SAFETY: the tensor and the device are alive.
        let can_fuse = unsafe {
            sys::ggml_prec_set_acc(fused.raw, sys::GGML_PREC_F32);
            sys::ggml_backend_supports_op(device.as_ptr(), fused.raw)
        };
        if can_fuse {
            return fused.in_rows_of(width as usize);
        }
        // A GPU has the fused kernel only for the usual sizes of head.
        let scores = apply!(ggml_cont(query)).through(apply!(ggml_cont(key)));
        let turned = apply!(ggml_transpose(value));
        let mixed = apply!(ggml_soft_max_ext(scores, mask, scale, 0.0)).through(apply!(ggml_cont(turned)));
        let by_row = apply!(ggml_permute(mixed, 0, 2, 1, 3));
        apply!(ggml_cont_2d(by_row, width, rows))
    }
}
