//! Chooses a model's files from the names in a folder or a repository.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use crate::model::{EngineKind, ModelChoice, checkpoint::SMALL_FILES};

const DEFAULT_QUANT: &str = "Q8_0";
const GGUF_ON_MLX: &str = "the MLX engine cannot load GGUF files: use `--engine llama`";

#[derive(Debug, PartialEq, Eq)]
pub enum Picked {
    Gguf { decoder: String, projector: String },
    Safetensors { shards: Vec<String> },
}

impl Picked {
    /// Lists the files to download, with the small ones first.
    pub fn files(self, names: &[String]) -> Vec<String> {
        match self {
            Self::Gguf { decoder, projector } => vec![projector, decoder],
            Self::Safetensors { shards } => names
                .iter()
                .filter(|name| SMALL_FILES.contains(&name.as_str()))
                .cloned()
                .chain(shards)
                .collect(),
        }
    }
}

pub fn from_listing(names: &[String], choice: &ModelChoice) -> Result<Picked> {
    let (projectors, decoders): (Vec<_>, Vec<_>) = ggufs(names).partition(|file| file.is_projector);
    let shards = shards(names);
    // A GGUF decoder with no projector is unusable, so the checkpoint beside it takes priority.
    let use_gguf = shards.is_empty() || choice.engine != EngineKind::Mlx && !projectors.is_empty();
    if use_gguf && !decoders.is_empty() {
        return pair(decoder(&decoders, choice.quant.as_deref())?, &projectors, choice);
    }
    ensure!(!shards.is_empty(), "it holds neither a decoder in GGUF nor model.safetensors");
    Ok(Picked::Safetensors { shards })
}

/// Finds the projector for a decoder that the user named.
pub fn for_decoder(name: &str, names: &[String], choice: &ModelChoice) -> Result<Picked> {
    let decoder = GgufName::parse(name).context("this is no .gguf file; for safetensors, name the folder")?;
    ensure!(!decoder.is_projector, "this is the projector; name the decoder's file or the folder");
    pair(&decoder, &ggufs(names).filter(|file| file.is_projector).collect::<Vec<_>>(), choice)
}

/// Finds the weight files by name, because an MLX conversion's index can list shards that it lacks.
fn shards(names: &[String]) -> Vec<String> {
    let whole = names.iter().find(|name| *name == "model.safetensors");
    let parts = names.iter().filter(|name| name.starts_with("model-") && name.ends_with(".safetensors"));
    whole.map_or_else(|| parts.cloned().collect(), |whole| vec![whole.clone()])
}

fn decoder<'a>(decoders: &'a [GgufName<'a>], quant: Option<&str>) -> Result<&'a GgufName<'a>> {
    if let ([only], None) = (decoders, quant) {
        return Ok(only);
    }
    let quant = quant.unwrap_or(DEFAULT_QUANT);
    match decoders.iter().filter(|file| file.quant.eq_ignore_ascii_case(quant)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => bail!("it has no {quant} decoder; set `quant` to the type of one of {}", listed(decoders)),
        ref several => {
            bail!("it has several {quant} decoders; name one file of {}", listed(several.iter().copied()))
        }
    }
}

fn pair(decoder: &GgufName, projectors: &[GgufName], choice: &ModelChoice) -> Result<Picked> {
    ensure!(choice.engine != EngineKind::Mlx, GGUF_ON_MLX);
    let named_alike = projectors.iter().any(|file| file.model == decoder.model);
    let candidates: Vec<_> =
        projectors.iter().filter(|file| !named_alike || file.model == decoder.model).collect();
    let order =
        if decoder.quant == "F32" { ["F32", "F16", "BF16", "Q8_0"] } else { ["F16", "BF16", "F32", "Q8_0"] };
    let rank = |file: &&&GgufName| order.iter().position(|quant| *quant == file.quant).unwrap_or(order.len());
    let Some(best) = candidates.iter().min_by_key(rank) else {
        bail!(
            "there is no projector, so the model cannot see: put its mmproj-*.gguf beside {:?}",
            decoder.name
        );
    };
    ensure!(
        candidates.iter().all(|file| file.model == best.model),
        "any of {} could be the projector; give each model a folder of its own",
        listed(candidates.iter().copied())
    );
    Ok(Picked::Gguf { decoder: decoder.name.to_owned(), projector: best.name.to_owned() })
}

fn listed<'a>(files: impl IntoIterator<Item = &'a GgufName<'a>>) -> String {
    files.into_iter().map(|file| format!("{:?}", file.name)).collect::<Vec<_>>().join(", ")
}

/// Lists the GGUF files, except hidden ones such as the `._` files that macOS leaves on other file systems.
fn ggufs(names: &[String]) -> impl Iterator<Item = GgufName<'_>> {
    names.iter().filter(|name| !name.starts_with('.')).filter_map(|name| GgufName::parse(name))
}

/// The parts of a GGUF file's name. `quant` and `model` are in upper case.
struct GgufName<'a> {
    name: &'a str,
    is_projector: bool,
    /// The quantisation type, or empty if the name has none.
    quant: String,
    /// The letters and digits that remain, which a decoder and its projector tend to share.
    model: String,
}

impl<'a> GgufName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        static QUANT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|[-._])([IT]?Q[0-9](?:_[A-Z0-9]+)*|B?F16|F32|MXFP4)(?:[-.]|$)")
                .expect("a valid pattern")
        });
        let upper = name.to_ascii_uppercase();
        let stem = upper.strip_suffix(".GGUF")?;
        let quant = QUANT.captures_iter(stem).last().map(|found| found[1].to_owned()).unwrap_or_default();
        let model =
            stem.replace("MMPROJ", "").replace(&quant, "").replace(|c: char| !c.is_alphanumeric(), "");
        Some(Self { name, is_projector: stem.contains("MMPROJ"), quant, model })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLISHED: &str = "README.md LFM2.5-VL-450M-F16.gguf LFM2.5-VL-450M-Q4_0.gguf LFM2.5-VL-450M-Q4_K_M.gguf \
        LFM2.5-VL-450M-Q8_0.gguf mmproj-LFM2.5-VL-450m-BF16.gguf mmproj-LFM2.5-VL-450m-F16.gguf \
        mmproj-LFM2.5-VL-450m-Q8_0.gguf";

    fn pick(names: &str, quant: Option<&str>, engine: EngineKind) -> String {
        let names: Vec<_> = names.split_whitespace().map(str::to_owned).collect();
        let choice = ModelChoice { name: String::new(), quant: quant.map(str::to_owned), engine };
        from_listing(&names, &choice).map_or_else(|error| error.to_string(), |it| it.files(&names).join(" "))
    }

    #[test]
    fn picks_a_pair() {
        for (names, quant, expected) in [
            (PUBLISHED, None, "mmproj-LFM2.5-VL-450m-F16.gguf LFM2.5-VL-450M-Q8_0.gguf"),
            (PUBLISHED, Some("q4_k_m"), "mmproj-LFM2.5-VL-450m-F16.gguf LFM2.5-VL-450M-Q4_K_M.gguf"),
            ("mine.GGUF mine.mmproj-Q8_0.gguf ._mine.gguf", None, "mine.mmproj-Q8_0.gguf mine.GGUF"),
            (
                "a-UD-Q4_K_XL.gguf a-Q8_0.gguf mmproj-F16.gguf",
                Some("Q4_K_XL"),
                "mmproj-F16.gguf a-UD-Q4_K_XL.gguf",
            ),
            (
                "a_q4_0.gguf b_q8_0.gguf mmproj-a-f16.gguf mmproj-b-f32.gguf",
                None,
                "mmproj-b-f32.gguf b_q8_0.gguf",
            ),
            ("a.gguf config.json model.safetensors vocab.json", None, "config.json model.safetensors"),
        ] {
            assert_eq!(pick(names, quant, EngineKind::Llama), expected);
        }
    }

    #[test]
    fn says_what_is_wrong_with_a_listing() {
        for (names, quant, engine, expected) in [
            (
                PUBLISHED,
                Some("Q4_K"),
                EngineKind::Llama,
                "\"LFM2.5-VL-450M-Q4_0.gguf\", \"LFM2.5-VL-450M-Q4_K_M",
            ),
            (PUBLISHED, None, EngineKind::Mlx, "--engine llama"),
            ("a-Q8_0.gguf", None, EngineKind::Llama, "no projector"),
            ("a-Q8_0.gguf b-Q8_0.gguf mmproj.gguf", None, EngineKind::Llama, "several Q8_0 decoders"),
            ("a.gguf mmproj-b.gguf mmproj-c.gguf", None, EngineKind::Llama, "could be the projector"),
            ("pytorch_model.bin", None, EngineKind::Llama, "neither"),
        ] {
            let error = pick(names, quant, engine);
            assert!(error.contains(expected), "{names}: {error}");
        }
    }
}
