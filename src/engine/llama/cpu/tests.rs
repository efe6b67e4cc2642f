//! Compares the parts and our kernels with ggml's result for the whole node.

use half::f16;
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;
use crate::{
    engine::llama::{backend, ggml::Arena},
    model::gguf::GgmlType,
};

/// Holds tensors and their values.
struct Bench(Arena, Vec<Vec<u32>>, StdRng);

impl Bench {
    fn new(seed: u64) -> Self {
        backend::start();
        Self(Arena::new(16), Vec::new(), StdRng::seed_from_u64(seed))
    }

    fn store(&mut self, tensor: *mut sys::ggml_tensor, bytes: &[u8]) -> *mut sys::ggml_tensor {
        let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
        // SAFETY: the tensor is alive, and the words stay where they are.
        unsafe { (*tensor).data = words.as_mut_ptr().cast() };
        self.1.push(words);
        tensor
    }

    fn holding(&mut self, kind: GgmlType, sizes: [usize; 4], bytes: &[u8]) -> *mut sys::ggml_tensor {
        let sizes = sizes.map(|size| size as i64);
        // SAFETY: the arena is alive.
        let tensor = unsafe { sys::ggml_new_tensor(self.0.as_ptr(), kind.code(), 4, sizes.as_ptr()) };
        self.store(tensor, bytes)
    }

    fn random(&mut self, kind: GgmlType, sizes: [usize; 4]) -> *mut sys::ggml_tensor {
        let values: Vec<f32> = (0..sizes.iter().product()).map(|_| self.2.random_range(-1.0..1.0)).collect();
        self.holding(kind, sizes, &kind.encode(&values))
    }

    #[track_caller]
    fn check(&mut self, result: *mut sys::ggml_tensor, tolerance: f32) {
        // SAFETY: the tensors are alive.
        let method = method(&unsafe { Node::of(result) }).unwrap();
        self.check_method(result, method, tolerance);
    }

    #[track_caller]
    fn check_method(&mut self, result: *mut sys::ggml_tensor, method: impl Fn(&Node, &Pool), tolerance: f32) {
        let pool = Pool::start(3).unwrap();
        let [theirs, ours] = [false, true].map(|is_ours| {
            // SAFETY: the tensors are alive.
            unsafe {
                self.store(result, bytemuck::cast_slice(&vec![f32::NAN; Node::of(result).result.elements()]));
                let node = Node::of(result);
                if is_ours { method(&node, &pool) } else { node.compute() }
            }
            bytemuck::cast_slice::<u32, f32>(self.1.last().unwrap()).to_vec()
        });
        let wrong = ours.iter().zip(&theirs).position(|(a, b)| a.is_nan() || (a - b).abs() > tolerance);
        assert_eq!(wrong.map(|at| (at, ours[at], theirs[at])), None);
    }
}

#[test]
fn products_of_any_shape_are_ggmls() {
    for seed in 0..40 {
        let mut bench = Bench::new(seed);
        let kind = [GgmlType::Q8_0, GgmlType::Q8_0, GgmlType::F16, GgmlType::F32][seed as usize % 4];
        let blocks = if seed % 5 == 0 { 50 } else { bench.2.random_range(1..6) };
        let (length, rows) = (32 * blocks, bench.2.random_range(1..150));
        let tokens = [1, 2, 16, 17, 47, 100, 401][seed as usize % 7];
        let (weights, input) =
            (bench.random(kind, [length, rows, 1, 1]), bench.random(GgmlType::F32, [length, tokens, 1, 1]));
        // SAFETY: the tensors are the arena's.
        let product = unsafe { sys::ggml_mul_mat(bench.0.as_ptr(), weights, input) };
        // ggml and our kernels round tokens differently.
        let tolerance = 0.015 * (length as f32).sqrt();
        bench.check(product, tolerance);
        #[cfg(target_arch = "x86_64")]
        for kernel in q8::kernels().filter(|_| kind == GgmlType::Q8_0) {
            bench.check_method(
                product,
                |node, pool| kernel(&q8::Product::of(node).unwrap(), pool),
                tolerance,
            );
        }
    }
}

#[test]
fn attention_over_the_visible_cells_is_that_over_all_of_them() {
    for (tokens, visible) in [
        (1, &[(300, 420)][..]),
        (1, &[(0, 5), (9, 10), (400, 512)]),
        (70, &[(3, 40), (100, 300)]),
        (300, &[(7, 90)]),
    ] {
        let mut bench = Bench::new(tokens as u64);
        let bias = |at: usize| {
            let (token, cell) = (at / 512, at % 512);
            let is_seen =
                visible.iter().any(|&(start, end)| (start..end).contains(&cell)) && (cell + token) % 11 != 3;
            if is_seen { f16::ZERO } else { f16::NEG_INFINITY }
        };
        let mask = bench.holding(
            GgmlType::F16,
            [512, tokens, 1, 1],
            bytemuck::cast_slice(&(0..512 * tokens).map(bias).collect::<Vec<_>>()),
        );
        let parts = [(GgmlType::F32, 6, tokens), (GgmlType::F16, 2, 512), (GgmlType::F16, 2, 512)];
        let parts = parts.map(|(kind, heads, rows)| bench.random(kind, [32, heads, rows, 1]));
        // SAFETY: the tensors are the arena's.
        let attended = unsafe {
            let [query, keys, values] =
                parts.map(|part| sys::ggml_permute(bench.0.as_ptr(), part, 0, 2, 1, 3));
            sys::ggml_flash_attn_ext(bench.0.as_ptr(), query, keys, values, mask, 0.2, 0.0, 0.0)
        };
        // ggml sums a short pass in F16.
        bench.check(attended, 3e-3);
    }
}

#[test]
fn a_row_that_is_repeated_reaches_every_part() {
    let mut bench = Bench::new(0);
    let [matrix, row] = [700, 1].map(|rows| bench.random(GgmlType::F32, [100, rows, 1, 1]));
    // SAFETY: the tensors are the arena's.
    let sum = unsafe { sys::ggml_add(bench.0.as_ptr(), matrix, row) };
    bench.check(sum, 0.0);
    // SAFETY: the tensor is the arena's.
    let activated = unsafe { sys::ggml_gelu(bench.0.as_ptr(), matrix) };
    bench.check(activated, 1e-3);
}

#[test]
fn the_largest_weights_and_values_do_not_saturate() {
    for (sign, tokens) in [(1.0, 1), (-1.0, 1), (1.0, 20), (-1.0, 20)] {
        let mut bench = Bench::new(0);
        let weights = bench.holding(GgmlType::Q8_0, [64, 4, 1, 1], &GgmlType::Q8_0.encode(&[1.0; 256]));
        let input = bench.holding(
            GgmlType::F32,
            [64, tokens, 1, 1],
            bytemuck::cast_slice(&vec![sign as f32; 64 * tokens]),
        );
        // SAFETY: the tensors are the arena's.
        let product = unsafe { sys::ggml_mul_mat(bench.0.as_ptr(), weights, input) };
        bench.check(product, 0.6);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_token_gives_the_same_bits_alone_and_among_others() {
    let (mut bench, pool) = (Bench::new(0), Pool::start(2).unwrap());
    let (weights, input) =
        (bench.random(GgmlType::Q8_0, [1600, 70, 1, 1]), bench.random(GgmlType::F32, [1600, 37, 1, 1]));
    // SAFETY: the tensors are the arena's, and have their values.
    let all = unsafe {
        Node::of(bench.store(sys::ggml_mul_mat(bench.0.as_ptr(), weights, input), &[0; 4 * 70 * 37]))
    };
    let [Some(weights), Some(input), ..] = all.sources else { panic!("a product has two sources") };
    for kernel in q8::kernels() {
        kernel(&q8::Product::of(&all).unwrap(), &pool);
        let together = all.result.bytes().to_vec();
        for token in parts(37, 1) {
            let alone = all.with(all.result.slice(1, &token), [weights, input.slice(1, &token)]);
            kernel(&q8::Product::of(&alone).unwrap(), &pool);
        }
        assert!(all.result.bytes() == together);
    }
}
