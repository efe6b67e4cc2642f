//! Runs SigLIP on several views at once, on graphs that it keeps.

use std::{cmp::Reverse, path::Path, rc::Rc};

use half::f16;
use lru::LruCache;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::{
    network::{MASK, Network, PIXELS, POSITIONS, Projector, Shape},
    patches::{Grid, Patches},
};
use crate::{
    engine::{
        EngineError, Features,
        llama::ggml::{Device, Graph, Threads},
    },
    model::{ModelError, gguf::Contents},
    picture::Picture,
};

/// Bounds the memory of a run, at about 200 MB. A larger view runs alone.
const RUN_PATCHES: usize = 8192;
/// Padded views are a multiple of this many tokens, so that fewer graphs serve them.
const PADDING_STEP: usize = 8;
/// A GPU replays a graph that it has seen with one launch instead of hundreds. A CPU gains nothing.
const KEPT_ON_GPU_BYTES: usize = 512 << 20;

pub struct Siglip {
    runs: LruCache<Shape, Run>,
    network: Network,
    patches: Patches,
}

struct Run {
    graph: Graph,
    /// For each view, the grid whose positions and mask the graph holds.
    grids: Vec<Option<Grid>>,
}

struct Member<'a> {
    index: usize,
    view: &'a Picture,
    grid: Grid,
}

impl Member<'_> {
    fn tokens(&self) -> usize {
        self.grid.0 as usize * self.grid.1 as usize
    }
}

impl Siglip {
    pub fn load(path: &Path, projector: Projector, threads: Rc<Threads>) -> Result<Self, ModelError> {
        let file = Contents::open(path)?;
        let load = || {
            let network = Network::load(&file, projector, Device::open(threads)?)?;
            // A device that lacks an operation should fail now, and not at the first picture.
            network.graph(Shape { views: 1, tokens: 1, padded: false })?;
            anyhow::Ok(Self {
                runs: LruCache::unbounded(),
                patches: Patches::load(&file, &network)?,
                network,
            })
        };
        load().map_err(|error| ModelError::Unusable(format!("cannot load {}: {error:#}", path.display())))
    }

    pub fn encode(
        &mut self,
        views: &[Picture],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>, EngineError> {
        let member = |(index, view)| {
            let refused = || EngineError(format!("the tower cannot take a {view:?}"));
            Ok(Member { index, view, grid: self.patches.grid(view).ok_or_else(refused)? })
        };
        let mut members: Vec<_> = views.iter().enumerate().map(member).collect::<Result<_, EngineError>>()?;
        members.sort_by_key(|member| Reverse((member.tokens(), member.grid)));

        let (mut rest, mut encoded) = (&members[..], Vec::new());
        while let Some(longest) = rest.first().map(Member::tokens) {
            // Padding may waste a third of a run.
            let alike = rest.partition_point(|member| 3 * member.tokens() >= 2 * longest);
            let room = RUN_PATCHES / (longest * self.network.merge.pow(2));
            let group;
            (group, rest) = rest.split_at(alike.min(room).max(1));
            let Some(features) = self.run(group, cancel)? else { return Ok(None) };
            encoded.extend(group.iter().map(|member| member.index).zip(features));
        }
        encoded.sort_by_key(|&(index, _)| index);
        Ok(Some(encoded.into_iter().map(|(_, features)| features).collect()))
    }

    /// The first of the group is its longest.
    fn run(
        &mut self,
        group: &[Member<'_>],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>, EngineError> {
        let longest = group[0].tokens();
        let padded = group.iter().any(|member| member.tokens() < longest);
        let tokens = if padded { longest.next_multiple_of(PADDING_STEP) } else { longest };
        let shape = Shape { views: group.len(), tokens, padded };
        let mut run = self.take_run(shape)?;
        self.fill(&mut run, shape, group);
        let width = self.network.output_width;
        let read = |graph: &Graph, (place, member): (usize, &Member<'_>)| Features {
            grid: member.grid,
            rows: graph.read(place * tokens * width, member.tokens() * width),
        };
        let finished = run.graph.run(cancel)?;
        let features = finished.then(|| group.iter().enumerate().map(|it| read(&run.graph, it)).collect());
        self.runs.put(shape, run);
        Ok(features)
    }

    fn take_run(&mut self, shape: Shape) -> Result<Run, EngineError> {
        if let Some(run) = self.runs.pop(&shape) {
            return Ok(run);
        }
        let budget = if self.network.is_on_cpu() { 0 } else { KEPT_ON_GPU_BYTES };
        while self.runs.iter().map(|(_, run)| run.graph.bytes()).sum::<usize>() > budget {
            self.runs.pop_lru();
        }
        Ok(Run { graph: self.network.graph(shape)?, grids: vec![None; shape.views] })
    }

    fn fill(&self, run: &mut Run, shape: Shape, group: &[Member<'_>]) {
        let (patches, per_token) = (&self.patches, self.network.merge.pow(2));
        let inputs: Vec<_> = (group, &mut run.grids)
            .into_par_iter()
            .map(|(member, grid)| {
                let is_new = grid.replace(member.grid) != Some(member.grid);
                (
                    patches.pixels(member.view, member.grid, shape.tokens),
                    is_new.then(|| patches.positions(member.grid, shape.tokens)),
                    (is_new && shape.padded)
                        .then(|| mask(member.tokens() * per_token, shape.tokens * per_token)),
                )
            })
            .collect();
        for (place, (pixels, positions, mask)) in inputs.into_iter().enumerate() {
            run.graph.write(PIXELS, place * pixels.len(), &pixels);
            positions.inspect(|positions| run.graph.write(POSITIONS, place * positions.len(), positions));
            mask.inspect(|mask| run.graph.write(MASK, place * mask.len(), mask));
        }
    }
}

/// Lets each of `length` patches attend to the first `real`.
fn mask(real: usize, length: usize) -> Vec<f16> {
    let mut row = vec![f16::ZERO; real];
    row.resize(length, f16::NEG_INFINITY);
    row.repeat(length)
}
