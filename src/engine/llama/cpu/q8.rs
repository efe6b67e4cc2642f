//! Multiplies by Q8_0 weights on x86-64, as ggml stores them.
//!
//! ggml has no repacked Q8_0 for x86, and its kernel spends most of its time on signs and scales. Here a token's
//! sums are the same to the last bit whatever else is in its pass, so a draft's check agrees with plain decoding.

mod block;
mod tile;

use std::{
    arch::x86_64::{__m256i, __m512i},
    array,
    cell::Cell,
    ops::Range,
};

use bytemuck::{Zeroable, cast_slice_mut};
use llama_cpp_sys_2 as sys;

use self::{
    block::{BLOCK, Rows, TILE_ROWS},
    tile::{Packed, TILE_TOKENS, Vector},
};
use super::{
    node::{Node, Part},
    pool::{Pool, parts},
};

const PART_ROWS: usize = 64;
/// How many blocks of a part's tokens are in use at a time. They must fit the second-level cache.
const PART_BLOCKS: usize = 32;
/// For a single token, the bytes of weights in a part.
const PART_BYTES: usize = 96 << 10;

thread_local! {
    /// The last product's tokens, whose memory the next one uses again.
    static PACKED: Cell<Vec<__m512i>> = const { Cell::new(Vec::new()) };
}

/// A product of Q8_0 weights and F32 tokens.
pub struct Product<'a> {
    weights: &'a [u8],
    /// The bytes from one row of the weights to the next.
    stride: usize,
    input: &'a Part,
    result: &'a Part,
}

pub type Multiply = fn(&Product<'_>, &Pool);

impl<'a> Product<'a> {
    /// `None` for a product of any other kind.
    pub fn of(node: &'a Node) -> Option<Self> {
        let Node { result, sources: [Some(weights), Some(input), ..] } = node else { return None };
        let is_plain = weights.kind() == sys::GGML_TYPE_Q8_0
            && !weights.is_repacked()
            && [input, result].iter().all(|part| part.kind() == sys::GGML_TYPE_F32 && part.stride(0) == 4)
            && input.size(2) * input.size(3) == 1;
        is_plain.then(|| Self { weights: weights.bytes(), stride: weights.stride(1), input, result })
    }

    /// The rows of the weights, the length of one, and the tokens.
    fn sizes(&self) -> (usize, usize, usize) {
        (self.result.size(0), self.input.size(0), self.input.size(1))
    }

    /// Where the matrix ends within the tile, its last row stands in.
    fn tile(&self, first: usize) -> Rows<'a> {
        let (rows, length, _) = self.sizes();
        let start = |row: usize| (first + row).min(rows - 1) * self.stride;
        array::from_fn(|row| &self.weights[start(row)..].as_chunks().0[..length / BLOCK])
    }
}

/// The kernels that this CPU can run, the fastest first.
pub fn kernels() -> impl Iterator<Item = Multiply> {
    let all: [(bool, Multiply); 2] =
        [(__m512i::is_usable(), multiply::<__m512i>), (__m256i::is_usable(), multiply::<__m256i>)];
    all.into_iter().filter_map(|(is_usable, kernel)| is_usable.then_some(kernel))
}

fn multiply<V: Vector>(product: &Product<'_>, pool: &Pool) {
    assert!(V::is_usable(), "the CPU has the kernel's instructions");
    if product.sizes().2 == 1 { by_one_token(product, pool) } else { by_many_tokens::<V>(product, pool) }
}

fn by_many_tokens<V: Vector>(product: &Product<'_>, pool: &Pool) {
    let (rows, length, tokens) = product.sizes();
    let (blocks, mut memory) = (length / BLOCK, PACKED.take());
    let bytes = tokens.div_ceil(V::LANES) * blocks * size_of::<Packed<V>>();
    memory.resize(memory.len().max(bytes.div_ceil(size_of::<__m512i>())), Zeroable::zeroed());
    let packed: &mut [Packed<V>] = cast_slice_mut(&mut cast_slice_mut::<_, u8>(&mut memory)[..bytes]);
    pool.for_each(packed.chunks_mut(blocks).enumerate(), |(at, vector)| {
        let own = at * V::LANES..tokens.min((at + 1) * V::LANES);
        // SAFETY: `multiply` has checked the CPU.
        unsafe { tile::pack(vector, &own.map(|token| product.input.row([token, 0, 0])).collect::<Vec<_>>()) }
    });
    let work = parts(tokens, TILE_TOKENS)
        .flat_map(|tokens| parts(rows, PART_ROWS).map(move |rows| (tokens.clone(), rows)));
    pool.for_each(work, |(tokens, rows)| {
        let vectors = &packed[tokens.start / V::LANES * blocks..tokens.end.div_ceil(V::LANES) * blocks];
        let mut sums = Sums([[0.0; TILE_TOKENS]; PART_ROWS]);
        add_part::<V>(product, &rows, vectors, &mut sums);
        for (lane, token) in tokens.enumerate() {
            // The result is not in the cache, so it is written with a few wide stores, which wait for it together.
            let column: [f32; PART_ROWS] = array::from_fn(|row| sums.0[row][lane]);
            // SAFETY: no other part has both this token and these rows.
            unsafe { product.result.row_mut([token, 0, 0], &rows) }.copy_from_slice(&column[..rows.len()]);
        }
    });
    PACKED.set(memory);
}

#[repr(align(64))]
struct Sums([[f32; TILE_TOKENS]; PART_ROWS]);

/// Adds each row's product with each token of the vectors to `sums`.
fn add_part<V: Vector>(product: &Product<'_>, rows: &Range<usize>, vectors: &[Packed<V>], sums: &mut Sums) {
    let blocks = product.sizes().1 / BLOCK;
    for start in (0..blocks).step_by(PART_BLOCKS) {
        let stretch = start..blocks.min(start + PART_BLOCKS);
        let vectors: Vec<_> = vectors.chunks(blocks).map(|vector| &vector[stretch.clone()]).collect();
        let tile = |first| product.tile(first).map(|row| &row[stretch.clone()]);
        for (first, sums) in rows.clone().step_by(TILE_ROWS).zip(sums.0.as_chunks_mut().0) {
            // SAFETY: `multiply` has checked the CPU.
            unsafe { V::add_products(tile(first), tile(first + TILE_ROWS), &vectors, sums) }
        }
    }
}

fn by_one_token(product: &Product<'_>, pool: &Pool) {
    let blocks = product.input.row([0; 3]).as_chunks().0;
    // SAFETY: `multiply` has checked the CPU.
    let token: Vec<_> = blocks.iter().map(|values| unsafe { block::quantise(values) }).collect();
    let length = PART_BYTES.div_ceil(product.stride).next_multiple_of(TILE_ROWS);
    pool.for_each(parts(product.sizes().0, length), |rows| {
        // SAFETY: no other part has these rows.
        let result = unsafe { product.result.row_mut([0; 3], &rows) };
        for (first, result) in rows.step_by(TILE_ROWS).zip(result.chunks_mut(TILE_ROWS)) {
            // SAFETY: `multiply` has checked the CPU.
            let dots = unsafe { block::dots(product.tile(first), &token) };
            result.copy_from_slice(&dots[..result.len()]);
        }
    });
}
