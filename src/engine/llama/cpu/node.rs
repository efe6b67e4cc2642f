//! A node of a ggml graph, the parts of its tensors, and ggml's own kernels on one thread.

use std::{cell::RefCell, ops::Range, ptr, slice};

use bytemuck::Pod;
use llama_cpp_sys_2 as sys;

use crate::engine::llama::ggml::{Arena, ThreadPool};

/// `GGML_MAX_SRC`.
const MAX_SOURCES: usize = 10;

/// Describes a tensor or a slice of one. It is valid only while its node is being computed.
#[derive(Clone, Copy)]
pub struct Part(sys::ggml_tensor);

// SAFETY: threads only read a node's sources, and each writes its own slice of the result.
unsafe impl Send for Part {}
// SAFETY: as for `Send`.
unsafe impl Sync for Part {}

pub struct Node {
    pub result: Part,
    pub sources: [Option<Part>; MAX_SOURCES],
}

impl Part {
    pub fn op(&self) -> sys::ggml_op {
        self.0.op
    }

    pub fn parameter(&self, index: usize) -> i32 {
        self.0.op_params[index]
    }

    pub fn size(&self, axis: usize) -> usize {
        self.0.ne[axis] as usize
    }

    /// The bytes from one index of an axis to the next.
    pub fn stride(&self, axis: usize) -> usize {
        self.0.nb[axis]
    }

    pub fn elements(&self) -> usize {
        (0..4).map(|axis| self.size(axis)).product()
    }

    pub fn kind(&self) -> sys::ggml_type {
        self.0.type_
    }

    /// Whether ggml has reordered these weights for kernels of its own.
    #[cfg(target_arch = "x86_64")]
    pub fn is_repacked(&self) -> bool {
        !self.0.extra.is_null()
    }

    pub fn slice(mut self, axis: usize, range: &Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.size(axis), "a slice lies within its tensor");
        self.0.data = self.0.data.wrapping_byte_add(range.start * self.stride(axis));
        self.0.ne[axis] = range.len() as i64;
        self
    }

    #[cfg(target_arch = "x86_64")]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the part lies within a tensor in host memory, which holds the bytes that ggml counts.
        unsafe { slice::from_raw_parts(self.0.data.cast(), sys::ggml_nbytes(&self.0)) }
    }

    /// Where the row with these indices on the outer axes starts, if its values are contiguous and of type `T`.
    fn start_of<T>(&self, indices: [usize; 3]) -> *mut T {
        let is_inside = (1..4).zip(indices).all(|(axis, index)| index < self.size(axis));
        assert!(is_inside && self.stride(0) == size_of::<T>(), "the tensor has such a row");
        self.0
            .data
            .wrapping_byte_add((1..4).zip(indices).map(|(axis, index)| index * self.stride(axis)).sum())
            .cast()
    }

    pub fn row<T: Pod>(&self, indices: [usize; 3]) -> &[T] {
        // SAFETY: `start_of` has checked that the row lies within the tensor, which ggml aligns.
        unsafe { slice::from_raw_parts(self.start_of(indices), self.size(0)) }
    }

    /// # Safety
    /// No other reference to these values may be alive.
    #[expect(clippy::mut_from_ref, reason = "threads write different parts of one result")]
    pub unsafe fn row_mut(&self, indices: [usize; 3], columns: &Range<usize>) -> &mut [f32] {
        assert!(columns.end <= self.size(0), "the columns lie in the row");
        // SAFETY: the values lie within the tensor, and the caller has them alone.
        unsafe { slice::from_raw_parts_mut(self.start_of::<f32>(indices).add(columns.start), columns.len()) }
    }

    /// Copies rows of an F32 or F16 tensor, end to end.
    pub fn gather(&self, rows: impl ExactSizeIterator<Item = [usize; 3]>) -> Vec<f32> {
        let mut values = vec![0.0; rows.len() * self.size(0)];
        for (indices, into) in rows.zip(values.chunks_exact_mut(self.size(0))) {
            if self.kind() == sys::GGML_TYPE_F32 {
                into.copy_from_slice(self.row(indices));
            } else {
                // SAFETY: both rows have this length.
                unsafe { sys::ggml_cpu_fp16_to_fp32(self.start_of(indices), into.as_mut_ptr(), self.0.ne[0]) }
            }
        }
        values
    }
}

impl Node {
    /// # Safety
    /// The tensor and its sources must be alive and in host memory, and nothing else may use them until the node
    /// and its parts are gone.
    pub unsafe fn of(tensor: *const sys::ggml_tensor) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                result: Part(*tensor),
                sources: (*tensor).src.map(|source| source.as_ref().copied().map(Part)),
            }
        }
    }

    /// The same operation, with another result and other first sources.
    pub fn with<const N: usize>(&self, result: Part, first: [Part; N]) -> Self {
        let mut sources = self.sources;
        sources[..N].copy_from_slice(&first.map(Some));
        Self { result, sources }
    }

    /// Has ggml compute it on this thread.
    pub fn compute(&self) {
        thread_local! {
            static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch::new());
        }
        let (mut result, mut sources) = (self.result.0, self.sources);
        result.src =
            sources.each_mut().map(|source| source.as_mut().map_or(ptr::null_mut(), |part| &raw mut part.0));
        result.flags |= sys::GGML_TENSOR_FLAG_COMPUTE as i32;
        SCRATCH.with_borrow_mut(|Scratch { graph, thread, work, .. }| {
            // SAFETY: the graph has room for one node, whose description outlives the run. `work` is as large as the
            // plan asks. With no abort callback the run cannot fail.
            unsafe {
                sys::ggml_graph_clear(*graph);
                sys::ggml_graph_add_node(*graph, &raw mut result);
                let mut plan = sys::ggml_graph_plan(*graph, 1, thread.as_ptr());
                work.resize(work.len().max(plan.work_size.div_ceil(size_of::<u128>())), 0);
                plan.work_data = work.as_mut_ptr().cast();
                sys::ggml_graph_compute(*graph, &mut plan);
            }
        });
    }
}

/// What ggml needs to compute one node.
struct Scratch {
    graph: *mut sys::ggml_cgraph,
    thread: ThreadPool,
    work: Vec<u128>,
    _arena: Arena,
}

impl Scratch {
    fn new() -> Self {
        let arena = Arena::new(1);
        // SAFETY: the arena has room for a graph of one node, and outlives it.
        let graph = unsafe { sys::ggml_new_graph_custom(arena.as_ptr(), 1, false) };
        Self {
            graph,
            thread: ThreadPool::start(1).expect("a pool of one starts no thread"),
            work: Vec::new(),
            _arena: arena,
        }
    }
}
