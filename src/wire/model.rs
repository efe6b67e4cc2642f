//! The model's state and counters as messages.

use crate::{
    infer::{Counters, Hardware, InferSettings, ModelState, Work},
    model::LoadProgress,
    ocr::OcrState,
    proto::{self, model::State},
    spec::ServedBy,
};

pub fn model(settings: InferSettings, state: ModelState) -> proto::Model {
    let model = proto::Model {
        name: settings.model_name().to_owned(),
        max_tokens: settings.max_tokens,
        no_cache: settings.no_cache,
        ..proto::Model::default()
    };
    let model = match settings.remote.url {
        Some(url) => {
            let remote = proto::Remote {
                url: url.to_string(),
                notice: url.notice(),
                in_flight: settings.remote.in_flight,
            };
            proto::Model { engine: "remote".to_owned(), remote: Some(remote), ..model }
        }
        None => proto::Model {
            quant: settings.model.quant.unwrap_or_default(),
            engine: settings.model.engine.to_string(),
            context: settings.context,
            ..model
        },
    };
    match state {
        ModelState::Remote => proto::Model { state: State::Ready.into(), ..model },
        ModelState::Unloaded => proto::Model { state: State::Unloaded.into(), ..model },
        ModelState::Loading(progress) => {
            proto::Model { state: State::Loading.into(), loading: Some(progress.into()), ..model }
        }
        ModelState::Ready {
            hardware: Hardware { engine, device, cpu_features, threads, fallback },
            files,
        } => {
            let fallback = fallback.unwrap_or_default();
            let hardware = Some(proto::Hardware { device, cpu_features, threads, fallback });
            let files = files.iter().map(|file| file.display().to_string()).collect();
            proto::Model { state: State::Ready.into(), engine: engine.to_string(), hardware, files, ..model }
        }
        ModelState::Failed(error) => {
            proto::Model { state: State::Failed.into(), error: error.to_string(), ..model }
        }
    }
}

impl From<OcrState> for proto::Ocr {
    fn from(OcrState { choice, loaded }: OcrState) -> Self {
        let ready = matches!(loaded, Some(Ok(Some(_))));
        let error = loaded.and_then(Result::err).map(|error| error.to_string()).unwrap_or_default();
        Self { name: choice.to_string(), ready, error }
    }
}

impl From<ServedBy> for proto::ServedBy {
    fn from(served_by: ServedBy) -> Self {
        match served_by {
            ServedBy::Model => Self::Model,
            ServedBy::Cache => Self::Cache,
            ServedBy::Ocr => Self::Ocr,
            ServedBy::Pixels => Self::Pixels,
        }
    }
}

/// Converts structs whose messages have the same fields. A field that only one of them has is a
/// compile error.
macro_rules! same_fields {
    ($($name:ident { $($field:ident),* $(,)? })*) => {$(
        impl From<$name> for proto::$name {
            fn from($name { $($field),* }: $name) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

same_fields! {
    LoadProgress { step, done_bytes, total_bytes }
    Work { prompt_tokens, prefilled_tokens, tiles, tiles_encoded, answer_tokens, steps }
    Counters {
        answer_hits, answer_misses, answers_shared, answer_bytes,
        tokens_prefilled, tokens_restored, prefix_bytes, attention_bytes,
        tiles_encoded, tiles_reused, feature_bytes,
        answer_tokens, steps, passes, tokens_forced, tokens_drafted, drafts_accepted, second_looks, retries,
        cancelled, queued, model_micros, over_budget,
    }
}
