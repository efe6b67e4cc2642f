//! Where files lie: XDG on Linux, `~/Library` on a Mac.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use directories::ProjectDirs;

fn no_home() -> io::Error {
    io::Error::other("no home folder: set HOME")
}

fn project() -> io::Result<ProjectDirs> {
    ProjectDirs::from("", "", "glanced").ok_or_else(no_home)
}

/// Spells out a path that starts with `~`, and gives `None` for any other.
pub fn under_home(typed: &str) -> io::Result<Option<PathBuf>> {
    let rest = Path::new(typed).strip_prefix("~").ok();
    rest.map(|rest| Ok(env::home_dir().ok_or_else(no_home)?.join(rest))).transpose()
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
