//! Lists the tensors that a config calls for, under canonical names that are the same for every saver.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;

use super::{CheckpointConfig, Family, Layer, StoredTensor};

/// Stored name prefixes and their canonical replacements. The first match applies.
const PREFIXES: [(&str, &str); 13] = [
    ("model.language_model.", "text."),
    ("model.text_model.", "text."),
    ("language_model.model.", "text."),
    ("language_model.lm_head.", "text.lm_head."),
    ("lm_head.", "text.lm_head."),
    ("model.vision_tower.vision_model.", "tower."),
    ("model.vision_tower.", "tower."),
    ("model.vision_model.", "tower."),
    ("vision_tower.vision_model.", "tower."),
    ("vision_tower.", "tower."),
    ("model.multi_modal_projector.", "projector."),
    ("multi_modal_projector.", "projector."),
    ("model.connector.", "projector."),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorSpec {
    /// The canonical name.
    pub name: String,
    /// The shape before quantisation. A conv kernel is `[width, kernel]`, without the axis of length 1 that
    /// transformers and MLX put in different places.
    pub shape: Vec<u64>,
}

impl CheckpointConfig {
    /// Replaces a stored name's prefix with `text.`, `tower.` or `projector.`. Returns `None` for a tensor
    /// that the model is known not to use.
    pub fn canonical_name(&self, stored: &str) -> Result<Option<String>> {
        let renamed =
            PREFIXES.iter().find_map(|(old, new)| Some(format!("{new}{}", stored.strip_prefix(old)?)));
        let name =
            renamed.with_context(|| format!("the tensor {stored:?} belongs to no part of the model"))?;
        let tower_layer = name.strip_prefix("tower.encoder.layers.").and_then(|rest| rest.split('.').next());
        let unused = name.starts_with("tower.head.")
            || name == "tower.embeddings.position_ids"
            || tower_layer
                .and_then(|index| index.parse().ok())
                .is_some_and(|at: u32| at >= self.tower.layers)
            || name.starts_with("projector.layer_norm.") && !self.projector.norm
            || name.starts_with("text.lm_head.") && self.decoder.tied;
        Ok((!unused).then_some(name))
    }

    pub fn tensor_specs(&self) -> Vec<TensorSpec> {
        let mut specs = TensorSpecs::default();
        self.text_specs(&mut specs);
        self.vision_specs(&mut specs);
        specs.0
    }

    /// Keys the tensors by canonical name. Fails if one is missing, unknown or of the wrong shape.
    pub(super) fn match_tensors(&self, stored: Vec<StoredTensor>) -> Result<BTreeMap<String, StoredTensor>> {
        let mut found = BTreeMap::new();
        for tensor in stored {
            if let Some(old) = self.canonical_name(&tensor.name)?.and_then(|name| found.insert(name, tensor))
            {
                bail!("the tensor {:?} is there twice; remove the shards of an older save", old.name);
            }
        }
        let mut matched = BTreeMap::new();
        for spec in self.tensor_specs() {
            for (TensorSpec { name, shape }, dtypes) in self.parts(spec, &found)? {
                let tensor = found.remove(&name);
                let tensor =
                    tensor.with_context(|| format!("the tensor {name} is missing; copy every shard"))?;
                let StoredTensor { name: stored, dtype, shape: actual, .. } = &tensor;
                ensure!(dtypes.contains(dtype), "{stored} has the unsupported type {dtype}");
                let fits = match (name.ends_with("conv.conv.weight"), &actual[..]) {
                    (true, &[width, 1, kernel] | &[width, kernel, 1]) => shape == [width, kernel],
                    (is_kernel, actual) => !is_kernel && shape == actual,
                };
                ensure!(fits, "{stored} has the shape {actual:?}, but config.json implies {shape:?}");
                matched.insert(name, tensor);
            }
        }
        match found.values().next() {
            Some(extra) => bail!("the tensor {:?} is not part of a supported architecture", extra.name),
            None => Ok(matched),
        }
    }

    /// Lists the tensors that store one weight, with their allowed types. A quantised weight has three.
    fn parts(
        &self,
        spec: TensorSpec,
        found: &BTreeMap<String, StoredTensor>,
    ) -> Result<Vec<(TensorSpec, &'static [Dtype])>> {
        const FLOATS: &[Dtype] = &[Dtype::BF16, Dtype::F16, Dtype::F32];
        let module =
            spec.name.strip_suffix(".weight").filter(|it| found.contains_key(&format!("{it}.scales")));
        let (Some(module), Some(quantisation), &[rows, columns]) =
            (module, self.quantisation, &spec.shape[..])
        else {
            return Ok(vec![(spec, FLOATS)]);
        };
        let (bits, group) = (u64::from(quantisation.bits), u64::from(quantisation.group));
        ensure!(columns.is_multiple_of(group), "{module} cannot be quantised in groups of {group}");
        let part =
            |suffix, columns| TensorSpec { name: format!("{module}.{suffix}"), shape: vec![rows, columns] };
        Ok(vec![
            (part("weight", columns * bits / 32), &[Dtype::U32]),
            (part("scales", columns / group), FLOATS),
            (part("biases", columns / group), FLOATS),
        ])
    }

    fn text_specs(&self, specs: &mut TensorSpecs) {
        let text = &self.decoder;
        let [vocabulary, width, mlp, head] =
            [text.vocabulary, text.width, text.mlp_width, text.head_size].map(u64::from);
        let kv = head * u64::from(text.kv_heads);
        let lfm2 = self.family == Family::Lfm2;
        let named = |in_lfm2: &'static str, in_llama| if lfm2 { in_lfm2 } else { in_llama };
        specs.weight("text.embed_tokens", &[vocabulary, width]);
        for (index, layer) in text.layers.iter().enumerate() {
            let mut add =
                |module: &str, shape: &[u64]| specs.weight(&format!("text.layers.{index}.{module}"), shape);
            add(named("operator_norm", "input_layernorm"), &[width]);
            if *layer == Layer::Conv {
                add("conv.in_proj", &[3 * width, width]);
                add("conv.conv", &[width, text.conv_kernel.into()]);
                add("conv.out_proj", &[width, width]);
            } else {
                add("self_attn.q_proj", &[width, width]);
                add("self_attn.k_proj", &[kv, width]);
                add("self_attn.v_proj", &[kv, width]);
                add(named("self_attn.out_proj", "self_attn.o_proj"), &[width, width]);
                if lfm2 {
                    add("self_attn.q_layernorm", &[head]);
                    add("self_attn.k_layernorm", &[head]);
                }
            }
            add(named("ffn_norm", "post_attention_layernorm"), &[width]);
            add(named("feed_forward.w1", "mlp.gate_proj"), &[mlp, width]);
            add(named("feed_forward.w3", "mlp.up_proj"), &[mlp, width]);
            add(named("feed_forward.w2", "mlp.down_proj"), &[width, mlp]);
        }
        specs.weight(named("text.embedding_norm", "text.norm"), &[width]);
        if !text.tied {
            specs.weight("text.lm_head", &[vocabulary, width]);
        }
    }

    fn vision_specs(&self, specs: &mut TensorSpecs) {
        let tower = &self.tower;
        let [width, mlp, patch, side] =
            [tower.width, tower.mlp_width, tower.patch, tower.table_side].map(u64::from);
        let patches = match self.family {
            Family::Idefics3 => vec![width, 3, patch, patch],
            Family::Lfm2 => vec![width, patch * patch * 3],
        };
        specs.biased("tower.embeddings.patch_embedding", &patches);
        specs.weight("tower.embeddings.position_embedding", &[side * side, width]);
        for index in 0..tower.layers {
            let mut add = |module: &str, shape: &[u64]| {
                specs.biased(&format!("tower.encoder.layers.{index}.{module}"), shape)
            };
            add("layer_norm1", &[width]);
            for module in ["q_proj", "k_proj", "v_proj", "out_proj"] {
                add(&format!("self_attn.{module}"), &[width, width]);
            }
            add("layer_norm2", &[width]);
            add("mlp.fc1", &[mlp, width]);
            add("mlp.fc2", &[width, mlp]);
        }
        specs.biased("tower.post_layernorm", &[width]);

        let (merged, out) = (width * u64::from(self.projector.merge.pow(2)), self.decoder.width.into());
        if self.projector.norm {
            specs.biased("projector.layer_norm", &[merged]);
        }
        match self.projector.hidden.map(u64::from) {
            Some(hidden) => {
                specs.biased("projector.linear_1", &[hidden, merged]);
                specs.biased("projector.linear_2", &[out, hidden]);
            }
            None => specs.weight("projector.modality_projection.proj", &[out, merged]),
        }
    }
}

#[derive(Default)]
struct TensorSpecs(Vec<TensorSpec>);

impl TensorSpecs {
    fn weight(&mut self, module: &str, shape: &[u64]) {
        self.0.push(TensorSpec { name: format!("{module}.weight"), shape: shape.to_vec() });
    }

    fn biased(&mut self, module: &str, shape: &[u64]) {
        self.weight(module, shape);
        self.0.push(TensorSpec { name: format!("{module}.bias"), shape: vec![shape[0]] });
    }
}
