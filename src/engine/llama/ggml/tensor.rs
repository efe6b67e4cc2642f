//! Tensor operations. Each adds a node to a graph and computes nothing. Sizes are listed innermost first.
//!
//! ggml aborts on shapes that do not fit, so a model's shapes are checked before it is loaded.
#![allow(unsafe_code)]

use std::ptr;

use llama_cpp_sys_2 as sys;

use super::{Arena, Device};
use crate::model::gguf::GgmlType;

impl Arena {
    pub fn tensor(&self, kind: GgmlType, sizes: [usize; 4]) -> Tensor<'_> {
        let sizes = sizes.map(|size| size as i64);
        // SAFETY: the arena is alive, and `GgmlType` is a type that ggml knows.
        let raw = unsafe { sys::ggml_new_tensor(self.as_ptr(), kind.code(), 4, sizes.as_ptr()) };
        Tensor { raw, arena: self }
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
    /// The arena in which the results of operations on this tensor are allocated.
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

    /// Multiplies `self` by the transpose of `matrix`, as a linear layer does.
    pub fn matmul(self, matrix: Self) -> Self {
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

    /// Reshapes the tensor to rows of this length.
    pub fn reshape_rows(self, length: usize) -> Self {
        let values: i64 = self.description().ne.iter().product();
        apply!(ggml_reshape_2d(self, length as i64, values / length as i64))
    }

    /// Runs self-attention within each group of `length` rows. A row holds a query, a key and a value.
    pub fn self_attention(self, heads: usize, length: usize, mask: Option<Self>, device: &Device) -> Self {
        let sys::ggml_tensor { ne: [row, rows, ..], nb: [_, stride, ..], .. } = self.description();
        let (width, heads) = (row / 3, heads as i64);
        let (size, groups, bytes) = (width / heads, rows / length as i64, stride / 3);
        let [query, key, value] = [0, 1, 2].map(|part| {
            let (head, group, start) = (bytes / heads as usize, stride * length, part * bytes);
            let length = length as i64;
            let part = apply!(ggml_view_4d(self, size, heads, length, groups, head, stride, group, start));
            apply!(ggml_permute(part, 0, 2, 1, 3))
        });
        let (mask, scale) = (mask.map_or(ptr::null_mut(), |mask| mask.raw), (size as f32).sqrt().recip());

        // A GPU's kernel needs F16.
        let narrow =
            |part: Self| if device.is_cpu() { part } else { apply!(ggml_cast(part, sys::GGML_TYPE_F16)) };
        let fused =
            apply!(ggml_flash_attn_ext(query, narrow(key).raw, narrow(value).raw, mask, scale, 0.0, 0.0));
        // SAFETY: the tensor and the device are alive.
        let can_fuse = unsafe {
            sys::ggml_prec_set_acc(fused.raw, sys::GGML_PREC_F32);
            sys::ggml_backend_supports_op(device.as_ptr(), fused.raw)
        };
        if can_fuse {
            return fused.reshape_rows(width as usize);
        }
        // The fallback is unfused attention, since a GPU has the fused kernel only for common head sizes.
        let scores = apply!(ggml_cont(query)).matmul(apply!(ggml_cont(key)));
        let transposed = apply!(ggml_transpose(value));
        let mixed = apply!(ggml_soft_max_ext(scores, mask, scale, 0.0)).matmul(apply!(ggml_cont(transposed)));
        let by_row = apply!(ggml_permute(mixed, 0, 2, 1, 3));
        apply!(ggml_cont_2d(by_row, width, rows))
    }
}
