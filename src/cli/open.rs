//! `glanced open`

use std::{env, ffi::OsStr, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use serde_json::json;
use tokio::{process::Command, time::timeout};

use super::{Common, output};
use crate::proto::OpenPageRequest;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// An opener that still runs by then has become the browser.
const HANDOVER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// Print the addresses of the page, the overlay and the metrics, and start no browser
    #[arg(long)]
    print: bool,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let page = common.connect().await?.open_page(OpenPageRequest {}).await?.into_inner();
    if common.json {
        output::json(
            &json!({"url": page.url, "overlay_url": page.overlay_url, "metrics_url": page.metrics_url}),
        )
    } else if args.print {
        output::line(format_args!("page     {}", page.url))?;
        output::line(format_args!("overlay  {}", page.overlay_url))?;
        output::line(format_args!("metrics  {}", page.metrics_url))
    } else {
        let opener = env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or_else(|| OPENER.into());
        launch(&opener, &page.single_use_url).await.with_context(|| {
            format!("`glanced open --print` gives the address, as {} cannot open it", opener.display())
        })?;
        output::note("opened the page in your browser");
        Ok(())
    }
}

async fn launch(opener: &OsStr, url: &str) -> Result<()> {
    let mut command = Command::new(opener);
    // In a group of its own, the browser outlives a Ctrl-C in this terminal.
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    match timeout(HANDOVER, command.spawn()?.wait()).await.ok().transpose()? {
        Some(status) if !status.success() => bail!("{status}"),
        _ => Ok(()),
    }
}
