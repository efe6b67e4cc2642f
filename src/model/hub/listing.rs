//! The files of a repository on the hub.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};

/// The files in a repository's top folder at one commit. It is saved, so a later load needs no network.
#[derive(Serialize, Deserialize)]
pub struct RepoListing {
    pub commit: String,
    pub files: Vec<RepoFile>,
}

impl RepoListing {
    pub fn names(&self) -> Vec<String> {
        self.files.iter().map(|entry| entry.name.clone()).collect()
    }

    pub fn entry(&self, name: &str) -> Option<&RepoFile> {
        self.files.iter().find(|entry| entry.name == name)
    }
}

#[derive(Serialize, Deserialize)]
pub struct RepoFile {
    pub name: String,
    pub size: u64,
    /// The file's name in the cache's `blobs` folder: a SHA-256 for a large file, and otherwise git's id.
    pub blob: String,
}

pub fn is_complete(path: &Path, entry: &RepoFile) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == entry.size)
}
