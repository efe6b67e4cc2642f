//! What becomes of each tensor: its GGUF name, its type and the order of its elements.

use std::{fs::File, io, os::unix::fs::FileExt};

use safetensors::Dtype;

use crate::model::{
    Checkpoint,
    checkpoint::{Config, Family, Slot, Stored},
    gguf::{Kind, Tensor, widen},
};

/// About how many elements are in memory at once.
const PIECE: u64 = 1 << 20;

/// Applied in order to a canonical name, each wherever it matches.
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

pub struct Plan<'a> {
    pub stored: &'a Stored,
    pub tensor: Tensor,
    shuffle: Option<Shuffle>,
}

/// Within each run of `rows * columns` cells, the rows and columns change places.
#[derive(Clone, Copy)]
struct Shuffle {
    rows: usize,
    columns: usize,
    /// The elements in one cell.
    cell: usize,
}

pub fn decoder(checkpoint: &Checkpoint, kind: Kind) -> Vec<Plan<'_>> {
    plans(checkpoint, kind, |name| name.starts_with("text."))
}

pub fn projector(checkpoint: &Checkpoint, kind: Kind) -> Vec<Plan<'_>> {
    plans(checkpoint, kind, |name| !name.starts_with("text."))
}

fn plans(checkpoint: &Checkpoint, kind: Kind, wanted: fn(&str) -> bool) -> Vec<Plan<'_>> {
    let slots = checkpoint.config.slots().into_iter().filter(|slot| wanted(&slot.name));
    slots.map(|slot| Plan::new(&checkpoint.config, &checkpoint.tensors[&slot.name], slot, kind)).collect()
}

fn gguf_name(canonical: &str) -> String {
    let name = RENAMES.iter().fold(canonical.to_owned(), |name, (old, new)| name.replace(old, new));
    if name.starts_with("v.") { name.replace(".attn_output.", ".attn_out.") } else { name }
}

impl<'a> Plan<'a> {
    fn new(config: &Config, stored: &'a Stored, slot: Slot, wanted: Kind) -> Self {
        let (name, mut shape, mut shuffle) = (gguf_name(&slot.name), slot.shape, None);
        let mut exact =
            shape.len() == 1 || name == "v.position_embd.weight" || name.ends_with(".conv.weight");
        let rotated = name.starts_with("blk.") && (name.contains(".attn_q.") || name.contains(".attn_k."));
        match config.family {
            // llama.cpp's `llama` rotates neighbours, where transformers pairs a head's two halves.
            Family::Idefics3 if rotated => {
                let columns = config.decoder.head_size as usize / 2;
                shuffle = Some(Shuffle { rows: 2, columns, cell: config.decoder.width as usize });
            }
            Family::Idefics3 => exact |= name == "v.patch_embd.weight",
            // A linear layer over a patch's interleaved channels becomes a convolution over planes.
            Family::Lfm2 if name == "v.patch_embd.weight" => {
                let patch = u64::from(config.tower.patch);
                shape = vec![shape[0], 3, patch, patch];
                shuffle = Some(Shuffle { rows: patch.pow(2) as usize, columns: 3, cell: 1 });
            }
            Family::Lfm2 => {}
        }
        let kind = match wanted.bytes(&shape) {
            _ if exact => Kind::F32,
            Some(_) => wanted,
            None => Kind::F16,
        };
        Self { stored, tensor: Tensor { name, shape, kind }, shuffle }
    }

    /// The converted data, a few rows at a time.
    pub fn pieces(&self, shard: &File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let (kind, size) = match self.stored.dtype {
            Dtype::BF16 => (Kind::BF16, 2),
            Dtype::F16 => (Kind::F16, 2),
            _ => (Kind::F32, 4),
        };
        let elements: u64 = self.tensor.shape.iter().product();
        let row = self.tensor.shape.last().copied().unwrap_or(1);
        let step = PIECE.next_multiple_of(self.shuffle.map_or(row, |it| it.run() as u64).max(1));
        (0..elements).step_by(step as usize).map(move |start| {
            let mut bytes = vec![0; (step.min(elements - start) * size) as usize];
            shard.read_exact_at(&mut bytes, self.stored.offset + start * size)?;
            let values = widen(kind, &bytes);
            Ok(self.tensor.kind.encode(&match self.shuffle {
                Some(shuffle) => shuffle.apply(&values),
                None => values,
            }))
        })
    }
}

impl Shuffle {
    fn run(self) -> usize {
        self.rows * self.columns * self.cell
    }

    fn apply(self, values: &[f32]) -> Vec<f32> {
        let mut shuffled = Vec::with_capacity(values.len());
        for run in values.chunks_exact(self.run()) {
            for column in 0..self.columns {
                for row in 0..self.rows {
                    shuffled
                        .extend_from_slice(&run[(row * self.columns + column) * self.cell..][..self.cell]);
                }
            }
        }
        shuffled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_interleaved_from_its_halves() {
        let rows = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5];
        let shuffled = Shuffle { rows: 2, columns: 2, cell: 2 }.apply(&rows);
        assert_eq!(shuffled, [0.0, 0.5, 2.0, 2.5, 1.0, 1.5, 3.0, 3.5]);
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
