//! The vision tower and projector. SigLIP runs on our own ggml graph, because mtmd (llama.cpp's multimodal
//! library) encodes one view at a time and rebuilds its graph for each.

mod mtmd;
mod network;
mod patches;
mod siglip;

use std::{path::Path, rc::Rc, sync::Arc};

use tokio_util::sync::CancellationToken;

use self::{mtmd::Mtmd, network::ProjectorKind, siglip::Siglip};
use super::{model::Model, threads::Threads};
use crate::{
    engine::Encoded,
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
            ImageFacts::Idefics3 { .. } => ProjectorKind::Linear,
            ImageFacts::Lfm2(_) => ProjectorKind::Mlp,
            ImageFacts::Qwen { token_side } => {
                return Mtmd::load(path, model, *token_side, threads.ggml.count()).map(Self::Qwen);
            }
        };
        Ok(Self::Siglip(Box::new(Siglip::load(path, projector, model.is_quantised(), threads)?)))
    }

    /// Whether the decoder uses M-RoPE, which gives each image token its row and column.
    pub fn has_spatial_positions(&self) -> bool {
        matches!(self, Self::Qwen(_))
    }

    pub fn encode(&mut self, views: &[Picture], cancel: &CancellationToken) -> Encoded {
        match self {
            Self::Siglip(tower) => tower.encode(views, cancel),
            Self::Qwen(tower) => views.iter().map(|view| tower.encode(view, cancel)).collect(),
        }
    }
}
