//! Our half of `make check-weights`, which compares a real model with transformers.

use std::{env, fs, path::PathBuf};

use clap::ValueEnum;
use serde_json::json;

use super::*;
use crate::{
    model::{EngineKind, ModelChoice, PromptStyle},
    testing::{load, smolvlm},
};

/// Answers the question about each picture that scripts/check_weights.py left in a folder.
#[tokio::test]
#[ignore = "run by `make check-weights`"]
async fn answer_the_cases() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let folder = PathBuf::from(variable("CHECK_FOLDER"));
    let engine = EngineKind::from_str(&variable("CHECK_ENGINE"), true).unwrap();
    let model = ModelChoice { name: variable("CHECK_MODEL"), quant: None, engine };
    let settings = InferSettings { model, max_tokens: 24, ..smolvlm() };
    let (prompter, infer) = (load(&settings).prompter, Infer::start(settings));

    let cases: Vec<(String, String)> =
        serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let mut results = Vec::new();
    for (file, question) in cases {
        let query =
            Query::about([Picture::decode(&fs::read(folder.join(&file)).unwrap()).unwrap()], &question);
        let (ids, views) =
            prompter.spell_out(&query.messages, PromptStyle { detail: query.detail, conversation: true });
        fs::write(folder.join(format!("view-{file}")), views[0].draw().to_png().unwrap()).unwrap();
        results.push(json!({ "ids": ids, "text": ask(&infer, &query).await.text }));
    }
    fs::write(folder.join("answers.json"), json!(results).to_string()).unwrap();
}
