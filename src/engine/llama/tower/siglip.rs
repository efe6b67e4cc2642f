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
        llama::{
            ggml::{Device, Graph, Staging},
            threads::Threads,
        },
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
    /// Holds a batch's pixels, and then its features.
    staging: Staging,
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
    pub fn load(
        path: &Path,
        projector: ProjectorKind,
        may_quantise: bool,
        threads: Rc<Threads>,
    ) -> Result<Self, ModelError> {
        let file = GgufFile::open(path)?;
        let load = || {
            let network = Network::load(&file, projector, may_quantise, Device::open(threads)?)?;
            // A device that lacks an operation should fail now, and not at the first picture.
            network.graph(GraphShape { views: 1, tokens: 1, padded: false })?;
            anyhow::Ok(Self {
                graphs: LruCache::unbounded(),
                staging: Staging::new(network.device(), 0)?,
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
        let (mut cached, width) = (self.take_graph(shape)?, self.network.output_width);
        let room = group.len() * tokens * self.patches.token_pixels().max(width);
        if self.staging.values().len() < room {
            self.staging = Staging::new(self.network.device(), room.next_power_of_two())?;
        }
        self.fill(&mut cached, shape, group);
        let finished = cached.graph.run(cancel)?;
        let features = finished.then(|| {
            let result = &mut self.staging.values()[..group.len() * tokens * width];
            cached.graph.read(result);
            let own = |(item, rows): (&BatchItem<'_>, &[f32])| Features {
                grid: item.grid,
                rows: rows[..item.tokens() * width].to_vec(),
            };
            group.par_iter().zip(result.par_chunks(tokens * width)).map(own).collect()
        });
        self.graphs.put(shape, cached);
        Ok(features)
    }

    fn take_graph(&mut self, shape: GraphShape) -> Result<CachedGraph, EngineError> {
        if let Some(cached) = self.graphs.pop(&shape) {
            return Ok(cached);
        }
        let budget = if self.network.device().is_cpu() { 0 } else { GPU_GRAPH_CACHE_BYTES };
        while self.graphs.iter().map(|(_, cached)| cached.graph.bytes()).sum::<usize>() > budget {
            self.graphs.pop_lru();
        }
        Ok(CachedGraph { graph: self.network.graph(shape)?, grids: vec![None; shape.views] })
    }

    fn fill(&mut self, cached: &mut CachedGraph, shape: GraphShape, group: &[BatchItem<'_>]) {
        let (patches, per_token) = (&self.patches, self.network.merge.pow(2));
        let length = shape.tokens * patches.token_pixels();
        let pixels = &mut self.staging.values()[..shape.views * length];
        let inputs: Vec<_> = (group, &mut cached.grids, pixels.par_chunks_mut(length))
            .into_par_iter()
            .map(|(item, grid, pixels)| {
                patches.pixels(item.view, item.grid, pixels);
                let is_new = grid.replace(item.grid) != Some(item.grid);
                (
                    is_new.then(|| patches.positions(item.grid, shape.tokens)),
                    (is_new && shape.padded)
                        .then(|| mask(item.tokens() * per_token, shape.tokens * per_token)),
                )
            })
            .collect();
        cached.graph.write(PIXELS, 0, pixels);
        for (slot, (positions, mask)) in inputs.into_iter().enumerate() {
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
