//! Safe wrappers round ggml, for graphs of our own.

mod device;
mod graph;
mod tensor;
mod weights;

pub use self::{
    device::{Device, ThreadPool},
    graph::{Builder, Graph},
    tensor::Tensor,
    weights::{DeviceWeights, MatrixSpec},
};
