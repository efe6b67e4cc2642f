//! Converts each tensor to its GGUF name, type and element order.

use std::{fs::File, io, os::unix::fs::FileExt};

use safetensors::Dtype;

use crate::model::{
    Checkpoint,
    checkpoint::{CheckpointConfig, Family, StoredTensor, TensorSpec},
    gguf::{GgmlType, TensorInfo, to_f32},
};

/// About how many elements are in memory at once.
const CHUNK_ELEMENTS: u64 = 1 << 20;

/// Replacements that turn a canonical name into a GGUF name. Every one that matches is applied, in order.
const RENAMES: [(&str, &str); 36] = [
    ("text.embed_tokens.", "token_embd."),
    ("text.embedding_norm.", "token_embd_norm."),
    ("text.norm.", "output_norm."),
    ("text.lm_head.", "output."),
    ("text.layers.", "blk."),
    (".operator_norm.", ".attn_norm."),
    (".input_layernorm.", ".attn_norm."),
    (".post_attention_layernorm.", ".ffn_norm."),
    (".self_attn.q_proj.", ".attn_q."),
    (".self_attn.k_proj.", ".attn_k."),
    (".self_attn.v_proj.", ".attn_v."),
    (".self_attn.o_proj.", ".attn_output."),
    (".self_attn.out_proj.", ".attn_output."),
    (".self_attn.q_layernorm.", ".attn_q_norm."),
    (".self_attn.k_layernorm.", ".attn_k_norm."),
    (".conv.in_proj.", ".shortconv.in_proj."),
    (".conv.out_proj.", ".shortconv.out_proj."),
    (".conv.conv.", ".shortconv.conv."),
    (".feed_forward.w1.", ".ffn_gate."),
    (".feed_forward.w3.", ".ffn_up."),
    (".feed_forward.w2.", ".ffn_down."),
    (".mlp.gate_proj.", ".ffn_gate."),
    (".mlp.up_proj.", ".ffn_up."),
    (".mlp.down_proj.", ".ffn_down."),
    ("tower.embeddings.patch_embedding.", "v.patch_embd."),
    ("tower.embeddings.position_embedding.", "v.position_embd."),
    ("tower.post_layernorm.", "v.post_ln."),
    ("tower.encoder.layers.", "v.blk."),
    (".layer_norm1.", ".ln1."),
    (".layer_norm2.", ".ln2."),
    (".mlp.fc1.", ".ffn_up."),
    (".mlp.fc2.", ".ffn_down."),
    ("projector.layer_norm.", "mm.input_norm."),
    ("projector.linear_1.", "mm.1."),
    ("projector.linear_2.", "mm.2."),
    ("projector.modality_projection.proj.", "mm.model.fc."),
];

pub struct Conversion<'a> {
    pub stored: &'a StoredTensor,
    pub tensor: TensorInfo,
    transpose: Option<Transpose>,
}

/// Transposes each consecutive block of `rows * columns` cells.
#[derive(Clone, Copy)]
struct Transpose {
    rows: usize,
    columns: usize,
    /// The elements in one cell.
    cell: usize,
}

pub fn decoder(checkpoint: &Checkpoint, kind: GgmlType) -> Vec<Conversion<'_>> {
    conversions(checkpoint, kind, |name| name.starts_with("text."))
}

pub fn projector(checkpoint: &Checkpoint, kind: GgmlType) -> Vec<Conversion<'_>> {
    conversions(checkpoint, kind, |name| !name.starts_with("text."))
}

fn conversions(checkpoint: &Checkpoint, kind: GgmlType, wanted: fn(&str) -> bool) -> Vec<Conversion<'_>> {
    let config = &checkpoint.config;
    let convert = |spec: TensorSpec| Conversion::new(config, &checkpoint.tensors[&spec.name], spec, kind);
    config.tensor_specs().into_iter().filter(|spec| wanted(&spec.name)).map(convert).collect()
}

fn gguf_name(canonical: &str) -> String {
    let name = RENAMES.iter().fold(canonical.to_owned(), |name, (old, new)| name.replace(old, new));
    if name.starts_with("v.") { name.replace(".attn_output.", ".attn_out.") } else { name }
}

impl<'a> Conversion<'a> {
    fn new(config: &CheckpointConfig, stored: &'a StoredTensor, spec: TensorSpec, wanted: GgmlType) -> Self {
        let (name, mut shape, mut transpose) = (gguf_name(&spec.name), spec.shape, None);
        let mut exact =
            shape.len() == 1 || name == "v.position_embd.weight" || name.ends_with(".conv.weight");
        let rotated = name.starts_with("blk.") && (name.contains(".attn_q.") || name.contains(".attn_k."));
        match config.family {
            // RoPE pairs neighbouring elements in llama.cpp's `llama`, but a head's halves in transformers.
            Family::Idefics3 if rotated => {
                let columns = config.decoder.head_size as usize / 2;
                transpose = Some(Transpose { rows: 2, columns, cell: config.decoder.width as usize });
            }
            Family::Idefics3 => exact |= name == "v.patch_embd.weight",
            // llama.cpp wants this linear layer over interleaved channels as a convolution over planes.
            Family::Lfm2 if name == "v.patch_embd.weight" => {
                let patch = u64::from(config.tower.patch);
                shape = vec![shape[0], 3, patch, patch];
                transpose = Some(Transpose { rows: patch.pow(2) as usize, columns: 3, cell: 1 });
            }
            Family::Lfm2 => {}
        }
        let kind = match wanted.bytes(&shape) {
            _ if exact => GgmlType::F32,
            Some(_) => wanted,
            None => GgmlType::F16,
        };
        Self { stored, tensor: TensorInfo { name, shape, kind }, transpose }
    }

    /// The converted data, a few rows at a time.
    pub fn chunks(&self, shard: &File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let (kind, size) = match self.stored.dtype {
            Dtype::BF16 => (GgmlType::BF16, 2),
            Dtype::F16 => (GgmlType::F16, 2),
            _ => (GgmlType::F32, 4),
        };
        let elements: u64 = self.tensor.shape.iter().product();
        let row = self.tensor.shape.last().copied().unwrap_or(1);
        let step = CHUNK_ELEMENTS.next_multiple_of(self.transpose.map_or(row, |it| it.run() as u64).max(1));
        (0..elements).step_by(step as usize).map(move |start| {
            let mut bytes = vec![0; (step.min(elements - start) * size) as usize];
            shard.read_exact_at(&mut bytes, self.stored.offset + start * size)?;
            let values = to_f32(kind, &bytes);
            Ok(self.tensor.kind.encode(&match self.transpose {
                Some(transpose) => transpose.apply(&values),
                None => values,
            }))
        })
    }
}

impl Transpose {
    fn run(self) -> usize {
        self.rows * self.columns * self.cell
    }

    fn apply(self, values: &[f32]) -> Vec<f32> {
        let mut transposed = Vec::with_capacity(values.len());
        for run in values.chunks_exact(self.run()) {
            for column in 0..self.columns {
                for row in 0..self.rows {
                    transposed
                        .extend_from_slice(&run[(row * self.columns + column) * self.cell..][..self.cell]);
                }
            }
        }
        transposed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_interleaved_from_its_halves() {
        let rows = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5];
        let transposed = Transpose { rows: 2, columns: 2, cell: 2 }.apply(&rows);
        assert_eq!(transposed, [0.0, 0.5, 2.0, 2.5, 1.0, 1.5, 3.0, 3.5]);
    }

    #[test]
    fn names_that_differ_between_the_parts() {
        for (canonical, expected) in [
            ("text.embedding_norm.weight", "token_embd_norm.weight"),
            ("text.layers.2.self_attn.out_proj.weight", "blk.2.attn_output.weight"),
            ("tower.encoder.layers.2.self_attn.out_proj.bias", "v.blk.2.attn_out.bias"),
            ("text.layers.0.conv.conv.weight", "blk.0.shortconv.conv.weight"),
            ("projector.modality_projection.proj.weight", "mm.model.fc.weight"),
        ] {
            assert_eq!(gguf_name(canonical), expected);
        }
    }
}
