//! The product of a few rows and many tokens. Each lane of a vector is a token, so a block's instructions share one
//! scaling.

use std::{
    arch::{asm, x86_64::*},
    array,
};

use bytemuck::{Pod, cast, cast_ref, cast_slice, cast_slice_mut};

use super::block::{RowBlock, Rows, TILE_ROWS, dot_fours, quantise, unpack};

/// The most tokens in a tile.
pub const TILE_TOKENS: usize = 144;
const STEPS: usize = 8;
const OFFSETS: usize = STEPS;
const SCALES: usize = STEPS + 1;

/// One block of a vector's tokens: eight vectors that each hold four values of every token, the offsets, and the scales.
pub type Packed<V> = [V; STEPS + 2];
pub type TileSums = [[f32; TILE_TOKENS]; TILE_ROWS];

/// A vector of 32-bit lanes. Its unsafe functions may be called only if `is_usable`.
pub trait Vector: Pod + Send + Sync {
    const LANES: usize = size_of::<Self>() / 4;

    fn is_usable() -> bool;

    /// Adds each row's product with each token to `sums`, and meanwhile fetches the `next` rows into the cache.
    unsafe fn add_products(rows: Rows<'_>, next: Rows<'_>, vectors: &[&[Packed<Self>]], sums: &mut TileSums);

    /// Adds the products of four weights with each lane's four values.
    unsafe fn add_dots(self, weights: i32, values: Self) -> Self;

    /// Adds integers times two scales to these floats.
    unsafe fn add_scaled(self, dots: Self, scales: Self, scale: f32) -> Self;
}

impl Vector for __m256i {
    fn is_usable() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    unsafe fn add_products(rows: Rows<'_>, next: Rows<'_>, vectors: &[&[Packed<Self>]], sums: &mut TileSums) {
        // SAFETY: the caller's promise.
        unsafe { add_products::<Self, 2>(rows, next, vectors, sums) }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn add_dots(self, weights: i32, values: Self) -> Self {
        let mut sum = _mm256_add_epi32(self, dot_fours(_mm256_set1_epi32(weights), values));
        // SAFETY: it has no instructions. Without it the compiler regroups a tile's sums, and runs out of registers.
        unsafe { asm!("/* {} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
        sum
    }

    #[target_feature(enable = "avx2,fma")]
    #[inline]
    unsafe fn add_scaled(self, dots: Self, scales: Self, scale: f32) -> Self {
        let scales = _mm256_mul_ps(cast(scales), _mm256_set1_ps(scale));
        cast(_mm256_fmadd_ps(_mm256_cvtepi32_ps(dots), scales, cast(self)))
    }
}

/// AVX-512's VNNI sums 64 products of bytes in one instruction.
impl Vector for __m512i {
    fn is_usable() -> bool {
        is_x86_feature_detected!("avx512vnni") && __m256i::is_usable()
    }

    #[target_feature(enable = "avx512vnni")]
    unsafe fn add_products(rows: Rows<'_>, next: Rows<'_>, vectors: &[&[Packed<Self>]], sums: &mut TileSums) {
        // SAFETY: the caller's promise.
        unsafe { add_products::<Self, 3>(rows, next, vectors, sums) }
    }

    #[target_feature(enable = "avx512vnni")]
    #[inline]
    unsafe fn add_dots(self, weights: i32, values: Self) -> Self {
        _mm512_dpbusd_epi32(self, _mm512_set1_epi32(weights), values)
    }

    #[target_feature(enable = "avx512vnni")]
    #[inline]
    unsafe fn add_scaled(self, dots: Self, scales: Self, scale: f32) -> Self {
        let scales = _mm512_mul_ps(cast(scales), _mm512_set1_ps(scale));
        cast(_mm512_fmadd_ps(_mm512_cvtepi32_ps(dots), scales, cast(self)))
    }
}

/// Fills a vector's blocks from up to `V::LANES` tokens.
#[target_feature(enable = "avx2")]
pub fn pack<V: Vector>(vector: &mut [Packed<V>], tokens: &[&[f32]]) {
    for (at, block) in vector.iter_mut().enumerate() {
        let lanes: &mut [i32] = cast_slice_mut(block);
        lanes.fill(0);
        for (lane, token) in tokens.iter().enumerate().take(V::LANES) {
            let own = quantise(&token.as_chunks().0[at]);
            for (step, four) in cast::<_, [i32; STEPS]>(own.quants).into_iter().enumerate() {
                lanes[step * V::LANES + lane] = four;
            }
            lanes[OFFSETS * V::LANES + lane] = own.offset;
            lanes[SCALES * V::LANES + lane] = cast(own.scale);
        }
    }
}

/// Takes `N` vectors at a time, which is as many as there are registers for.
///
/// # Safety
/// `V` must be usable.
#[inline(always)]
unsafe fn add_products<V: Vector, const N: usize>(
    rows: Rows<'_>,
    next: Rows<'_>,
    vectors: &[&[Packed<V>]],
    sums: &mut TileSums,
) {
    let mut weights = Vec::with_capacity(rows[0].len());
    for at in 0..rows[0].len() {
        // SAFETY: every `V` needs AVX2.
        weights.push(unsafe { unpack(&rows, at) });
    }
    for (first, vectors) in (0..).step_by(N * V::LANES).zip(vectors.chunks(N)) {
        // SAFETY: the caller's promise.
        unsafe {
            match vectors.len() {
                1 => add_vectors::<V, 1>(&weights, &next, vectors, sums, first),
                2 => add_vectors::<V, 2>(&weights, &next, vectors, sums, first),
                _ => add_vectors::<V, N>(&weights, &next, vectors, sums, first),
            }
        }
    }
}

/// Adds the rows' products with `N` vectors to the sums of the tokens from `first`.
///
/// # Safety
/// `V` must be usable.
#[inline(always)]
unsafe fn add_vectors<V: Vector, const N: usize>(
    weights: &[RowBlock],
    next: &Rows<'_>,
    vectors: &[&[Packed<V>]],
    out: &mut TileSums,
    first: usize,
) {
    let vectors: [_; N] = array::from_fn(|at| &vectors[at][..weights.len()]);
    let (mut sums, tokens) = ([[V::zeroed(); N]; TILE_ROWS], first..first + N * V::LANES);
    for (sums, out) in sums.iter_mut().zip(&*out) {
        cast_slice_mut(&mut sums[..]).copy_from_slice(&out[tokens.clone()]);
    }
    for (index, rows) in weights.iter().enumerate() {
        for row in next.iter().filter(|_| first == 0) {
            // SAFETY: a prefetch reads nothing.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(row.as_ptr().wrapping_add(index).cast()) };
        }
        let blocks = vectors.map(|vector| &vector[index]);
        let mut dots = [blocks.map(|block| block[OFFSETS]); TILE_ROWS];
        for step in 0..STEPS {
            for (dots, quants) in dots.iter_mut().zip(&rows.quants) {
                for (dot, block) in dots.iter_mut().zip(blocks) {
                    // SAFETY: the caller's promise.
                    *dot = unsafe { dot.add_dots(cast_ref::<_, [i32; STEPS]>(quants)[step], block[step]) };
                }
            }
        }
        for ((sums, dots), scale) in
            sums.iter_mut().zip(dots).zip(cast_ref::<_, [f32; TILE_ROWS]>(&rows.scales))
        {
            for ((sum, dot), block) in sums.iter_mut().zip(dots).zip(blocks) {
                // SAFETY: the caller's promise.
                *sum = unsafe { sum.add_scaled(dot, block[SCALES], *scale) };
            }
        }
    }
    out.iter_mut().zip(&sums).for_each(|(out, sums)| out[tokens.clone()].copy_from_slice(cast_slice(sums)));
}
