//! Validates a GGUF decoder's metadata, because llama.cpp aborts on bad values. It checks shapes itself.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    limits,
    model::gguf::{GgmlType, Header, Value},
};

/// Each decoder architecture that is supported, with the type of its projector.
const PAIRS: [(&str, &str); 3] = [("lfm2", "lfm2"), ("llama", "idefics3"), ("qwen35", "qwen3vl_merger")];

pub struct DecoderFacts {
    pub projector_type: &'static str,
    pub width: u32,
    pub vocabulary: usize,
    pub context: u32,
    pub recurrent_bytes: usize,
    pub attention_bytes_per_token: usize,
}

impl DecoderFacts {
    pub fn read(header: &Header) -> Result<Self> {
        let architecture: &str = header.get("general.architecture")?;
        let Some(&(_, projector_type)) = PAIRS.iter().find(|(name, _)| *name == architecture) else {
            bail!("the architecture {architecture:?} is not supported: use LFM2-VL, Qwen3.5 or SmolVLM");
        };
        // A file that was joined from parts keeps the key, as 0.
        let split = !matches!(header.values.get("split.count"), None | Some(Value::U16(0 | 1)));
        ensure!(!split, "it is split into parts; join them with `llama-gguf-split --merge`");
        let keys = ArchitectureKeys { header, architecture };
        keys.check_plain()?;
        check_small_tensors(header)?;
        check_epsilon(header, &keys.full("attention.layer_norm_rms_epsilon"))?;

        let (width, heads) = (keys.size("embedding_length")?, keys.size("attention.head_count")?);
        let head_size = keys.optional("attention.key_length")?.unwrap_or(width / heads);
        let rotated = keys.optional("rope.dimension_count")?.unwrap_or(head_size);
        let valid = keys.optional("attention.value_length")?.unwrap_or(head_size) == head_size
            && (architecture != "lfm2" || head_size.checked_mul(heads) == Some(width))
            && (1..=head_size).contains(&rotated)
            && rotated.is_multiple_of(2)
            && head_size <= 1024;
        ensure!(valid, "its head sizes are impossible");
        keys.check_rope_sections(head_size)?;
        let kv_heads = keys.kv_heads(heads)?;
        let attending = kv_heads.iter().filter(|&&count| count > 0);
        ensure!(
            attending.clone().all(|&count| heads.is_multiple_of(count)),
            "its head counts are impossible"
        );
        let attending = attending.count();
        ensure!(attending > 0, "it has no attention layer");
        let recurrent = if attending < kv_heads.len() { keys.recurrent_floats(width)? } else { 0 };
        let kv_heads: usize = kv_heads.iter().map(|&count| count as usize).sum();
        let context = keys.optional("context_length")?.filter(|&tokens| tokens > 0);
        Ok(Self {
            projector_type,
            width,
            vocabulary: check_vocabulary(header)?,
            context: context.context("it states no context length")?,
            recurrent_bytes: (keys.layers()? - attending) * recurrent * 4,
            attention_bytes_per_token: kv_heads * 2 * head_size as usize * 2,
        })
    }
}

pub fn chat_template(header: &Header) -> Result<String> {
    let template = header.optional::<&str>("tokenizer.chat_template")?.filter(|text| !text.trim().is_empty());
    Ok(template
        .context("it has no chat template; convert it again with chat_template.jinja in place")?
        .into())
}

/// Validates the vocabulary, and returns the number of tokens.
pub fn check_vocabulary(header: &Header) -> Result<usize> {
    let model: &str = header.get("tokenizer.ggml.model")?;
    ensure!(model == "gpt2", "the tokenizer {model:?} is not supported");
    let tokens: &[String] = header.get("tokenizer.ggml.tokens")?;
    ensure!(!tokens.is_empty(), "it has no tokens");
    header.get::<&[String]>("tokenizer.ggml.merges")?;
    let mut seen = HashSet::with_capacity(tokens.len());
    // llama.cpp reads each token as a C string, and names the empty ones after their ids.
    let texts = tokens.iter().map(|token| token.split_once('\0').map_or(token.as_str(), |(start, _)| start));
    match texts.filter(|text| !text.is_empty()).find(|text| !seen.insert(*text)) {
        Some(duplicate) => bail!("the token {duplicate:?} is there twice"),
        None => Ok(tokens.len()),
    }
}

/// ggml's element-wise and convolution operations abort on anything but `F32`.
pub fn check_small_tensors(header: &Header) -> Result<()> {
    for tensor in &header.tensors {
        let small = tensor.shape.len() == 1
            || tensor.name.ends_with("shortconv.conv.weight")
            || tensor.name.ends_with("ssm_conv1d.weight");
        ensure!(!small || tensor.kind == GgmlType::F32, "the tensor {:?} must be F32", tensor.name);
    }
    Ok(())
}

pub fn check_epsilon(header: &Header, key: &str) -> Result<()> {
    let epsilon: f32 = header.get(key)?;
    ensure!((0.0..=1.0).contains(&epsilon), "{key} cannot be {epsilon}");
    Ok(())
}

/// Reads the keys that are prefixed with the architecture's name, such as `lfm2.block_count`.
struct ArchitectureKeys<'a> {
    header: &'a Header,
    architecture: &'a str,
}

impl ArchitectureKeys<'_> {
    fn full(&self, key: &str) -> String {
        format!("{}.{key}", self.architecture)
    }

    fn optional(&self, key: &str) -> Result<Option<u32>> {
        self.header.optional(&self.full(key))
    }

    /// Reads a size, and bounds it so that a product of three cannot overflow.
    fn size(&self, key: &str) -> Result<u32> {
        let size = self.header.get(&self.full(key))?;
        ensure!((1..=1 << 16).contains(&size), "{} cannot be {size}", self.full(key));
        Ok(size)
    }

    /// Counts the layers, except those for multi-token prediction, which are not loaded.
    fn layers(&self) -> Result<usize> {
        let all = self.size("block_count")?;
        limits::MODEL_LAYERS.check(all as usize)?;
        Ok(all.saturating_sub(self.optional("nextn_predict_layers")?.unwrap_or(0)) as usize)
    }

    fn check_plain(&self) -> Result<()> {
        for key in ["expert_count", "expert_used_count", "expert_group_count", "attention.sliding_window"] {
            ensure!(
                self.optional(key)?.unwrap_or(0) == 0,
                "models with {} are not supported",
                self.full(key)
            );
        }
        let scaling = self.header.optional(&self.full("rope.scaling.type"))?.unwrap_or("none");
        ensure!(["none", "linear", "yarn", "longrope"].contains(&scaling), "{scaling:?} is no RoPE scaling");
        Ok(())
    }

    /// Checks M-RoPE's sections, because ggml divides by their sum and asserts that it fits in a head.
    fn check_rope_sections(&self, head_size: u32) -> Result<()> {
        let key = self.full("rope.dimension_sections");
        if self.architecture != "qwen35" && !self.header.values.contains_key(&key) {
            return Ok(());
        }
        let sections: &[i32] = self.header.get(&key)?;
        let valid = sections.iter().all(|&size| size >= 0)
            && sections.iter().take(3).any(|&size| size > 0)
            && sections.iter().map(|&size| i64::from(size)).sum::<i64>() <= head_size.into();
        ensure!(valid, "its RoPE sections are impossible");
        Ok(())
    }

    /// Returns each layer's number of KV heads, which is zero for a recurrent layer.
    fn kv_heads(&self, heads: u32) -> Result<Vec<u32>> {
        let (layers, key) = (self.layers()?, self.full("attention.head_count_kv"));
        let mut counts = match self.header.values.get(&key) {
            Some(Value::Integers(counts)) => counts.iter().take(layers).map(|&count| count as u32).collect(),
            _ => vec![self.header.optional(&key)?.unwrap_or(heads); layers],
        };
        ensure!(counts.len() == layers, "{key} does not cover all {layers} layers");
        if self.architecture == "qwen35" {
            let listed = self.header.optional::<&[i32]>(&self.full("attention.recurrent_layers"))?;
            let interval = self.optional("full_attention_interval")?.unwrap_or(4) as usize;
            ensure!(interval > 0 && !counts.contains(&0), "its attention layers are impossible");
            for (at, count) in counts.iter_mut().enumerate() {
                if listed.map_or((at + 1) % interval != 0, |listed| listed.get(at) != Some(&0)) {
                    self.check_delta_layer(at)?;
                    *count = 0;
                }
            }
        }
        Ok(counts)
    }

    /// Requires two tensors of a delta net layer that llama.cpp loads as optional but always uses.
    fn check_delta_layer(&self, index: usize) -> Result<()> {
        for name in ["attn_qkv", "attn_gate"].map(|module| format!("blk.{index}.{module}.weight")) {
            let fix = "its layout is not one that this release loads";
            self.header.tensor(&name).with_context(|| format!("it lacks the tensor {name}: {fix}"))?;
        }
        Ok(())
    }

    /// Counts the floats in the state of one recurrent layer.
    fn recurrent_floats(&self, width: u32) -> Result<usize> {
        let size = |key| self.size(key).map(|size| size as usize);
        let history =
            |key| size(key).ok().filter(|&kernel| kernel > 1).context("its conv kernel is impossible");
        match self.architecture {
            "lfm2" => Ok((history("shortconv.l_cache")? - 1) * width as usize),
            "qwen35" => {
                let (inner, state) = (size("ssm.inner_size")?, size("ssm.state_size")?);
                let (key_heads, value_heads) = (size("ssm.group_count")?, size("ssm.time_step_rank")?);
                let valid = inner == state * value_heads && value_heads.is_multiple_of(key_heads);
                ensure!(valid, "its delta net's sizes are impossible");
                Ok((history("ssm.conv_kernel")? - 1) * (inner + 2 * key_heads * state) + state * inner)
            }
            _ => bail!("one of its layers has no KV heads"),
        }
    }
}
