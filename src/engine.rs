//! Engines run a model's tensor computations. Tiling, prompts, caches and decoding are built on top of them.

mod interface;
mod llama;
#[cfg(feature = "mlx")]
mod mlx;
mod positions;

pub use self::interface::{
    BatchLimits, Capacity, Encoded, Engine, EngineError, EngineOptions, Features, Feed, Hardware, Logits,
    Sequence,
};
use crate::model::{ModelError, ModelFiles, Vocabulary, Weights};

pub fn load(files: &ModelFiles, options: EngineOptions) -> Result<(Box<dyn Engine>, Vocabulary), ModelError> {
    match &files.weights {
        Weights::Gguf { decoder, projector } => {
            let (engine, vocabulary) = llama::load(decoder, projector, &files.facts.images, options)?;
            Ok((Box::new(engine), vocabulary))
        }
        #[cfg(feature = "mlx")]
        Weights::Safetensors { checkpoint, vocabulary, in_f32 } => {
            let vocabulary = llama::load_vocabulary(vocabulary)?;
            Ok((Box::new(mlx::load(checkpoint, *in_f32, options)?), vocabulary))
        }
        #[cfg(not(feature = "mlx"))]
        Weights::Safetensors { .. } => Err(ModelError::Unusable(
            "this build has no MLX engine: use `--engine llama`, or on a Mac run `make install`".to_owned(),
        )),
    }
}

#[cfg(test)]
mod tests;
