//! `glanced open`

use std::{env, ffi::OsString, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use serde_json::json;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{common::Common, output};
use crate::{
    config::Config,
    os::child,
    proto::{GetStatusRequest, OpenPageRequest},
};

/// An opener that still runs by then has become the browser.
const HANDOVER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// Print the addresses of the page, the overlay and the metrics, and start no browser
    #[arg(long)]
    print: bool,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let mut daemon = common.connect().await?;
    let page = daemon.open_page(OpenPageRequest {}).await?.into_inner();
    if common.json {
        output::json(
            &json!({"url": page.url, "overlay_url": page.overlay_url, "metrics_url": page.metrics_url}),
        )
    } else if args.print {
        output::line(format_args!("page     {}", page.url))?;
        output::line(format_args!("overlay  {}", page.overlay_url))?;
        output::line(format_args!("metrics  {}", page.metrics_url))
    } else {
        // Reading the daemon's config withholds its webhooks' variables from the browser.
        let status = daemon.get_status(GetStatusRequest {}).await?.into_inner();
        let _ = Config::load(Some(Path::new(&status.config_path)));
        let opener = Opener::of(page.single_use_url);
        opener.launch().await.with_context(|| {
            format!(
                "`glanced open --print` gives the address, as {} cannot open it",
                opener.program.display()
            )
        })?;
        output::note("opened the page in your browser");
        Ok(())
    }
}

/// A program that shows an address in the browser, and how it is told the address.
struct Opener {
    program: OsString,
    argument: String,
    input: String,
}

impl Opener {
    /// Other users can read a command line. On Linux the daemon refuses them the ticket in the address.
    /// On a Mac it cannot tell users apart, so the address goes over a pipe.
    fn of(url: String) -> Self {
        if cfg!(target_os = "macos") {
            let input = format!("open location \"{}\"\n", url.replace('\\', r"\\").replace('"', "\\\""));
            Self { program: "/usr/bin/osascript".into(), argument: "-".to_owned(), input }
        } else {
            let browser = env::var_os("BROWSER").filter(|name| !name.is_empty());
            Self {
                program: browser.unwrap_or_else(|| "xdg-open".into()),
                argument: url,
                input: String::new(),
            }
        }
    }

    async fn launch(&self) -> Result<()> {
        let mut command = Command::from(child::command(&self.program));
        command.arg(&self.argument).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, the browser outlives a Ctrl-C in this terminal.
        let mut opener = command.process_group(0).spawn()?;
        if let Some(mut stdin) = opener.stdin.take() {
            stdin.write_all(self.input.as_bytes()).await?;
        }
        match timeout(HANDOVER, opener.wait()).await.ok().transpose()? {
            Some(status) if !status.success() => bail!("{status}"),
            _ => Ok(()),
        }
    }
}
