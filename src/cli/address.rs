//! Where a command finds its daemon.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::client::{self, Bearer};

/// A client on the socket or on TCP. On the socket it sends no token.
pub type Client = client::TcpClient;

#[derive(Clone, clap::Args)]
pub struct Address {
    /// The daemon's socket [default: glanced.sock in the user's runtime or data folder]
    #[arg(long, global = true, env = "GLANCED_SOCKET", value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Use a daemon's TCP port in place of the socket, such as https://desk.example:7411
    #[arg(long, global = true, env = "GLANCED_CONNECT", value_name = "URL")]
    connect: Option<String>,
    /// The file with the token for --connect [default: the token in GLANCED_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The certificate that --connect trusts: the daemon's own, or that of its CA
    #[arg(long, global = true, env = "GLANCED_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Address {
    pub fn on(socket: PathBuf) -> Self {
        Self { socket: Some(socket), connect: None, token_file: None, ca: None }
    }

    pub fn socket(&self) -> io::Result<PathBuf> {
        self.socket.clone().map_or_else(client::default_socket, Ok)
    }

    /// The address of `--connect`. With one, commands must not fall back on this machine's screen or files.
    pub fn url(&self) -> Option<&str> {
        self.connect.as_deref().filter(|url| !url.is_empty())
    }

    pub async fn connect(&self) -> Result<Client> {
        let Some(url) = self.url() else {
            return Ok(Bearer::default().on(client::channel(&self.socket()?).await?));
        };
        let token = match &self.token_file {
            Some(file) => read(file)?,
            None => env::var("GLANCED_TOKEN")
                .ok()
                .context("--connect needs a token: set GLANCED_TOKEN, or give --token-file")?,
        };
        let ca = self.ca.as_deref().map(read).transpose()?;
        Ok(client::connect_tcp(url, &token, ca.as_deref().map(str::as_bytes)).await?)
    }
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
