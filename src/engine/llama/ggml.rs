//! Safe wrappers round ggml, for graphs of our own.

mod device;
mod graph;
mod tensor;
mod weights;

pub use self::{
    device::{Device, Threads},
    graph::{Builder, Graph},
    tensor::Tensor,
    weights::{Layout, Weights},
};
