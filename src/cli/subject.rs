//! The picture that `read` and `find` are about, and the daemon that answers them.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{
    address::{Address, Client},
    common::Common,
    files,
    flags::{ConfigFlags, RegionFlags},
    serve,
};
use crate::{capture, config::Config, proto::Image};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").args(["image", "watch", "window", "display", "video"]).required(true))]
pub struct Subject {
    /// An image file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "rect")]
    image: Option<PathBuf>,
    /// A watch's region as it is now
    #[arg(long, value_name = "NAME", conflicts_with = "rect")]
    watch: Option<String>,
    #[command(flatten)]
    region: RegionFlags,
    #[command(flatten, next_help_heading = "Options for an image file, or when no daemon runs")]
    config: ConfigFlags,
}

impl Subject {
    /// Makes a call about the picture. The screen is seen through the running daemon, whose `exclude` and
    /// permissions count. Otherwise a daemon is started for this call alone, with no watches.
    pub async fn call<T>(
        self,
        common: &Common,
        call: impl AsyncFnOnce(Client, Option<Image>) -> Result<T>,
    ) -> Result<T> {
        let needs_daemon = common.address.url().is_some() || self.watch.is_some();
        let file = files::read_images(self.image.as_slice())?.pop();
        let image = file.or(self.watch.map(Image::from_watch)).or(self.region.image());
        if needs_daemon || self.image.is_none() {
            match common.connect().await {
                Ok(daemon) => return call(daemon, image).await,
                Err(error) if needs_daemon => return Err(error),
                Err(_) => {}
            }
        }
        let Config { infer, ocr, exclude, .. } = self.config.load()?;
        let mut config = Config { infer, ocr, exclude, watches: Vec::new(), ..Config::default() };
        config.history.enabled = false;
        let folder = tempfile::tempdir().context("cannot make a folder for a socket")?;
        let socket = folder.path().join("glanced.sock");
        let daemon = serve::start(&config, None, capture::system_screen(), &socket).await?;
        let outcome = async { call(Address::on(socket).connect().await?, image).await }.await;
        daemon.stop().await;
        outcome
    }
}
