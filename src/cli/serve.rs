//! Starts a daemon with its servers, for `run` and `demo`.

use std::{path::Path, sync::Arc};

use anyhow::Result;

use crate::{
    capture::Screen,
    config::Config,
    daemon::{Blocker, Daemon, Frontend, Handle},
    grpc, http,
    os::socket,
};

pub async fn start(
    config: &Config,
    blocker: Option<Blocker>,
    screen: Arc<dyn Screen>,
    socket: &Path,
) -> Result<Daemon> {
    // The socket is claimed first, so that a second daemon touches none of the first one's files.
    let socket = socket::listen(socket)?;
    let servers = |daemon: &Handle| -> Vec<Box<dyn Frontend>> {
        let http = http::Server::new(daemon);
        vec![Box::new(http.clone()), Box::new(grpc::Server::new(daemon, socket, move || http.open_page()))]
    };
    Ok(Daemon::start(config, blocker, screen, servers).await?)
}
