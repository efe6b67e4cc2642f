//! A computation that is described once and run many times.
#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::c_void,
    ptr::{self, NonNull},
    rc::Rc,
};

use llama_cpp_sys_2 as sys;
use tokio_util::sync::CancellationToken;

use super::{Arena, Device, DeviceWeights, Tensor, tensor};
use crate::{
    engine::{
        EngineError,
        llama::{backend, cpu},
    },
    model::gguf::GgmlType,
};

type Inputs = HashMap<&'static str, *mut sys::ggml_tensor>;

pub struct Builder<'a> {
    arena: &'a Arena,
    weights: &'a DeviceWeights,
    inputs: RefCell<Inputs>,
}

impl<'a> Builder<'a> {
    pub fn device(&self) -> &Device {
        self.weights.device()
    }

    pub fn weight(&self, name: &str) -> Option<Tensor<'a>> {
        self.weights.tensors.get(name).map(|&raw| Tensor { raw, arena: self.arena })
    }

    /// Adds an input, which keeps its values between runs. The graph's result must depend on it.
    pub fn input(&self, name: &'static str, kind: GgmlType, sizes: [usize; 4]) -> Tensor<'a> {
        let input = self.arena.tensor(kind, sizes);
        // SAFETY: the tensor is alive. Marking it as an output stops ggml from reusing its memory.
        unsafe {
            sys::ggml_set_input(input.raw);
            sys::ggml_set_output(input.raw);
        }
        self.inputs.borrow_mut().insert(name, input.raw);
        input
    }
}

pub struct Graph {
    raw: *mut sys::ggml_cgraph,
    memory: NonNull<sys::ggml_gallocr>,
    inputs: Inputs,
    result: *mut sys::ggml_tensor,
    _arena: Arena,
    weights: Rc<DeviceWeights>,
}

impl Graph {
    /// Builds a graph. `describe` may make `operations` tensors, and must return a contiguous `f32` one.
    pub fn new(
        weights: Rc<DeviceWeights>,
        operations: usize,
        describe: impl for<'a> FnOnce(&Builder<'a>) -> Tensor<'a>,
    ) -> Result<Self, EngineError> {
        let (arena, device) = (Arena::new(operations), weights.device.as_ptr());
        let builder = Builder { arena: &arena, weights: &weights, inputs: RefCell::default() };
        let result = describe(&builder).raw;
        let inputs = builder.inputs.into_inner();
        // SAFETY: the arena has room for a graph of this size, and it, the tensors and the device are alive.
        let (raw, memory, is_supported) = unsafe {
            let raw = sys::ggml_new_graph_custom(arena.as_ptr(), operations, false);
            sys::ggml_set_output(result);
            sys::ggml_build_forward_expand(raw, result);
            let is_supported = (0..sys::ggml_graph_n_nodes(raw))
                .all(|index| sys::ggml_backend_supports_op(device, sys::ggml_graph_node(raw, index)));
            (raw, sys::ggml_gallocr_new(sys::ggml_backend_get_default_buffer_type(device)), is_supported)
        };
        let memory = NonNull::new(memory).expect("ggml_gallocr_new never returns null");
        let graph = Self { raw, memory, inputs, result, _arena: arena, weights };
        if !is_supported {
            return Err(EngineError("the device lacks an operation that the tower needs".to_owned()));
        }
        // SAFETY: both are alive.
        if !unsafe { sys::ggml_gallocr_alloc_graph(memory.as_ptr(), raw) } {
            return Err(EngineError("the device has no room to run the tower".to_owned()));
        }
        Ok(graph)
    }

    /// The memory that it holds on the device, without the weights.
    pub fn bytes(&self) -> usize {
        // SAFETY: the allocator is alive, and has one buffer.
        unsafe { sys::ggml_gallocr_get_buffer_size(self.memory.as_ptr(), 0) }
    }

    /// Writes values to an input, starting at element `start`.
    pub fn write<T: bytemuck::Pod>(&mut self, input: &str, start: usize, values: &[T]) {
        // SAFETY: `new` gave the input its memory.
        unsafe { tensor::write(self.inputs[input], start * size_of::<T>(), bytemuck::cast_slice(values)) }
    }

    /// Runs the graph, and returns false if it was cancelled. Only a CPU stops early, as a GPU is quick.
    pub fn run(&mut self, cancel: &CancellationToken) -> Result<bool, EngineError> {
        let device = self.weights.device();
        if let Some(executor) = device.executor() {
            // SAFETY: the graph has its memory on the host, and its nodes are in order.
            unsafe {
                for index in (0..sys::ggml_graph_n_nodes(self.raw)).take_while(|_| !cancel.is_cancelled()) {
                    cpu::compute(sys::ggml_graph_node(self.raw, index), executor);
                }
            }
            return Ok(!cancel.is_cancelled());
        }
        // SAFETY: the graph has its memory. Only a CPU back end gets the callback, and it is called
        // only within a run, each of which first sets a token that outlives it.
        let status = unsafe {
            if device.is_cpu() {
                let token = ptr::from_ref(cancel).cast_mut().cast();
                sys::ggml_backend_cpu_set_abort_callback(device.as_ptr(), Some(is_cancelled), token);
            }
            sys::ggml_backend_graph_compute(device.as_ptr(), self.raw)
        };
        match status {
            sys::GGML_STATUS_SUCCESS | sys::GGML_STATUS_ABORTED => Ok(!cancel.is_cancelled()),
            _ => Err(EngineError(format!("encoding failed: {}", backend::take_error()))),
        }
    }

    /// Copies the start of the last run's result.
    pub fn read(&self, into: &mut [f32]) {
        // SAFETY: `into` has room for these bytes, and ggml checks the range in the tensor.
        unsafe { sys::ggml_backend_tensor_get(self.result, into.as_mut_ptr().cast(), 0, size_of_val(into)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it was made in `new`, and nothing else points to it.
        unsafe { sys::ggml_gallocr_free(self.memory.as_ptr()) }
    }
}

unsafe extern "C" fn is_cancelled(token: *mut c_void) -> bool {
    // SAFETY: `run` passes a token that outlives the call.
    unsafe { &*token.cast::<CancellationToken>() }.is_cancelled()
}
