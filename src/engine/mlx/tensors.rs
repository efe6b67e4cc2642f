//! A checkpoint's tensors, handed out module by module.

use std::collections::HashMap;

use mlx_rs::{
    Array, Dtype,
    error::{Exception, Result},
};

use super::layers::{LayerNorm, Linear, Matrix, RmsNorm};
use crate::model::{Checkpoint, Quantisation};

pub struct Tensors {
    /// The tensors by canonical name. MLX reads each from disk only when it is taken.
    unread: HashMap<String, Array>,
    quantisation: Option<Quantisation>,
    dtype: Dtype,
}

impl Tensors {
    pub fn read(checkpoint: &Checkpoint, in_f32: bool) -> Result<Self> {
        let mut stored = HashMap::new();
        for shard in &checkpoint.shards {
            stored.extend(
                Array::load_safetensors(shard).map_err(|error| Exception::custom(error.to_string()))?,
            );
        }
        let unread: HashMap<_, _> = (checkpoint.tensors.iter())
            .filter_map(|(name, tensor)| Some((name.clone(), stored.remove(&tensor.name)?)))
            .collect();
        let dtype = match unread.get(Checkpoint::TYPICAL_TENSOR) {
            Some(typical) if !in_f32 => typical.dtype(),
            _ => Dtype::Float32,
        };
        Ok(Self { unread, quantisation: checkpoint.config.quantisation, dtype })
    }

    /// The type of every weight that is not quantised, and of all activations.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// Loads a tensor in the model's type, because one f32 tensor would promote everything after it to f32.
    pub fn take(&mut self, module: &str, part: &str) -> Result<Array> {
        let name = format!("{module}.{part}");
        let stored = self.unread.remove(&name);
        let stored = stored.ok_or_else(|| Exception::custom(format!("the tensor {name} is missing")))?;
        let array = if stored.dtype() == Dtype::Uint32 { stored } else { stored.as_dtype(self.dtype)? };
        array.eval()?;
        Ok(array)
    }

    fn has(&self, module: &str, part: &str) -> bool {
        self.unread.contains_key(&format!("{module}.{part}"))
    }

    pub fn matrix(&mut self, module: &str) -> Result<Matrix> {
        let weight = self.take(module, "weight")?;
        Ok(match self.quantisation.filter(|_| self.has(module, "scales")) {
            Some(Quantisation { bits, group }) => Matrix::Quantised {
                packed: weight,
                scales: self.take(module, "scales")?,
                offsets: self.take(module, "biases")?,
                bits: bits as i32,
                group: group as i32,
            },
            None => Matrix::Plain(weight),
        })
    }

    pub fn linear(&mut self, module: &str) -> Result<Linear> {
        Ok(Linear { matrix: self.matrix(module)?, bias: self.take(module, "bias")? })
    }

    pub fn layer_norm(&mut self, module: &str, eps: f32) -> Result<LayerNorm> {
        Ok(LayerNorm { weight: self.take(module, "weight")?, bias: self.take(module, "bias")?, eps })
    }

    pub fn rms_norm(&mut self, module: &str, eps: f32) -> Result<RmsNorm> {
        Ok(RmsNorm { weight: self.take(module, "weight")?, eps })
    }
}
