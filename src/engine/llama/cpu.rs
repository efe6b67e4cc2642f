//! Runs the costly nodes of ggml's graphs on a pool of our own, and leaves the rest to ggml on one thread.
//!
//! ggml's threads spin at a barrier after every node, so they take cores from a game, and all stall whenever one of
//! them is descheduled. Here a node is cut into parts, which whichever threads are running take, and an idle thread
//! sleeps. The parts do not depend on the timing, so neither does the result.
#![allow(unsafe_code)]

mod attention;
mod node;
mod pool;
#[cfg(target_arch = "x86_64")]
mod q8;
#[cfg(test)]
mod tests;

use std::ffi::c_void;

use llama_cpp_sys_2 as sys;
use rten_simd::SimdUnaryOp;
use rten_vecmath::ApproxGelu;

pub use self::pool::Pool;
use self::{
    node::{Node, Part},
    pool::parts,
};

/// A smaller node costs less than waking another thread does.
const LEAST_ELEMENTS: usize = 1 << 16;
/// How many tokens of a long pass go into one part.
const PART_TOKENS: usize = 64;
/// ggml's kernels for repacked weights take this many rows together, at most.
const ROW_STEP: usize = 16;
const PARTS_A_THREAD: usize = 4;

/// Whether this CPU multiplies by Q8_0 weights faster than by F16 ones, however many tokens there are.
pub fn has_int8_kernel() -> bool {
    #[cfg(target_arch = "x86_64")]
    return q8::kernels().next().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The evaluation callback of ggml's scheduler. The scheduler asks about each node, computes up to the first that is
/// wanted, and calls again. A wanted node has its compute flag cleared meanwhile, so that ggml skips it.
///
/// # Safety
/// The node must be in host memory, with its sources computed by the second call. The last argument must be a `Pool`
/// that no other thread uses.
pub unsafe extern "C" fn take_over(
    tensor: *mut sys::ggml_tensor,
    is_asking: bool,
    pool: *mut c_void,
) -> bool {
    const COMPUTE: i32 = sys::GGML_TENSOR_FLAG_COMPUTE as i32;
    // SAFETY: the caller's promise. Nothing else touches the node during the call.
    unsafe {
        let node = Node::of(tensor);
        let Some(compute) = method(&node).filter(|_| !is_asking || (*tensor).flags & COMPUTE != 0) else {
            return false;
        };
        (*tensor).flags ^= COMPUTE;
        if !is_asking {
            compute(&node, &*pool.cast());
        }
    }
    true
}

/// Computes one node.
///
/// # Safety
/// The node must be in host memory, with its sources computed.
pub unsafe fn compute(tensor: *mut sys::ggml_tensor, pool: &Pool) {
    // SAFETY: the caller's promise.
    let node = unsafe { Node::of(tensor) };
    method(&node).map_or_else(|| node.compute(), |method| method(&node, pool));
}

/// How to compute a node in parts, if that is worth it.
fn method(node: &Node) -> Option<fn(&Node, &Pool)> {
    let is_matrix = |part: &Part| part.size(2) * part.size(3) == 1;
    let has_its_rows =
        |source: &Part| is_matrix(source) && [1, node.result.size(1)].contains(&source.size(1));
    match node.result.op() {
        _ if node.result.elements() == 0 => None,
        sys::GGML_OP_MUL_MAT if node.sources[0].as_ref().is_some_and(is_matrix) => Some(multiply),
        sys::GGML_OP_FLASH_ATTN_EXT if attention::is_supported(node) => Some(attention::compute),
        sys::GGML_OP_ADD | sys::GGML_OP_MUL | sys::GGML_OP_NORM | sys::GGML_OP_UNARY | sys::GGML_OP_GLU
            if node.result.elements() >= LEAST_ELEMENTS
                && is_matrix(&node.result)
                && node.sources.iter().flatten().all(has_its_rows) =>
        {
            Some(if is_gelu(node) { gelu } else { by_rows })
        }
        _ => None,
    }
}

fn by_rows(node: &Node, pool: &Pool) {
    let rows = node.result.size(1);
    pool.for_each(parts(rows, LEAST_ELEMENTS.div_ceil(2 * node.result.size(0))), |range| {
        let sources = node
            .sources
            .map(|source| source.map(|it| if it.size(1) == rows { it.slice(1, &range) } else { it }));
        Node { result: node.result.slice(1, &range), sources }.compute();
    });
}

fn is_gelu(Node { result, .. }: &Node) -> bool {
    result.op() == sys::GGML_OP_UNARY
        && result.parameter(0) == sys::GGML_UNARY_OP_GELU as i32
        && result.kind() == sys::GGML_TYPE_F32
}

/// ggml looks each value up in a table, which takes twice as long.
fn gelu(node: &Node, pool: &Pool) {
    let ([Some(input), ..], length) = (&node.sources, node.result.size(0)) else { return node.compute() };
    pool.for_each(parts(input.size(1), LEAST_ELEMENTS.div_ceil(2 * length)), |rows| {
        for row in rows {
            // The result may lie over the input.
            let mut values = input.gather([[row, 0, 0]].into_iter());
            ApproxGelu {}.map_mut(&mut values);
            // SAFETY: no other part has this row.
            unsafe { node.result.row_mut([row, 0, 0], &(0..length)) }.copy_from_slice(&values);
        }
    });
}

fn multiply(node: &Node, pool: &Pool) {
    let [Some(weights), Some(input), ..] = node.sources else { return node.compute() };
    #[cfg(target_arch = "x86_64")]
    if let Some((kernel, product)) = q8::kernels().next().zip(q8::Product::of(node)) {
        return kernel(&product, pool);
    }
    let (rows, tokens, threads) = (weights.size(1), input.size(1), pool.threads());
    // Each part converts its input to the weights' type, so a long pass is cut by its tokens.
    if tokens >= PART_TOKENS * threads * PARTS_A_THREAD / 2 {
        pool.for_each(parts(tokens, PART_TOKENS), |range| {
            node.with(node.result.slice(1, &range), [weights, input.slice(1, &range)]).compute()
        });
    } else {
        let length = rows.div_ceil(threads * PARTS_A_THREAD).next_multiple_of(ROW_STEP);
        pool.for_each(parts(rows, length), |range| {
            node.with(node.result.slice(0, &range), [weights.slice(1, &range), input]).compute()
        });
    }
}
