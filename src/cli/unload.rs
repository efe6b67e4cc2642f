//! `glanced unload`

use anyhow::Result;
use serde_json::json;

use super::{common::Common, output};
use crate::proto::UnloadModelRequest;

pub async fn run(common: &Common) -> Result<()> {
    common.connect().await?.unload_model(UnloadModelRequest {}).await?;
    if common.json { output::json(&json!({"event": "unloaded"})) } else { output::line("unloaded the model") }
}
