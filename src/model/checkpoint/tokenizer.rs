//! A checkpoint's byte-level BPE tokenizer and its chat template.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Checkpoint, Family,
    json::{self, JsonSettings},
};
use crate::{limits, model::ModelError};

pub struct TokenizerData {
    /// The tokens in order of id, one for every row of the embedding matrix.
    pub tokens: Vec<(String, GgufTokenType)>,
    /// The BPE merges, each written as its two halves with a space between them.
    pub merges: Vec<String>,
    pub bos: Option<u32>,
    pub eos: u32,
    pub unknown: Option<u32>,
    pub padding: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GgufTokenType {
    Normal,
    Control,
    /// An ordinary word that was added after training.
    Added,
    /// A placeholder for an id that the tokenizer never produces.
    Filler,
}

#[derive(Deserialize)]
struct TokenizerFile {
    model: Bpe,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    pre_tokenizer: Value,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, u32>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Halves([String; 2]),
    Joined(String),
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    #[serde(default)]
    special: bool,
}

impl Checkpoint {
    pub fn tokenizer(&self) -> Result<TokenizerData, ModelError> {
        let path = self.folder.join("tokenizer.json");
        let file = json::read(&path)?;
        let names = json::read_optional(&self.folder.join("tokenizer_config.json"))?;
        let generation = json::read_optional(&self.folder.join("generation_config.json"))?;
        let config: Value = json::read(&self.folder.join("config.json"))?;
        let ids = JsonSettings(vec![&generation, &config["text_config"], &config]);
        self.assemble(file, &names, &ids).map_err(ModelError::unusable(&path))
    }

    fn assemble(&self, file: TokenizerFile, names: &Value, ids: &JsonSettings) -> Result<TokenizerData> {
        // llama.cpp has built-in pre-tokenizers, so the file must describe the one for this family.
        let rule = file.pre_tokenizer.to_string();
        let known =
            rule.contains("ByteLevel") && (self.config.family == Family::Lfm2 || rule.contains("Digits"));
        ensure!(known, "this kind of tokenizer cannot be imported; use GGUF files of the model");

        let size = self.config.decoder.vocabulary;
        limits::MODEL_VOCABULARY.check(size as usize)?;
        let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), GgufTokenType::Filler)).collect();
        let learnt = file.model.vocab.into_iter().map(|(text, id)| (id, text, GgufTokenType::Normal));
        let added = file.added_tokens.into_iter().map(|AddedToken { id, content, special }| {
            let control = special || content.starts_with("<|") && content.ends_with("|>");
            (id, content, if control { GgufTokenType::Control } else { GgufTokenType::Added })
        });
        for (id, text, kind) in learnt.chain(added) {
            let beyond = || format!("the token {id} lies beyond the model's vocabulary of {size}");
            *tokens.get_mut(id as usize).with_context(beyond)? = (text, kind);
        }

        // A token's name takes priority over its id, since configs often keep the base text model's ids.
        let special = |role: &str| {
            let name = &names[format!("{role}_token")];
            let name = name.as_str().or(name["content"].as_str());
            let named = tokens.iter().position(|(text, _)| Some(text.as_str()) == name);
            let (first, only) = (format!("{role}_token_id/0"), format!("{role}_token_id"));
            let numbered = || ids.optional(&[&first, &only]).ok().flatten().filter(|&id: &u32| id < size);
            named.map(|id| id as u32).or_else(numbered)
        };
        let (bos, unknown, padding) = (special("bos"), special("unk"), special("pad"));
        let eos =
            special("eos").context("no token ends an answer; set eos_token in tokenizer_config.json")?;
        let merges = file.model.merges.into_iter().map(|merge| match merge {
            // Byte-level BPE writes a space as `Ġ`.
            Merge::Halves(halves) => halves.map(|half| half.replace(' ', "Ġ")).join(" "),
            Merge::Joined(joined) => joined,
        });
        Ok(TokenizerData { tokens, merges: merges.collect(), bos, eos, unknown, padding })
    }

    pub fn chat_template(&self) -> Result<String, ModelError> {
        if let Some(template) = json::read_text(&self.folder.join("chat_template.jinja"))? {
            return Ok(template.replace("\r\n", "\n"));
        }
        for name in ["chat_template.json", "tokenizer_config.json"] {
            let file: Value = json::read_optional(&self.folder.join(name))?;
            if let Some(template) = file["chat_template"].as_str() {
                return Ok(template.to_owned());
            }
        }
        let problem = "it has no chat template; copy chat_template.jinja from the original model";
        Err(ModelError::unusable(&self.folder)(problem))
    }
}
