//! Attention, a head at a time, over only those cells of the KV cache that the pass can see.
//!
//! All sequences share one cache. ggml would test every cell of it for each head and token, and would sum in blocks
//! of it, so that both the time and the result would depend on what else is cached.

mod kernel;

use std::ops::RangeInclusive;

use half::f16;
use llama_cpp_sys_2 as sys;
use rten_simd::SimdOp;

use self::kernel::{Attend, GROUP};
use super::{
    node::{Node, Part},
    pool::{Pool, parts},
};

/// The least is a multiple of the kernel's tile on every instruction set. Each part copies its keys and values.
const PART_QUERIES: RangeInclusive<usize> = 32..=512;
/// The indices of the node's parameters.
const SCALE: usize = 0;
const MAX_BIAS: usize = 1;
const SOFTCAP: usize = 2;

/// Whether this is plain attention, with no sinks, ALiBi or capped logits.
pub fn is_supported(node: &Node) -> bool {
    let [Some(query), Some(keys), Some(values), mask, None, ..] = node.sources else { return false };
    let is_float = |part: &Part| [sys::GGML_TYPE_F32, sys::GGML_TYPE_F16].contains(&part.kind());
    [MAX_BIAS, SOFTCAP].iter().all(|&at| node.result.parameter(at) == 0)
        && [query, keys, values].iter().all(|part| is_float(part) && part.size(0) == query.size(0))
        && query.size(0).is_multiple_of(GROUP)
        && keys.size(3) == query.size(3)
        && mask.is_none_or(|mask| mask.size(2) == 1 && mask.size(3) == query.size(3))
}

pub fn compute(node: &Node, pool: &Pool) {
    let [Some(query), Some(keys), Some(values), mask, ..] = &node.sources else { return node.compute() };
    let (size, tokens, sharing) = (query.size(0), query.size(1), query.size(2) / keys.size(2));
    let scale = f32::from_bits(node.result.parameter(SCALE) as u32);
    let (least, most) = PART_QUERIES.into_inner();
    let length = (tokens * query.size(2)).div_ceil(2 * pool.threads()).next_multiple_of(least).min(most);
    for batch in 0..query.size(3) {
        let (cells, biases) = match mask {
            Some(mask) => visible(&(0..tokens).map(|token| mask.row([token, 0, batch])).collect::<Vec<_>>()),
            None => ((0..keys.size(1)).collect(), Vec::new()),
        };
        let work = (0..keys.size(2))
            .flat_map(|shared| parts(tokens * sharing, length).map(move |range| (shared, range)));
        pool.for_each(work, |(shared, range)| {
            let [keys, values] =
                &[keys, values].map(|part| part.gather(cells.iter().map(|&cell| [cell, shared, batch])));
            // The heads that share these keys run together, so that a single token still fills several lanes.
            let places = range.map(|at| (at / sharing, shared * sharing + at % sharing));
            let queries = &query.gather(places.clone().map(|(token, head)| [token, head, batch]));
            let biases: Vec<_> =
                places.clone().filter_map(|(token, _)| biases.get(token).map(Vec::as_slice)).collect();
            let mixed = Attend { size, scale, queries, keys, values, biases: &biases }.dispatch();
            for ((token, head), mixed) in places.zip(mixed.chunks(size)) {
                // SAFETY: no other part has both this token and this head.
                unsafe { node.result.row_mut([head, token, batch], &(0..size)) }.copy_from_slice(mixed);
            }
        });
    }
}

/// The cells that any token may attend to, and each token's biases for those.
fn visible(mask: &[&[f16]]) -> (Vec<usize>, Vec<Vec<f32>>) {
    let mut seen = vec![0; mask[0].len()];
    for row in mask {
        seen.iter_mut()
            .zip(*row)
            .for_each(|(seen, bias)| *seen |= bias.to_bits() ^ f16::NEG_INFINITY.to_bits());
    }
    let cells: Vec<_> = (0..seen.len()).filter(|&cell| seen[cell] != 0).collect();
    let biases = mask.iter().map(|row| cells.iter().map(|&cell| row[cell].to_f32()).collect()).collect();
    (cells, biases)
}
