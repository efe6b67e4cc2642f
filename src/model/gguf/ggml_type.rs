//! ggml's element types. Sizes and conversions are ggml's own, so they match what it loads.

#![allow(unsafe_code)]

use std::ptr;

use llama_cpp_sys_2 as sys;

/// An element type that the linked ggml is known to support.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GgmlType(sys::ggml_type);

impl GgmlType {
    pub const F32: Self = Self(sys::GGML_TYPE_F32);
    pub const F16: Self = Self(sys::GGML_TYPE_F16);
    pub const BF16: Self = Self(sys::GGML_TYPE_BF16);
    pub const Q8_0: Self = Self(sys::GGML_TYPE_Q8_0);

    /// Types that ggml loads, but crashes on in a matrix multiplication.
    const NOT_FOR_WEIGHTS: [sys::ggml_type; 7] = [
        sys::GGML_TYPE_I8,
        sys::GGML_TYPE_I16,
        sys::GGML_TYPE_I32,
        sys::GGML_TYPE_I64,
        sys::GGML_TYPE_F64,
        sys::GGML_TYPE_Q8_1,
        sys::GGML_TYPE_Q8_K,
    ];

    pub fn from_code(code: u32) -> Option<Self> {
        let usable = code < sys::GGML_TYPE_COUNT && !Self::NOT_FOR_WEIGHTS.contains(&code);
        // Types that ggml has removed keep their codes, with a block size of zero.
        usable.then_some(Self(code)).filter(|kind| kind.block().0 > 0)
    }

    pub fn code(self) -> u32 {
        self.0
    }

    /// Returns the number of elements and of bytes in one quantisation block.
    fn block(self) -> (u64, u64) {
        // SAFETY: both only index a static table, and the type is below its length.
        unsafe { (sys::ggml_blck_size(self.0) as u64, sys::ggml_type_size(self.0) as u64) }
    }

    /// Returns a tensor's size, or `None` if a row is not a whole number of blocks or the size overflows.
    pub fn bytes(self, shape: &[u64]) -> Option<u64> {
        let (elements, bytes) = self.block();
        let (row, outer) = shape.split_last()?;
        let blocks = row.is_multiple_of(elements).then_some(row / elements)?;
        outer.iter().try_fold(blocks.checked_mul(bytes)?, |size, &side| size.checked_mul(side))
    }

    /// Encodes whole blocks as `F32`, `F16`, `BF16` or `Q8_0`.
    pub fn encode(self, values: &[f32]) -> Vec<u8> {
        assert!([Self::F32, Self::F16, Self::BF16, Self::Q8_0].contains(&self));
        let bytes = self.bytes(&[values.len() as u64]).expect("whole blocks") as usize;
        let mut words = vec![0u32; bytes.div_ceil(4)];
        let (source, target) = (values.as_ptr(), words.as_mut_ptr().cast());
        // SAFETY: the one row is whole blocks, `words` is aligned for them and has room for them,
        // and these types need no importance matrix.
        unsafe { sys::ggml_quantize_chunk(self.0, source, target, 0, 1, values.len() as i64, ptr::null()) };
        bytemuck::cast_slice(&words)[..bytes].to_vec()
    }
}

/// Decodes `F32`, `F16` or `BF16` elements.
pub fn to_f32(kind: GgmlType, bytes: &[u8]) -> Vec<f32> {
    if kind == GgmlType::F32 {
        return bytemuck::pod_collect_to_vec(bytes);
    }
    let halves: Vec<u16> = bytemuck::pod_collect_to_vec(bytes);
    let mut values = vec![0.0; halves.len()];
    let (source, target, count) = (halves.as_ptr(), values.as_mut_ptr(), halves.len() as i64);
    // SAFETY: both buffers hold `count` elements, and ggml's 16-bit floats are laid out as a `u16`.
    unsafe {
        match kind {
            GgmlType::F16 => sys::ggml_fp16_to_fp32_row(source, target, count),
            _ => sys::ggml_bf16_to_fp32_row(source.cast(), target, count),
        }
    }
    values
}
