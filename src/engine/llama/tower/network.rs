//! SigLIP and its projector, as LFM2-VL and SmolVLM have them: their weights and their graph.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::{
    engine::{
        EngineError,
        llama::{
            cpu,
            ggml::{Builder, Device, DeviceWeights, Graph, MatrixSpec, Tensor},
        },
    },
    model::{
        gguf::{self, GgmlType, GgufFile},
        mlp_modules,
    },
};

/// The graph's inputs. Pixels and positions have a row for each patch, and the mask hides a view's padding.
pub const PIXELS: &str = "pixels";
pub const POSITIONS: &str = "positions";
pub const MASK: &str = "mask";
pub const POSITION_TABLE: &str = "v.position_embd.weight";

/// An upper bound on the nodes in one layer, and on all the nodes outside the layers.
const OPERATIONS_PER_LAYER: usize = 64;
/// The epsilon of the projector's LayerNorm, which is PyTorch's default.
const PROJECTOR_EPSILON: f32 = 1e-5;

pub struct Network {
    weights: Rc<DeviceWeights>,
    /// For each layer, the names of its two MLP modules in the order that they run.
    layers: Vec<[&'static str; 2]>,
    heads: usize,
    epsilon: f32,
    projector: ProjectorKind,
    pub width: usize,
    /// The side of a patch, in pixels.
    pub patch: usize,
    /// The side of the square of patches that become one image token.
    pub merge: usize,
    pub output_width: usize,
}

#[derive(Clone, Copy)]
pub enum ProjectorKind {
    Linear,
    Mlp,
}

/// The size of a graph's input. Each size needs its own graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GraphShape {
    pub views: usize,
    /// The number of image tokens that each view has room for.
    pub tokens: usize,
    pub padded: bool,
}

impl Network {
    /// Loads the weights onto the device. `model::facts` has already checked their shapes.
    pub fn load(
        file: &GgufFile,
        projector: ProjectorKind,
        may_quantise: bool,
        device: Device,
    ) -> Result<Self> {
        let header = &file.header;
        let number = |key| header.get::<u32>(&format!("clip.vision.{key}")).map(|number| number as usize);
        let outputs = |module: &str| {
            let matrix = header.tensor(&format!("{module}.weight"));
            matrix.map(|matrix| matrix.shape[0] as usize).with_context(|| format!("it lacks {module}"))
        };
        ensure!(header.optional("clip.use_gelu")? == Some(true), "only a tower with GELU is supported");
        let width = number("embedding_length")?;
        let mlp = |layer| mlp_modules(header, layer as u64, width as u64);
        Ok(Self {
            layers: (0..number("block_count")?).map(mlp).collect(),
            heads: number("attention.head_count")?,
            epsilon: header.get("clip.vision.attention.layer_norm_epsilon")?,
            projector,
            width,
            patch: number("patch_size")?,
            merge: number("projector.scale_factor")?,
            output_width: outputs(match projector {
                ProjectorKind::Linear => "mm.model.fc",
                ProjectorKind::Mlp => "mm.2",
            })?,
            weights: Rc::new(upload(file, may_quantise, device)?),
        })
    }

    pub fn device(&self) -> &Device {
        self.weights.device()
    }

    pub fn graph(&self, shape: GraphShape) -> Result<Graph, EngineError> {
        let operations = (self.layers.len() + 1) * OPERATIONS_PER_LAYER;
        Graph::new(self.weights.clone(), operations, |graph| {
            self.project(graph, self.encode_patches(graph, shape))
        })
    }

    fn encode_patches<'a>(&self, graph: &Builder<'a>, shape: GraphShape) -> Tensor<'a> {
        let length = shape.tokens * self.merge.pow(2);
        let input = |name, width| graph.input(name, GgmlType::F32, [width, length * shape.views, 1, 1]);
        let mask = shape.padded.then(|| graph.input(MASK, GgmlType::F16, [length, length, 1, shape.views]));
        let patches = linear(graph, input(PIXELS, 3 * self.patch.pow(2)), "v.patch_embd");
        let mut state = patches.plus(input(POSITIONS, self.width));
        for (layer, [up, down]) in self.layers.iter().enumerate() {
            let name = |module: &str| format!("v.blk.{layer}.{module}");
            let parts = linear(graph, norm(graph, state, &name("ln1"), self.epsilon), &name("attn_qkv"));
            let attended = parts.self_attention(self.heads, length, mask, graph.device());
            state = linear(graph, attended, &name("attn_out")).plus(state);
            let wide = linear(graph, norm(graph, state, &name("ln2"), self.epsilon), &name(up));
            state = linear(graph, wide.gelu_tanh(), &name(down)).plus(state);
        }
        norm(graph, state, "v.post_ln", self.epsilon)
    }

    fn project<'a>(&self, graph: &Builder<'a>, patches: Tensor<'a>) -> Tensor<'a> {
        // The patches of one image token are adjacent in the input, so merging them is only a reshape.
        let merged = patches.reshape_rows(self.width * self.merge.pow(2));
        if let ProjectorKind::Linear = self.projector {
            return linear(graph, merged, "mm.model.fc");
        }
        let hidden = linear(graph, norm(graph, merged, "mm.input_norm", PROJECTOR_EPSILON), "mm.1");
        linear(graph, hidden.gelu_erf(), "mm.2")
    }
}

fn linear<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str) -> Tensor<'a> {
    let matrix = graph.weight(&format!("{module}.weight")).expect("the file's tensors were checked");
    biased(graph, input.matmul(matrix), module)
}

/// Applies a LayerNorm, or nothing if the file has no weights for it.
fn norm<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str, epsilon: f32) -> Tensor<'a> {
    let scale = graph.weight(&format!("{module}.weight"));
    scale.map_or(input, |scale| biased(graph, input.normalised(epsilon).scaled_by(scale), module))
}

fn biased<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str) -> Tensor<'a> {
    graph.weight(&format!("{module}.bias")).map_or(input, |bias| input.plus(bias))
}

fn upload(file: &GgufFile, may_quantise: bool, device: Device) -> Result<DeviceWeights> {
    let stacks = stacks(&file.header)?;
    // The published weights were trained in BF16, so converting them back to it loses nothing. A fine-tune in
    // a wider type is rounded to the same precision.
    let in_bf16 = device.prefers_bf16();
    // The layers are nearly all of the work. The first and last matrices keep their precision.
    let in_int8 = may_quantise && device.executor().is_some() && cpu::has_int8_kernel();
    let held = |first: &gguf::TensorInfo| match first.kind {
        GgmlType::F16
            if in_int8
                && first.name.starts_with("v.blk.")
                && GgmlType::Q8_0.bytes(&first.shape).is_some() =>
        {
            GgmlType::Q8_0
        }
        GgmlType::F16 if in_bf16 => GgmlType::BF16,
        other => other,
    };
    let layouts: Vec<_> = stacks.iter().map(|(name, parts)| layout(name, held(parts[0]), parts)).collect();
    let mut weights = DeviceWeights::allocate(Rc::new(device), &layouts)?;
    for (name, parts) in stacks {
        let (kind, held) = (parts[0].kind, held(parts[0]));
        let bytes = parts.into_iter().map(|part| file.bytes(part)).collect::<Result<Vec<_>, _>>()?.concat();
        weights.write(&name, &if held == kind { bytes } else { held.encode(&gguf::to_f32(kind, &bytes)) });
    }
    Ok(weights)
}

/// Groups the file's tensors for upload, fusing each layer's query, key and value into one matrix.
fn stacks(header: &gguf::Header) -> Result<Vec<(String, Vec<&gguf::TensorInfo>)>> {
    const STACKED: [&str; 3] = [".attn_q.", ".attn_k.", ".attn_v."];
    let mut stacks = Vec::new();
    for tensor in header.tensors.iter().filter(|tensor| tensor.name != POSITION_TABLE) {
        let name = &tensor.name;
        let Some(module) = STACKED.into_iter().find(|module| name.contains(module)) else {
            ensure!(!name.contains(".attn_qkv."), "it has a tensor {name} that does not belong");
            stacks.push((name.clone(), vec![tensor]));
            continue;
        };
        let alike = |other: &&gguf::TensorInfo| (other.kind, &other.shape) == (tensor.kind, &tensor.shape);
        let parts = STACKED.iter().map(|other| header.tensor(&name.replace(module, other)).filter(alike));
        let parts = parts.collect::<Option<_>>();
        let parts =
            parts.with_context(|| format!("the query, key and value beside {name} differ in type"))?;
        if module == STACKED[0] {
            stacks.push((name.replace(module, ".attn_qkv."), parts));
        }
    }
    Ok(stacks)
}

fn layout(name: &str, kind: GgmlType, parts: &[&gguf::TensorInfo]) -> MatrixSpec {
    let (first, inner) = (parts.len() * parts[0].shape[0] as usize, &parts[0].shape[1..]);
    let (rows, columns) =
        if inner.is_empty() { (1, first) } else { (first, inner.iter().product::<u64>() as usize) };
    MatrixSpec { name: name.to_owned(), kind, rows, columns }
}
