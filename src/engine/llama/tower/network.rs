//! SigLIP and its projector, as LFM2-VL and SmolVLM have them: their weights and their graph.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::{
    engine::{
        EngineError,
        llama::ggml::{Builder, Device, Graph, Layout, Tensor, Weights},
    },
    model::{
        gguf::{self, Contents, Kind},
        perceptron_modules,
    },
};

/// The inputs: a row for each patch, and for each view a square that hides its padding.
pub const PIXELS: &str = "pixels";
pub const POSITIONS: &str = "positions";
pub const MASK: &str = "mask";
pub const POSITION_TABLE: &str = "v.position_embd.weight";

/// More than a layer needs, and more than all that lies outside the layers.
const OPERATIONS_PER_LAYER: usize = 64;
/// PyTorch's default, which the projector's norm keeps.
const PROJECTOR_EPSILON: f32 = 1e-5;

pub struct Network {
    weights: Rc<Weights>,
    /// For each layer, the two modules of its perceptron in order.
    layers: Vec<[&'static str; 2]>,
    heads: usize,
    epsilon: f32,
    projector: Projector,
    pub width: usize,
    /// Pixels along one side of a patch.
    pub patch: usize,
    /// Patches along one side of a soft token.
    pub merge: usize,
    pub output_width: usize,
}

#[derive(Clone, Copy)]
pub enum Projector {
    Linear,
    Perceptron,
}

/// What a graph takes in one run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub views: usize,
    /// Soft tokens that each view has room for.
    pub tokens: usize,
    pub padded: bool,
}

impl Network {
    /// `model::facts` has checked the tensors' shapes.
    pub fn load(file: &Contents, projector: Projector, device: Device) -> Result<Self> {
        let header = &file.header;
        let number = |key| header.get::<u32>(&format!("clip.vision.{key}")).map(|number| number as usize);
        let outputs = |module: &str| {
            let matrix = header.tensor(&format!("{module}.weight"));
            matrix.map(|matrix| matrix.shape[0] as usize).with_context(|| format!("it lacks {module}"))
        };
        ensure!(header.optional("clip.use_gelu")? == Some(true), "only a tower with GELU is supported");
        let width = number("embedding_length")?;
        let perceptron = |layer| perceptron_modules(header, layer as u64, width as u64);
        Ok(Self {
            layers: (0..number("block_count")?).map(perceptron).collect(),
            heads: number("attention.head_count")?,
            epsilon: header.get("clip.vision.attention.layer_norm_epsilon")?,
            projector,
            width,
            patch: number("patch_size")?,
            merge: number("projector.scale_factor")?,
            output_width: outputs(match projector {
                Projector::Linear => "mm.model.fc",
                Projector::Perceptron => "mm.2",
            })?,
            weights: Rc::new(upload(file, device)?),
        })
    }

    pub fn is_on_cpu(&self) -> bool {
        self.weights.device().is_cpu()
    }

    pub fn graph(&self, shape: Shape) -> Result<Graph, EngineError> {
        let operations = (self.layers.len() + 1) * OPERATIONS_PER_LAYER;
        Graph::new(self.weights.clone(), operations, |graph| self.project(graph, self.see(graph, shape)))
    }

    fn see<'a>(&self, graph: &Builder<'a>, shape: Shape) -> Tensor<'a> {
        let length = shape.tokens * self.merge.pow(2);
        let input = |name, width| graph.input(name, Kind::F32, [width, length * shape.views, 1, 1]);
        let mask = shape.padded.then(|| graph.input(MASK, Kind::F16, [length, length, 1, shape.views]));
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
        // The patches of one soft token are neighbours in the input, so merging moves nothing.
        let merged = patches.in_rows_of(self.width * self.merge.pow(2));
        if let Projector::Linear = self.projector {
            return linear(graph, merged, "mm.model.fc");
        }
        let hidden = linear(graph, norm(graph, merged, "mm.input_norm", PROJECTOR_EPSILON), "mm.1");
        linear(graph, hidden.gelu_erf(), "mm.2")
    }
}

fn linear<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str) -> Tensor<'a> {
    let matrix = graph.weight(&format!("{module}.weight")).expect("the file's tensors were checked");
    biased(graph, input.through(matrix), module)
}

/// A norm without weights is absent.
fn norm<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str, epsilon: f32) -> Tensor<'a> {
    let scale = graph.weight(&format!("{module}.weight"));
    scale.map_or(input, |scale| biased(graph, input.normalised(epsilon).scaled_by(scale), module))
}

fn biased<'a>(graph: &Builder<'a>, input: Tensor<'a>, module: &str) -> Tensor<'a> {
    graph.weight(&format!("{module}.bias")).map_or(input, |bias| input.plus(bias))
}

fn upload(file: &Contents, device: Device) -> Result<Weights> {
    let stacks = stacks(&file.header)?;
    // The published weights were trained in BF16, so they lose nothing on the way back to it. A
    // fine-tune in a wider type is rounded to the same precision.
    let in_bf16 = device.prefers_bf16();
    let held = |kind| if in_bf16 && kind == Kind::F16 { Kind::BF16 } else { kind };
    let layouts: Vec<_> =
        stacks.iter().map(|(name, parts)| layout(name, held(parts[0].kind), parts)).collect();
    let mut weights = Weights::allocate(Rc::new(device), &layouts)?;
    for (name, parts) in stacks {
        let kind = parts[0].kind;
        let bytes = parts.into_iter().map(|part| file.bytes(part)).collect::<Result<Vec<_>, _>>()?.concat();
        weights.write(
            &name,
            &if held(kind) == kind { bytes } else { held(kind).encode(&gguf::widen(kind, &bytes)) },
        );
    }
    Ok(weights)
}

/// The file's tensors, with each layer's query, key and value stacked into one product.
fn stacks(header: &gguf::Header) -> Result<Vec<(String, Vec<&gguf::Tensor>)>> {
    const STACKED: [&str; 3] = [".attn_q.", ".attn_k.", ".attn_v."];
    let mut stacks = Vec::new();
    for tensor in header.tensors.iter().filter(|tensor| tensor.name != POSITION_TABLE) {
        let name = &tensor.name;
        let Some(module) = STACKED.into_iter().find(|module| name.contains(module)) else {
            ensure!(!name.contains(".attn_qkv."), "it has a tensor {name} that does not belong");
            stacks.push((name.clone(), vec![tensor]));
            continue;
        };
        let alike = |other: &&gguf::Tensor| (other.kind, &other.shape) == (tensor.kind, &tensor.shape);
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

fn layout(name: &str, kind: Kind, parts: &[&gguf::Tensor]) -> Layout {
    let (first, inner) = (parts.len() * parts[0].shape[0] as usize, &parts[0].shape[1..]);
    let (rows, columns) =
        if inner.is_empty() { (1, first) } else { (first, inner.iter().product::<u64>() as usize) };
    Layout { name: name.to_owned(), kind, rows, columns }
}
