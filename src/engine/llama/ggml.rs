//! Safe wrappers round ggml, for graphs of our own.

mod arena;
mod device;
mod graph;
mod staging;
mod tensor;
mod threads;
mod weights;

pub use self::{
    arena::Arena,
    device::Device,
    graph::{Builder, Graph},
    staging::Staging,
    tensor::Tensor,
    threads::ThreadPool,
    weights::{DeviceWeights, MatrixSpec},
};
