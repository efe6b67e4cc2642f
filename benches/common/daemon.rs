//! Runs the real binary on a temporary socket.

use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Result, bail};
use glanced::{client, proto};
use tempfile::TempDir;
use tokio::process::{Child, Command};

#[derive(Clone, clap::Args)]
pub struct DaemonArgs {
    #[arg(long, default_value = "HuggingFaceTB/SmolVLM-256M-Instruct")]
    pub model: String,
    #[arg(long)]
    pub engine: Option<String>,
    #[arg(long)]
    pub quant: Option<String>,
    #[arg(long, default_value = env!("CARGO_BIN_EXE_glanced"))]
    pub binary: PathBuf,
    /// Most benchmarks measure the model, which OCR would spare.
    #[arg(skip)]
    pub uses_ocr: bool,
}

pub struct Daemon {
    pub client: client::Client,
    _process: Child,
    /// Holds `socket` and `config.toml`.
    #[allow(dead_code, reason = "not every benchmark looks inside")]
    pub folder: TempDir,
}

impl Daemon {
    /// Returns once the model is loaded, unless OCR is to do the reading.
    pub async fn start(args: &DaemonArgs, settings: &str, flags: &[&str], display: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (socket, config) = (folder.path().join("socket"), folder.path().join("config.toml"));
        fs::write(&config, settings)?;
        let mut command = Command::new(&args.binary);
        command
            .args(["run", "--model", &args.model])
            .args(flags)
            .args((!args.uses_ocr).then_some("--no-ocr"));
        command.arg("--socket").arg(&socket).arg("--config").arg(&config);
        command.args(args.engine.iter().flat_map(|engine| ["--engine", engine]));
        command.args(args.quant.iter().flat_map(|quant| ["--quant", quant]));
        command.env("XDG_DATA_HOME", folder.path()).env("DISPLAY", display);
        let mut process = command.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
        loop {
            if let Some(status) = process.try_wait()? {
                bail!("the daemon ended: {status}");
            }
            if let Ok(mut client) = client::connect(&socket).await
                && (args.uses_ocr || model(&mut client).await?.state() == proto::model::State::Ready)
            {
                return Ok(Self { client, _process: process, folder });
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

pub async fn model(client: &mut client::Client) -> Result<proto::Model> {
    Ok(client.get_status(proto::GetStatusRequest::default()).await?.into_inner().model.unwrap_or_default())
}
