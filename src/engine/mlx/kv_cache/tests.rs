//! Measures the KV cache for the tests of memory use.

use mlx_rs::Array;

use super::KvCache;

impl KvCache {
    pub fn bytes(&self) -> usize {
        self.buffers.values().flat_map(|buffer| &buffer.arrays).map(Array::nbytes).sum()
    }
}
