//! Blocks of 32 weights and of 32 values of a token, and the product for a single token. All of it needs AVX2.
//!
//! x86 multiplies unsigned bytes by signed ones. So 128 is added to each weight, and 128 times the sum of the token's
//! values is taken away again.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

pub const BLOCK: usize = 32;
/// A block of weights is an F16 scale and their bytes.
pub const BLOCK_BYTES: usize = 2 + BLOCK;
pub const TILE_ROWS: usize = 4;

/// The blocks of each row of a tile.
pub type Rows<'a> = [&'a [[u8; BLOCK_BYTES]]; TILE_ROWS];

pub struct TokenBlock {
    pub quants: __m256i,
    /// Cancels what the unsigned weights add to a product.
    pub offset: i32,
    pub scale: f32,
}

/// The sums of each four products of bytes. It is exact if no two neighbours in `signed` add up to more than 128.
#[target_feature(enable = "avx2")]
#[inline]
pub fn dot_fours(unsigned: __m256i, signed: __m256i) -> __m256i {
    _mm256_madd_epi16(_mm256_maddubs_epi16(unsigned, signed), _mm256_set1_epi16(1))
}

/// The scale keeps the sum of each pair within a byte too, as `dot_fours` needs. That costs a third of a bit, and
/// saves the instructions with which ggml moves the signs to one side.
#[target_feature(enable = "avx2")]
#[inline]
pub fn quantise(values: &[f32; BLOCK]) -> TokenBlock {
    const MOST: f32 = i8::MAX as f32;
    let values: [__m256; 4] = cast(*values);
    // As integers, magnitudes keep their order and a NaN is the largest. It must reach the result, where it shows
    // that the weights are corrupt.
    let mut largest = _mm256_setzero_si256();
    for eight in values {
        for signed in [eight, _mm256_add_ps(eight, _mm256_permute_ps::<0b10_11_00_01>(eight))] {
            largest = _mm256_max_epi32(largest, _mm256_and_si256(cast(signed), _mm256_set1_epi32(i32::MAX)));
        }
    }
    let largest = f32::from_bits(cast::<_, [u32; 8]>(largest).into_iter().fold(0, u32::max));
    let factor = _mm256_set1_ps((MOST / largest).min(f32::MAX));
    let mut whole = [_mm256_setzero_si256(); 4];
    for (whole, eight) in whole.iter_mut().zip(values) {
        *whole = _mm256_cvtps_epi32(_mm256_mul_ps(eight, factor));
    }
    let bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3]));
    // Packing has interleaved the halves of its inputs.
    let quants = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    let offset = -cast::<_, [i32; 8]>(dot_fours(_mm256_set1_epi8(i8::MIN), quants)).iter().sum::<i32>();
    TokenBlock { quants, offset, scale: largest / MOST }
}

/// One block of each of a tile's rows.
pub struct RowBlock {
    /// The weights, made unsigned.
    pub quants: [__m256i; TILE_ROWS],
    pub scales: __m128,
}

#[target_feature(enable = "avx2,f16c")]
#[inline]
pub fn unpack(rows: &Rows<'_>, index: usize) -> RowBlock {
    let (mut quants, mut scales) = ([_mm256_set1_epi8(i8::MIN); TILE_ROWS], [0u16; 2 * TILE_ROWS]);
    for ((quants, scale), row) in quants.iter_mut().zip(&mut scales).zip(rows) {
        *scale = pod_read_unaligned(&row[index][..2]);
        *quants = _mm256_xor_si256(*quants, pod_read_unaligned(&row[index][2..]));
    }
    RowBlock { quants, scales: _mm_cvtph_ps(cast(scales)) }
}

/// Each row's product with one token. Its time is that of reading the weights from memory.
#[target_feature(enable = "avx2,fma,f16c")]
pub fn dots(rows: Rows<'_>, token: &[TokenBlock]) -> [f32; TILE_ROWS] {
    /// How far beyond the tile its successors are fetched into the cache.
    const AHEAD_BYTES: usize = 2048;
    let ahead = rows[TILE_ROWS - 1].as_ptr_range().end.cast::<i8>().wrapping_add(AHEAD_BYTES);
    let mut sums = _mm_setzero_ps();
    for (index, block) in token.iter().enumerate() {
        for line in 0..3 {
            _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(index * TILE_ROWS * BLOCK_BYTES + 64 * line));
        }
        let RowBlock { quants: [a, b, c, d], scales } = unpack(&rows, index);
        let first = _mm256_hadd_epi32(dot_fours(a, block.quants), dot_fours(b, block.quants));
        let second = _mm256_hadd_epi32(dot_fours(c, block.quants), dot_fours(d, block.quants));
        let [low, high] = cast(_mm256_hadd_epi32(first, second));
        let dots = _mm_add_epi32(_mm_add_epi32(low, high), _mm_set1_epi32(block.offset));
        sums = _mm_fmadd_ps(_mm_cvtepi32_ps(dots), _mm_mul_ps(scales, _mm_set1_ps(block.scale)), sums);
    }
    cast(sums)
}
