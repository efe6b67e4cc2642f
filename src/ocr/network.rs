//! The ONNX runtime.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use rten::{Dimension, LoadError, Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::{NdTensor, prelude::*};

use super::{error::OcrError, files};
use crate::limits;

/// An input with more values than this is a whole screen, and worth spreading over the cores.
const LARGE_INPUT: usize = 1 << 20;

thread_local! {
    /// A crop is read on one core: sharing so little work costs more than it saves.
    static ONE_CORE: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

/// A network that takes one picture.
pub(super) struct Network(Model);

impl Network {
    pub fn open(path: &Path) -> Result<Self, OcrError> {
        let bytes = files::read(path, limits::OCR_NETWORK_BYTES)?;
        Self::load(|options| options.load(bytes)).map_err(|cause| OcrError::file(path, cause))
    }

    pub fn embedded(bytes: &'static [u8]) -> Result<Self, OcrError> {
        Self::load(|options| options.load_static_slice(bytes)).map_err(OcrError::Network)
    }

    fn load(load: impl FnOnce(&ModelOptions) -> Result<Model, LoadError>) -> Result<Self, String> {
        guarded(|| load(ModelOptions::with_all_ops().prepack_weights(true))).map(Self)
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.0.metadata().get(key)
    }

    /// The height of the input, if the network fixes it.
    pub fn height(&self) -> Option<usize> {
        match self.0.input_shape(0)?.get(2)? {
            Dimension::Fixed(height) => Some(*height),
            Dimension::Symbolic(_) => None,
        }
    }

    /// Gives the first output, which must have `N` dimensions.
    pub fn run<const N: usize>(&self, input: NdTensor<f32, 4>) -> Result<NdTensor<f32, N>, OcrError> {
        let pool = (input.len() <= LARGE_INPUT).then(|| ONE_CORE.with(Arc::clone));
        let options = RunOptions::default().with_thread_pool(pool);
        let output = guarded(|| self.0.run_one(input.into(), Some(options))).map_err(OcrError::Network)?;
        output
            .try_into()
            .map_err(|_| OcrError::Network(format!("its output is not floats in {N} dimensions")))
    }
}

/// The runtime asserts some of what it expects of a graph, and the graph comes from the user.
fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| "its graph is malformed".to_owned())?;
    result.map_err(|error| error.to_string())
}
