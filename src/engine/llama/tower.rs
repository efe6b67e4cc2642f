//! The vision tower and projector. SigLIP's is our own graph, because mtmd takes its views one at
//! a time and describes the graph anew for each.

mod mtmd;
mod network;
mod patches;
mod siglip;

use std::{path::Path, rc::Rc, sync::Arc};

use tokio_util::sync::CancellationToken;

use self::{mtmd::Mtmd, network::Projector, siglip::Siglip};
use super::{ggml::Threads, model::Model};
use crate::{
    engine::{EngineError, Features},
    model::{ImageFacts, ModelError},
    picture::Picture,
};

pub enum Tower {
    Siglip(Box<Siglip>),
    Qwen(Mtmd),
}

impl Tower {
    pub fn load(
        path: &Path,
        model: Arc<Model>,
        images: &ImageFacts,
        threads: Rc<Threads>,
    ) -> Result<Self, ModelError> {
        let projector = match images {
            ImageFacts::Idefics3 { .. } => Projector::Linear,
            ImageFacts::Lfm2(_) => Projector::Perceptron,
            ImageFacts::Qwen { token_side } => {
                return Mtmd::load(path, model, *token_side, threads.count()).map(Self::Qwen);
            }
        };
        Ok(Self::Siglip(Box::new(Siglip::load(path, projector, threads)?)))
    }

    /// Whether the decoder gives each soft token its row and column.
    pub fn has_spatial_positions(&self) -> bool {
        matches!(self, Self::Qwen(_))
    }

    pub fn encode(
        &mut self,
        views: &[Picture],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>, EngineError> {
        match self {
            Self::Siglip(tower) => tower.encode(views, cancel),
            Self::Qwen(tower) => views.iter().map(|view| tower.encode(view, cancel)).collect(),
        }
    }
}
