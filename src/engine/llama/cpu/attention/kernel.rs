//! Attention for queries that share their keys and values, on the widest vectors that the CPU has.
//!
//! Each lane of a vector is a query, so a query's result does not depend on the others in its pass.

use std::{
    array,
    f32::consts::{LN_2, LOG2_E},
};

use rten_simd::{
    Isa, Simd, SimdOp,
    ops::{BitOps, FloatOps, IntOps, NumOps},
};

/// The size of a head must be a multiple of this.
pub const GROUP: usize = 8;
/// How many keys' values are mixed at a time. They must fit the first-level cache.
const BLOCK_KEYS: usize = 64;
/// A score this far below the best has no effect, and its weight could be subnormal, which is slow.
const NEGLIGIBLE: f32 = -40.0;

/// Queries, keys and values are rows of `size`. The result has one such row for each query.
pub struct Attend<'a> {
    pub size: usize,
    pub scale: f32,
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    /// For each query, what is added to its score for each key. It is empty where there is no mask.
    pub biases: &'a [&'a [f32]],
}

impl SimdOp for Attend<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let (lanes, count) = (isa.f32().len(), self.queries.len() / self.size);
        let mut result = Vec::with_capacity(self.queries.len());
        while result.len() < self.queries.len() {
            // Each shape has eight sums. With twelve, the compiler spills some of them on AVX2.
            match (count - result.len() / self.size).div_ceil(lanes) {
                1 => self.tile::<I, GROUP, 1>(isa, &mut result),
                _ => self.tile::<I, 4, 2>(isa, &mut result),
            }
        }
        result
    }
}

impl Attend<'_> {
    /// Appends the results of the next `N` vectors of queries, and takes `R` keys or columns at a time.
    #[inline(always)]
    fn tile<I: Isa, const R: usize, const N: usize>(&self, isa: I, result: &mut Vec<f32>) {
        let (ops, size) = (isa.f32(), self.size);
        let (lanes, first, count) = (ops.len(), result.len() / size, self.keys.len() / size);
        let rows: Vec<_> = self.queries[result.len()..].chunks(size).take(N * lanes).collect();
        let queries = transpose::<I, N>(isa, &rows, size, self.scale);

        let mut scores = vec![[ops.zero(); N]; count.next_multiple_of(R)];
        for (start, scores) in (0..).step_by(R).zip(scores.as_chunks_mut().0) {
            let keys: [_; R] = array::from_fn(|at| &self.keys[(start + at).min(count - 1) * size..][..size]);
            let mut sums = [[ops.zero(); N]; R];
            for (column, queries) in queries[..size].iter().enumerate() {
                for (sums, key) in sums.iter_mut().zip(keys) {
                    add_scaled(isa, sums, key[column], queries);
                }
            }
            *scores = sums;
        }
        scores.truncate(count);
        if let Some(biases) = self.biases.get(first..first + rows.len()) {
            for (scores, biases) in scores.iter_mut().zip(transpose::<I, N>(isa, biases, count, 1.0)) {
                add_scaled(isa, scores, 1.0, &biases);
            }
        }

        let (mut best, mut totals) = ([ops.splat(f32::MIN); N], [ops.zero(); N]);
        for scores in &scores {
            for at in 0..N {
                best[at] = ops.max(best[at], scores[at]);
            }
        }
        let mut mixed = vec![[ops.zero(); N]; size];
        for (block, values) in scores.chunks_mut(BLOCK_KEYS).zip(self.values.chunks(BLOCK_KEYS * size)) {
            for scores in &mut *block {
                for at in 0..N {
                    scores[at] = exp(isa, ops.sub(scores[at], best[at]));
                    totals[at] = ops.add(totals[at], scores[at]);
                }
            }
            for (group, mixed) in mixed.as_chunks_mut::<R>().0.iter_mut().enumerate() {
                let mut sums = *mixed;
                for (weights, value) in block.iter().zip(values.chunks_exact(size)) {
                    for (sums, value) in sums.iter_mut().zip(value.as_chunks::<R>().0[group]) {
                        add_scaled(isa, sums, value, weights);
                    }
                }
                *mixed = sums;
            }
        }

        result.resize((first + rows.len()) * size, 0.0);
        for (column, mixed) in mixed.iter().enumerate() {
            for (at, rows) in result[first * size..].chunks_mut(lanes * size).enumerate() {
                for (row, value) in rows.chunks_exact_mut(size).zip(ops.div(mixed[at], totals[at]).to_array())
                {
                    row[column] = value;
                }
            }
        }
    }
}

/// For powers up to 0, within 4e-6. Leaving out the other powers halves the work.
#[inline(always)]
fn exp<I: Isa>(isa: I, power: I::F32) -> I::F32 {
    let ops = isa.f32();
    let doublings = ops.round_ties_even(ops.mul(power, ops.splat(LOG2_E)));
    let rest = ops.mul_add(doublings, ops.splat(-LN_2), power);
    let mut series = ops.splat(1.0 / 120.0);
    for factorial in [24.0, 6.0, 2.0, 1.0, 1.0] {
        series = ops.mul_add(series, rest, ops.splat(1.0 / factorial));
    }
    let exponent = isa.i32().add(ops.to_int_round(doublings), isa.i32().splat(127));
    let weight = ops.mul(series, isa.i32().shift_left::<23>(exponent).reinterpret_cast());
    ops.select(ops.zero(), weight, ops.lt(power, ops.splat(NEGLIGIBLE)))
}

#[inline(always)]
fn add_scaled<I: Isa, const N: usize>(isa: I, sums: &mut [I::F32; N], factor: f32, terms: &[I::F32; N]) {
    let ops = isa.f32();
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = ops.mul_add(ops.splat(factor), term, *sum);
    }
}

/// For each column, the rows' values in it times a factor. Lanes with no row are zero.
#[inline(always)]
fn transpose<I: Isa, const N: usize>(
    isa: I,
    rows: &[&[f32]],
    columns: usize,
    factor: f32,
) -> Vec<[I::F32; N]> {
    let (ops, width) = (isa.f32(), N * isa.f32().len());
    let mut flat = vec![0.0; columns * width];
    for (lane, row) in rows.iter().enumerate() {
        flat.chunks_exact_mut(width).zip(*row).for_each(|(column, value)| column[lane] = value * factor);
    }
    let mut vectors = Vec::with_capacity(columns);
    for column in flat.chunks_exact(width) {
        vectors.push(ops.load_many(column));
    }
    vectors
}
