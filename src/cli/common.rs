//! The flags that every command takes.

use std::{io, path::PathBuf};

use anyhow::Result;

use super::address::{Address, Client};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    #[command(flatten)]
    pub address: Address,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn socket(&self) -> io::Result<PathBuf> {
        self.address.socket()
    }

    pub async fn connect(&self) -> Result<Client> {
        self.address.connect().await
    }
}
