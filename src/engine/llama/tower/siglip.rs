//! Runs SigLIP on batches of views, and caches the graph for each shape of batch.

use std::{cmp::Reverse, path::Path, rc::Rc};

use half::f16;
use lru::LruCache;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::{
    network::{GraphShape, MASK, Network, PIXELS, POSITIONS, ProjectorKind},
    patches::{Grid, Patches},
};
use crate::{
    engine::{
        Encoded, EngineError, Features,
        llama::ggml::{Device, Graph, ThreadPool},
    },
    model::{ModelError, gguf::GgufFile},
    picture::Picture,
};

/// The most patches in a batch, which bounds its memory at about 200 MB. A larger view runs alone.
const BATCH_PATCHES: usize = 8192;
/// Padded views are a multiple of this many tokens, so that fewer graphs serve them.
const PADDING_STEP: usize = 8;
/// The graph cache's budget. A GPU replays a known graph in one launch, not hundreds. A CPU gains nothing.
const GPU_GRAPH_CACHE_BYTES: usize = 512 << 20;

pub struct Siglip {
    graphs: LruCache<GraphShape, CachedGraph>,
    network: Network,
    patches: Patches,
}

struct CachedGraph {
    graph: Graph,
    /// For each view, the grid whose positions and mask the graph holds.
    grids: Vec<Option<Grid>>,
}

struct BatchItem<'a> {
    index: usize,
    view: &'a Picture,
    grid: Grid,
}

impl BatchItem<'_> {
    fn tokens(&self) -> usize {
        self.grid.0 as usize * self.grid.1 as usize
    }
}

impl Siglip {
    pub fn load(path: &Path, projector: ProjectorKind, threads: Rc<ThreadPool>) -> Result<Self, ModelError> {
        let file = GgufFile::open(path)?;
        let load = || {
            let network = Network::load(&file, projector, Device::open(threads)?)?;
            // A device that lacks an operation should fail now, and not at the first picture.
            network.graph(GraphShape { views: 1, tokens: 1, padded: false })?;
            anyhow::Ok(Self {
                graphs: LruCache::unbounded(),
                patches: Patches::load(&file, &network)?,
                network,
            })
        };
        load().map_err(|error| ModelError::Unusable(format!("cannot load {}: {error:#}", path.display())))
    }

    pub fn encode(&mut self, views: &[Picture], cancel: &CancellationToken) -> Encoded {
        let item = |(index, view)| {
            let refused = || EngineError(format!("the tower cannot take a {view:?}"));
            Ok(BatchItem { index, view, grid: self.patches.grid(view).ok_or_else(refused)? })
        };
        let mut items: Vec<_> = views.iter().enumerate().map(item).collect::<Result<_, EngineError>>()?;
        items.sort_by_key(|item| Reverse((item.tokens(), item.grid)));

        let (mut rest, mut encoded) = (&items[..], Vec::new());
        while let Some(longest) = rest.first().map(BatchItem::tokens) {
            // Only views with two thirds of the longest one's tokens join it, which bounds the padding.
            let alike = rest.partition_point(|item| 3 * item.tokens() >= 2 * longest);
            let room = BATCH_PATCHES / (longest * self.network.merge.pow(2));
            let group;
            (group, rest) = rest.split_at(alike.min(room).max(1));
            let Some(features) = self.run(group, cancel)? else { return Ok(None) };
            encoded.extend(group.iter().map(|item| item.index).zip(features));
        }
        encoded.sort_by_key(|&(index, _)| index);
        Ok(Some(encoded.into_iter().map(|(_, features)| features).collect()))
    }

    /// Encodes one batch, whose first view must be its longest.
    fn run(&mut self, group: &[BatchItem<'_>], cancel: &CancellationToken) -> Encoded {
        let longest = group[0].tokens();
        let padded = group.iter().any(|item| item.tokens() < longest);
        let tokens = if padded { longest.next_multiple_of(PADDING_STEP) } else { longest };
        let shape = GraphShape { views: group.len(), tokens, padded };
        let mut cached = self.take_graph(shape)?;
        self.fill(&mut cached, shape, group);
        let width = self.network.output_width;
        let read = |graph: &Graph, (slot, item): (usize, &BatchItem<'_>)| Features {
            grid: item.grid,
            rows: graph.read(slot * tokens * width, item.tokens() * width),
        };
        let finished = cached.graph.run(cancel)?;
        let features = finished.then(|| group.iter().enumerate().map(|it| read(&cached.graph, it)).collect());
        self.graphs.put(shape, cached);
        Ok(features)
    }

    fn take_graph(&mut self, shape: GraphShape) -> Result<CachedGraph, EngineError> {
        if let Some(cached) = self.graphs.pop(&shape) {
            return Ok(cached);
        }
        let budget = if self.network.is_on_cpu() { 0 } else { GPU_GRAPH_CACHE_BYTES };
        while self.graphs.iter().map(|(_, cached)| cached.graph.bytes()).sum::<usize>() > budget {
            self.graphs.pop_lru();
        }
        Ok(CachedGraph { graph: self.network.graph(shape)?, grids: vec![None; shape.views] })
    }

    fn fill(&self, cached: &mut CachedGraph, shape: GraphShape, group: &[BatchItem<'_>]) {
        let (patches, per_token) = (&self.patches, self.network.merge.pow(2));
        let inputs: Vec<_> = (group, &mut cached.grids)
            .into_par_iter()
            .map(|(item, grid)| {
                let is_new = grid.replace(item.grid) != Some(item.grid);
                (
                    patches.pixels(item.view, item.grid, shape.tokens),
                    is_new.then(|| patches.positions(item.grid, shape.tokens)),
                    (is_new && shape.padded)
                        .then(|| mask(item.tokens() * per_token, shape.tokens * per_token)),
                )
            })
            .collect();
        for (slot, (pixels, positions, mask)) in inputs.into_iter().enumerate() {
            cached.graph.write(PIXELS, slot * pixels.len(), &pixels);
            positions.inspect(|positions| cached.graph.write(POSITIONS, slot * positions.len(), positions));
            mask.inspect(|mask| cached.graph.write(MASK, slot * mask.len(), mask));
        }
    }
}

/// Builds the attention mask that lets each of `length` patches attend only to the first `real`.
fn mask(real: usize, length: usize) -> Vec<f16> {
    let mut row = vec![f16::ZERO; real];
    row.resize(length, f16::NEG_INFINITY);
    row.repeat(length)
}
