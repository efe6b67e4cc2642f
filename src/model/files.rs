//! Resolves a model's name to files that an engine can load.

mod pick;
#[cfg(test)]
pub(super) mod tests;

use std::path::{Path, PathBuf};

use safetensors::Dtype;

use self::pick::Picked;
use super::{
    Checkpoint, EngineKind, Facts, LoadProgress, ModelChoice, ModelError,
    checkpoint::Family,
    disk::{fingerprint, list},
    hub::{self, Hub},
    import::{self, Precision},
    load_context::LoadContext,
};
use crate::os::paths;

#[derive(Clone, Debug)]
pub struct ModelFiles {
    pub facts: Facts,
    pub weights: Weights,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "made once for each load of a model")]
pub enum Weights {
    /// The files that llama.cpp loads.
    Gguf { decoder: PathBuf, projector: PathBuf },
    /// The files that MLX loads. `vocabulary` is a GGUF file without tensors, for llama.cpp's tokenizer.
    #[cfg_attr(not(feature = "mlx"), expect(dead_code, reason = "only the MLX engine reads them"))]
    Safetensors { checkpoint: Checkpoint, vocabulary: PathBuf, in_f32: bool },
}

impl Weights {
    pub fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Gguf { decoder, projector } => vec![decoder.clone(), projector.clone()],
            Self::Safetensors { checkpoint, .. } => checkpoint.shards.clone(),
        }
    }
}

/// Downloads and imports whatever is not yet on disk. It blocks, so call it outside any async runtime. It
/// returns an error soon after `cancelled` becomes true.
pub fn resolve(
    choice: &ModelChoice,
    progress: &(dyn Fn(LoadProgress) + Sync),
    cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<ModelFiles, ModelError> {
    let cache = paths::cache_dir().map_err(|error| ModelError::Unavailable(error.to_string()))?;
    resolve_with(choice, &Hub::from_env(), &LoadContext { cache, progress, cancelled })
}

/// Downloads these files of a repository, unless they are cached, and returns their folder. It blocks.
pub fn download(
    name: &str,
    files: &[&str],
    cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<PathBuf, ModelError> {
    let cache = paths::cache_dir().map_err(|error| ModelError::Unavailable(error.to_string()))?;
    let select = |listed: &[String]| {
        let find = |file: &&str| listed.iter().find(|it| it == file).cloned();
        files
            .iter()
            .map(|file| find(file).ok_or_else(|| ModelError::Unusable(format!("{name} has no {file}"))))
            .collect()
    };
    Ok(Hub::from_env().fetch(name, &select, &LoadContext { cache, progress: &|_| (), cancelled })?.0)
}

pub(super) fn resolve_with(
    choice: &ModelChoice,
    hub: &Hub,
    loading: &LoadContext,
) -> Result<ModelFiles, ModelError> {
    import::sweep(loading);
    let (folder, picked) = locate(choice, hub, loading)?;
    let shards = match picked {
        Picked::Gguf { decoder, projector } => return gguf([folder.join(decoder), folder.join(projector)]),
        Picked::Safetensors { shards } => shards,
    };
    let checkpoint = Checkpoint::open(&folder, &shards)?;
    let identity = fingerprint(&checkpoint.files())?;
    let mut facts = Facts::of_checkpoint(&checkpoint, identity)?;
    match (choice.engine, checkpoint.config.family) {
        (EngineKind::Llama, _) | (EngineKind::PreferMlx, Family::Idefics3) => {
            let precision =
                Precision::named(choice.quant.as_deref()).map_err(ModelError::unusable(&folder))?;
            gguf(import::pair(&checkpoint, identity, precision, loading)?)
        }
        (EngineKind::Mlx | EngineKind::PreferMlx, Family::Lfm2) => {
            let saved_as = checkpoint.tensors.get(Checkpoint::TYPICAL_TENSOR).map(|tensor| tensor.dtype);
            let in_f32 = choice.quant.as_ref().is_some_and(|quant| quant.eq_ignore_ascii_case("F32"))
                || saved_as == Some(Dtype::F32);
            if in_f32 {
                facts.attention_bytes_per_token *= 2;
            }
            let vocabulary = import::vocabulary(&checkpoint, identity, loading)?;
            Ok(ModelFiles { facts, weights: Weights::Safetensors { checkpoint, vocabulary, in_f32 } })
        }
        (EngineKind::Mlx, Family::Idefics3) => {
            Err(ModelError::unusable(&folder)("the MLX engine runs LFM2-VL only: use `--engine llama`"))
        }
    }
}

fn gguf(pair: [PathBuf; 2]) -> Result<ModelFiles, ModelError> {
    let facts = Facts::of_gguf(&pair[0], &pair[1], fingerprint(&pair)?)?;
    let [decoder, projector] = pair;
    Ok(ModelFiles { facts, weights: Weights::Gguf { decoder, projector } })
}

fn locate(choice: &ModelChoice, hub: &Hub, loading: &LoadContext) -> Result<(PathBuf, Picked), ModelError> {
    let typed = Path::new(&choice.name);
    let path = paths::under_home(&choice.name).map_err(ModelError::disk(typed))?.unwrap_or(typed.to_owned());
    if path.is_dir() {
        let picked = pick::from_listing(&list(&path)?, choice).map_err(ModelError::unusable(&path))?;
        Ok((path, picked))
    } else if path.is_file() {
        let path = std::path::absolute(&path).map_err(ModelError::disk(&path))?;
        let (folder, name) = (path.parent().unwrap_or(&path), path.file_name().unwrap_or_default());
        let picked = pick::for_decoder(&name.to_string_lossy(), &list(folder)?, choice);
        Ok((folder.to_owned(), picked.map_err(ModelError::unusable(&path))?))
    } else if hub::is_name(&choice.name) {
        let fetched = fetch(choice, hub, loading);
        match (&fetched, gguf_instead(choice)) {
            (Err(ModelError::Refused(_)), Some(gguf)) => fetch(&gguf, hub, loading),
            // The hub is unreachable, but an earlier run may have downloaded the GGUF fallback.
            (Err(ModelError::Unavailable(_)), Some(gguf)) => {
                fetch(&gguf, &Hub { offline: true, ..hub.clone() }, loading).or(fetched)
            }
            _ => fetched,
        }
    } else {
        Err(ModelError::unusable(&path)(
            "there is no such folder or file, and a hub name looks like OWNER/MODEL",
        ))
    }
}

fn fetch(choice: &ModelChoice, hub: &Hub, loading: &LoadContext) -> Result<(PathBuf, Picked), ModelError> {
    let repository = repository(choice);
    let pick = |names: &[String]| {
        pick::from_listing(names, choice).map_err(ModelError::unusable(Path::new(&repository)))
    };
    let (folder, names) = hub.fetch(&repository, &|names| Ok(pick(names)?.files(names)), loading)?;
    Ok((folder, pick(&names)?))
}

/// Returns the GGUF version to fall back on if the user named no engine. The MLX repository's name is only a
/// guess, since Liquid AI does not publish one for every model.
fn gguf_instead(choice: &ModelChoice) -> Option<ModelChoice> {
    let quant = choice.quant.as_deref()?.to_ascii_lowercase();
    let quant =
        quant.strip_suffix("bit").map_or(quant.clone(), |bits| format!("q{bits}_0")).to_ascii_uppercase();
    (choice.engine == EngineKind::PreferMlx && repository(choice) != choice.name).then(|| ModelChoice {
        name: choice.name.clone(),
        quant: Some(quant),
        engine: EngineKind::Llama,
    })
}

/// Names the repository to download. Liquid AI publishes each format of a model in a separate one.
fn repository(choice: &ModelChoice) -> String {
    let name = choice.name.to_ascii_uppercase();
    let original = name.starts_with("LIQUIDAI/") && !name.contains("-GGUF") && !name.contains("-MLX");
    match (choice.engine, &choice.quant) {
        (EngineKind::Llama, _) if original => format!("{}-GGUF", choice.name),
        (_, Some(quant)) if original => format!("{}-MLX-{}", choice.name, mlx_suffix(quant)),
        _ => choice.name.clone(),
    }
}

/// Maps a GGUF type to the nearest suffix of an MLX repository (`4bit`, `8bit` or `bf16`), so that one config
/// serves both engines.
fn mlx_suffix(quant: &str) -> String {
    let quant = quant.to_ascii_lowercase();
    match quant.as_bytes() {
        [b'q', bits @ b'2'..=b'8', ..] => format!("{}bit", char::from(*bits)),
        b"f16" | b"f32" => "bf16".to_owned(),
        _ => quant.replace(|c: char| !c.is_ascii_alphanumeric(), ""),
    }
}
