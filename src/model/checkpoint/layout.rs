//! The tensors that a config calls for, under names that do not depend on who saved them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;

use super::{Config, Family, Layer, Stored};

/// The first that matches applies.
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
pub struct Slot {
    /// Canonical.
    pub name: String,
    /// Before any quantisation. A conv kernel is `[width, kernel]`, without the axis of length 1
    /// that transformers and MLX put in different places.
    pub shape: Vec<u64>,
}

impl Config {
    /// A stored name with its prefix replaced by `text.`, `tower.` or `projector.`, or `None` for a
    /// tensor that the model is known not to use.
    pub fn canonical(&self, stored: &str) -> Result<Option<String>> {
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

    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Slots::default();
        self.text_slots(&mut slots);
        self.vision_slots(&mut slots);
        slots.0
    }

    /// Files tensors by canonical name, and refuses one that is missing, unknown or misshapen.
    pub(super) fn arrange(&self, stored: Vec<Stored>) -> Result<BTreeMap<String, Stored>> {
        let mut found = BTreeMap::new();
        for tensor in stored {
            if let Some(twin) = self.canonical(&tensor.name)?.and_then(|name| found.insert(name, tensor)) {
                bail!("the tensor {:?} is there twice; remove the shards of an older save", twin.name);
            }
        }
        let mut arranged = BTreeMap::new();
        for slot in self.slots() {
            for (Slot { name, shape }, dtypes) in self.parts(slot, &found)? {
                let tensor = found.remove(&name);
                let tensor =
                    tensor.with_context(|| format!("the tensor {name} is missing; copy every shard"))?;
                ensure!(
                    dtypes.contains(&tensor.dtype),
                    "{} has the unsupported type {}",
                    tensor.name,
                    tensor.dtype
                );
                let fits = match (name.ends_with("conv.conv.weight"), &tensor.shape[..]) {
                    (true, &[width, 1, kernel] | &[width, kernel, 1]) => shape == [width, kernel],
                    (is_kernel, stored) => !is_kernel && shape == stored,
                };
                ensure!(
                    fits,
                    "{} has the shape {:?}, but config.json implies {shape:?}",
                    tensor.name,
                    tensor.shape
                );
                arranged.insert(name, tensor);
            }
        }
        match found.values().next() {
            Some(extra) => bail!("the tensor {:?} is not part of a supported architecture", extra.name),
            None => Ok(arranged),
        }
    }

    /// The one tensor that holds a slot, or the three of a quantised one, with the types allowed.
    fn parts(&self, slot: Slot, found: &BTreeMap<String, Stored>) -> Result<Vec<(Slot, &'static [Dtype])>> {
        const FLOATS: &[Dtype] = &[Dtype::BF16, Dtype::F16, Dtype::F32];
        let module =
            slot.name.strip_suffix(".weight").filter(|it| found.contains_key(&format!("{it}.scales")));
        let (Some(module), Some(quantisation), &[rows, columns]) =
            (module, self.quantisation, &slot.shape[..])
        else {
            return Ok(vec![(slot, FLOATS)]);
        };
        let (bits, group) = (u64::from(quantisation.bits), u64::from(quantisation.group));
        ensure!(columns.is_multiple_of(group), "{module} cannot be quantised in groups of {group}");
        let part = |suffix, columns| Slot { name: format!("{module}.{suffix}"), shape: vec![rows, columns] };
        Ok(vec![
            (part("weight", columns * bits / 32), &[Dtype::U32]),
            (part("scales", columns / group), FLOATS),
            (part("biases", columns / group), FLOATS),
        ])
    }

    fn text_slots(&self, slots: &mut Slots) {
        let text = &self.decoder;
        let [vocabulary, width, mlp, head] =
            [text.vocabulary, text.width, text.mlp_width, text.head_size].map(u64::from);
        let kv = head * u64::from(text.kv_heads);
        let lfm2 = self.family == Family::Lfm2;
        let [last_norm, first_norm, second_norm, out, gate, up, down] = if lfm2 {
            [
                "embedding_norm",
                "operator_norm",
                "ffn_norm",
                "out_proj",
                "feed_forward.w1",
                "feed_forward.w3",
                "feed_forward.w2",
            ]
        } else {
            [
                "norm",
                "input_layernorm",
                "post_attention_layernorm",
                "o_proj",
                "mlp.gate_proj",
                "mlp.up_proj",
                "mlp.down_proj",
            ]
        };
        slots.weight("text.embed_tokens", &[vocabulary, width]);
        for (index, layer) in text.layers.iter().enumerate() {
            let mut add =
                |module: &str, shape: &[u64]| slots.weight(&format!("text.layers.{index}.{module}"), shape);
            add(first_norm, &[width]);
            if *layer == Layer::Conv {
                add("conv.in_proj", &[3 * width, width]);
                add("conv.conv", &[width, text.conv_kernel.into()]);
                add("conv.out_proj", &[width, width]);
            } else {
                add("self_attn.q_proj", &[width, width]);
                add("self_attn.k_proj", &[kv, width]);
                add("self_attn.v_proj", &[kv, width]);
                add(&format!("self_attn.{out}"), &[width, width]);
                if lfm2 {
                    add("self_attn.q_layernorm", &[head]);
                    add("self_attn.k_layernorm", &[head]);
                }
            }
            add(second_norm, &[width]);
            add(gate, &[mlp, width]);
            add(up, &[mlp, width]);
            add(down, &[width, mlp]);
        }
        slots.weight(&format!("text.{last_norm}"), &[width]);
        if !text.tied {
            slots.weight("text.lm_head", &[vocabulary, width]);
        }
    }

    fn vision_slots(&self, slots: &mut Slots) {
        let tower = &self.tower;
        let [width, mlp, patch, side] =
            [tower.width, tower.mlp_width, tower.patch, tower.table_side].map(u64::from);
        let patches = match self.family {
            Family::Idefics3 => vec![width, 3, patch, patch],
            Family::Lfm2 => vec![width, patch * patch * 3],
        };
        slots.biased("tower.embeddings.patch_embedding", &patches);
        slots.weight("tower.embeddings.position_embedding", &[side * side, width]);
        for index in 0..tower.layers {
            let mut add = |module: &str, shape: &[u64]| {
                slots.biased(&format!("tower.encoder.layers.{index}.{module}"), shape)
            };
            add("layer_norm1", &[width]);
            for module in ["q_proj", "k_proj", "v_proj", "out_proj"] {
                add(&format!("self_attn.{module}"), &[width, width]);
            }
            add("layer_norm2", &[width]);
            add("mlp.fc1", &[mlp, width]);
            add("mlp.fc2", &[width, mlp]);
        }
        slots.biased("tower.post_layernorm", &[width]);

        let (merged, out) = (width * u64::from(self.projector.merge.pow(2)), self.decoder.width.into());
        if self.projector.norm {
            slots.biased("projector.layer_norm", &[merged]);
        }
        match self.projector.hidden.map(u64::from) {
            Some(hidden) => {
                slots.biased("projector.linear_1", &[hidden, merged]);
                slots.biased("projector.linear_2", &[out, hidden]);
            }
            None => slots.weight("projector.modality_projection.proj", &[out, merged]),
        }
    }
}

#[derive(Default)]
struct Slots(Vec<Slot>);

impl Slots {
    fn weight(&mut self, module: &str, shape: &[u64]) {
        self.0.push(Slot { name: format!("{module}.weight"), shape: shape.to_vec() });
    }

    fn biased(&mut self, module: &str, shape: &[u64]) {
        self.weight(module, shape);
        self.0.push(Slot { name: format!("{module}.bias"), shape: vec![shape[0]] });
    }
}
