//! Validates the tensors of a GGUF projector, because ggml aborts on a graph whose shapes do not fit.

use anyhow::{Context, Result, bail, ensure};

use super::key;
use crate::{
    limits,
    model::gguf::{GgmlType, Header},
};

/// Tensors of other kinds of tower. Our graph would ignore them and silently compute wrong features.
const UNSUPPORTED_PARTS: [&str; 7] =
    [".pre_ln.", ".class_embd", ".ffn_gate.", ".ls1.", ".ls2.", ".out_scale.", "_norm."];

const MLP_MODULES: [&str; 2] = ["ffn_up", "ffn_down"];

/// Names a layer's two MLP modules in the order that they run. Early SmolVLM files have them swapped.
pub fn mlp_modules(header: &Header, layer: u64, width: u64) -> [&'static str; 2] {
    let [up, down] = MLP_MODULES;
    let matrix = header.tensor(&format!("v.blk.{layer}.{down}.weight"));
    let widens = matrix.and_then(|matrix| matrix.shape.first()).is_some_and(|&outputs| outputs != width);
    if widens { [down, up] } else { [up, down] }
}

pub struct TowerHeader<'a> {
    header: &'a Header,
    kind: &'a str,
    width: u64,
    patch: u64,
    merge: u64,
    layers: u64,
}

impl<'a> TowerHeader<'a> {
    pub fn read(header: &'a Header, kind: &'a str) -> Result<Self> {
        let number = |key| header.get::<u32>(&format!("clip.vision.{key}")).map(u64::from);
        let (width, heads) = (number("embedding_length")?, number("attention.head_count")?);
        let (patch, layers) = (number("patch_size")?, number("block_count")?);
        limits::MODEL_LAYERS.check(layers as usize)?;
        let qwen = kind == "qwen3vl_merger";
        let merge = match qwen {
            true => header.optional("clip.vision.spatial_merge_size")?.unwrap_or(2),
            false => header.get::<u32>(key::MERGE)?,
        };
        let is = |key, expected| {
            let stated = header.optional::<u32>(&format!("clip.vision.attention.{key}"));
            stated.is_ok_and(|stated| stated.is_none_or(|stated| u64::from(stated) == expected))
        };
        let valid = width > 0
            && layers > 0
            && width.is_multiple_of(heads)
            && is("head_count_kv", heads)
            && is("head_dim", width / heads)
            && (1..=64).contains(&patch)
            && (1..=16).contains(&merge)
            && (!qwen || merge == 2 && (width / heads).is_multiple_of(4));
        ensure!(valid, "its tower's sizes are impossible");
        Ok(Self { header, kind, width, patch, merge: merge.into(), layers })
    }

    /// The side of the square of pixels that one token covers.
    pub fn token_side(&self) -> u32 {
        (self.patch * self.merge) as u32
    }

    /// Checks every tensor's shape, and returns the width of a token's features.
    pub fn check(&self) -> Result<u64> {
        let is_foreign =
            |name: &str| name.starts_with("v.") && UNSUPPORTED_PARTS.iter().any(|part| name.contains(part));
        let foreign = self.header.tensors.iter().find(|tensor| is_foreign(&tensor.name));
        if let Some(tensor) = foreign.filter(|_| self.kind != "qwen3vl_merger") {
            bail!("its tower is not a plain SigLIP: it has the tensor {}", tensor.name);
        }
        self.check_embeddings()?;
        self.check_layers()?;
        self.check_projection()
    }

    fn shape(&self, name: &str) -> Result<&[u64]> {
        Ok(&self.header.tensor(name).with_context(|| format!("it lacks the tensor {name}"))?.shape)
    }

    fn expect(&self, name: &str, expected: &[u64]) -> Result<()> {
        let found = self.shape(name)?;
        ensure!(found == expected, "the tensor {name} has the shape {found:?}, not {expected:?}");
        Ok(())
    }

    fn expect_if_present(&self, name: &str, length: u64) -> Result<()> {
        self.header.tensor(name).map_or(Ok(()), |_| self.expect(name, &[length]))
    }

    fn norm(&self, module: &str, width: u64) -> Result<()> {
        ["weight", "bias"]
            .iter()
            .try_for_each(|part| self.expect_if_present(&format!("{module}.{part}"), width))
    }

    /// Checks a chain of linear layers, and returns its output width.
    fn linear(&self, modules: &[impl AsRef<str>], input: u64) -> Result<u64> {
        modules.iter().map(AsRef::as_ref).try_fold(input, |input, module| {
            let name = format!("{module}.weight");
            let output = self.shape(&name)?[0];
            self.expect(&name, &[output, input])?;
            self.expect_if_present(&format!("{module}.bias"), output)?;
            Ok(output)
        })
    }

    fn check_embeddings(&self) -> Result<()> {
        let kernels = ["v.patch_embd.weight", "v.patch_embd.weight.1"];
        for name in &kernels[..if self.kind == "qwen3vl_merger" { 2 } else { 1 }] {
            self.expect(name, &[self.width, 3, self.patch, self.patch])?;
            let float =
                self.header.tensor(name).is_some_and(|it| [GgmlType::F32, GgmlType::F16].contains(&it.kind));
            ensure!(float, "the tensor {name} must be F32 or F16");
        }
        self.expect("v.patch_embd.bias", &[self.width])?;
        let table = "v.position_embd.weight";
        let side = match self.kind {
            "idefics3" => u64::from(self.header.get::<u32>("clip.vision.image_size")?) / self.patch,
            _ => self.shape(table)?[0].isqrt(),
        };
        self.expect(table, &[side * side, self.width])?;
        ensure!(
            self.kind != "idefics3" || side.is_multiple_of(self.merge),
            "its tile is not made of whole tokens"
        );
        let resizable =
            self.kind == "idefics3" || self.header.tensor(table).is_some_and(|it| it.kind == GgmlType::F32);
        ensure!(resizable, "the tensor {table} must be F32");
        Ok(())
    }

    fn check_layers(&self) -> Result<()> {
        let attention: &[(&str, u64)] = match self.kind {
            "qwen3vl_merger" => &[("attn_qkv", 3), ("attn_out", 1)],
            _ => &[("attn_q", 1), ("attn_k", 1), ("attn_v", 1), ("attn_out", 1)],
        };
        for index in 0..self.layers {
            let name = |module| format!("v.blk.{index}.{module}");
            for &(module, times) in attention {
                let output = self.linear(&[name(module)], self.width)?;
                ensure!(output == times * self.width, "{} has the wrong width", name(module));
            }
            // mtmd loads this bias as optional but always uses it.
            if self.kind == "qwen3vl_merger" {
                self.shape(&name("attn_qkv.bias"))?;
            }
            let mlp = match self.kind {
                "idefics3" => mlp_modules(self.header, index, self.width),
                _ => MLP_MODULES,
            };
            let output = self.linear(&mlp.map(name), self.width)?;
            ensure!(output == self.width, "{} has the wrong width", name(mlp[1]));
            self.norm(&name("ln1"), self.width)?;
            self.norm(&name("ln2"), self.width)?;
        }
        self.norm("v.post_ln", self.width)
    }

    fn check_projection(&self) -> Result<u64> {
        if self.header.tensors.iter().any(|tensor| tensor.name.starts_with("v.deepstack.")) {
            bail!("this is Qwen3-VL's projector, not Qwen3.5's: take both files from the same model");
        }
        let merged = self.width * self.merge * self.merge;
        self.norm("mm.input_norm", merged)?;
        match self.kind {
            "idefics3" => self.linear(&["mm.model.fc"], merged),
            "lfm2" => self.linear(&["mm.1", "mm.2"], merged),
            _ => self.linear(&["mm.0", "mm.2"], merged),
        }
    }
}
