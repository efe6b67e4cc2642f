//! What the layers know of one sequence.

use std::ops::Range;

use mlx_rs::Array;

use crate::engine::mlx::kv_cache::KvSpan;

/// One sequence's rows and state during a forward pass.
pub struct ActiveSequence {
    pub rows: Range<i32>,
    /// The sequence's part of the KV cache, already extended by the tokens in `rows`.
    pub attention: KvSpan,
    pub recurrent: Vec<Array>,
}
