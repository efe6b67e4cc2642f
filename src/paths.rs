//! Where files lie: XDG on Linux, `~/Library` on a Mac.

use std::{io, path::PathBuf};

use directories::ProjectDirs;

fn project() -> io::Result<ProjectDirs> {
    ProjectDirs::from("", "", "glanced").ok_or_else(|| io::Error::other("no home folder: set HOME"))
}

pub fn config_file() -> io::Result<PathBuf> {
    Ok(project()?.config_dir().join("config.toml"))
}

pub fn data_dir() -> io::Result<PathBuf> {
    Ok(project()?.data_dir().to_owned())
}

pub fn cache_dir() -> io::Result<PathBuf> {
    Ok(project()?.cache_dir().to_owned())
}

pub fn socket() -> io::Result<PathBuf> {
    let project = project()?;
    Ok(project.runtime_dir().unwrap_or(project.data_dir()).join("glanced.sock"))
}
