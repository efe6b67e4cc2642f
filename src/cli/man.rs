//! `glanced man`

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this folder, instead of printing the main one
    folder: Option<PathBuf>,
}

pub fn run(args: &Args, program: Command) -> Result<()> {
    let Some(folder) = &args.folder else {
        let mut page = Vec::new();
        Man::new(program).render(&mut page)?;
        return output::write(String::from_utf8(page)?);
    };
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(program, folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}
