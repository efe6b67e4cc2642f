//! The Hugging Face hub, and the cache on disk that all its clients share.

mod download;
mod retry;
mod session;
#[cfg(test)]
mod tests;

use std::{
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use hf_hub::{Cache, Repo};
use serde::{Deserialize, Serialize};

use self::session::Session;
use super::{
    ModelError,
    files::{self, Errand},
};

/// Chooses, from the names in a repository, those to fetch.
pub type Wanted<'a> = &'a dyn Fn(&[String]) -> Result<Vec<String>, ModelError>;

#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: Cache,
    pub token: Option<String>,
    pub offline: bool,
}

/// A repository's top folder at one commit. It is kept, so that a later load needs no network.
#[derive(Serialize, Deserialize)]
struct Listing {
    commit: String,
    files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    size: u64,
    /// The name of its contents in the cache: a SHA-256 for a large file, else git's id.
    blob: String,
}

pub fn is_name(name: &str) -> bool {
    let plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| plain(owner) && plain(model))
        && !name.ends_with(".gguf")
}

impl Hub {
    pub fn from_env() -> Self {
        let variable = |name| env::var(name).ok().filter(|value: &String| !value.is_empty());
        // hf-hub ignores XDG_CACHE_HOME, which the hub's own tools honour.
        let in_xdg = || variable("XDG_CACHE_HOME").map(|cache| PathBuf::from(cache).join("huggingface"));
        let home = variable("HF_HOME").map(PathBuf::from).or_else(in_xdg);
        let home = home.map_or_else(Cache::default, |home| Cache::new(home.join("hub")));
        let truthy =
            |value: String| ["1", "on", "true", "yes"].contains(&value.to_ascii_lowercase().as_str());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: variable("HF_TOKEN").or_else(|| home.token()),
            cache: variable("HF_HUB_CACHE").map_or(home, |path| Cache::new(path.into())),
            offline: variable("HF_HUB_OFFLINE").is_some_and(truthy),
        }
    }

    /// Gives a folder that holds the wanted files, and the names that they were chosen from.
    pub fn fetch(
        &self,
        name: &str,
        wanted: Wanted,
        errand: &Errand,
    ) -> Result<(PathBuf, Vec<String>), ModelError> {
        let store = Store(self.cache.path().join(Repo::model(name.to_owned()).folder_name()));
        let complete = || store.listing().filter(|listing| store.has_all(listing, wanted));
        let found = |listing: Listing| (store.snapshot(&listing.commit), listing.names());
        if let Some(listing) = complete() {
            return Ok(found(listing));
        }
        let listed = Session::open(self, name, errand).and_then(|session| Ok((session.listing()?, session)));
        let (listing, session) = match listed {
            Err(error @ ModelError::Unavailable(_)) => return store.foreign_snapshot(wanted).ok_or(error),
            listed => listed?,
        };
        let names = wanted(&listing.names())?;
        let _lock = errand.lock(&store.0.join("glanced.lock"))?;
        for entry in names.iter().filter_map(|name| listing.entry(name)) {
            let blob = store.0.join("blobs").join(&entry.blob);
            let link = store.snapshot(&listing.commit).join(&entry.name);
            if !has(&link, entry) {
                download::ensure(&session, &listing.commit, entry, &blob)?;
                link_blob(&link, entry).map_err(ModelError::disk(&link))?;
            }
        }
        self.cache.model(name.to_owned()).create_ref(&listing.commit).map_err(ModelError::disk(&store.0))?;
        store.keep(&listing).map_err(ModelError::disk(&store.0))?;
        Ok(found(listing))
    }
}

impl Listing {
    fn names(&self) -> Vec<String> {
        self.files.iter().map(|entry| entry.name.clone()).collect()
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.files.iter().find(|entry| entry.name == name)
    }
}

/// One repository's folder in the cache.
struct Store(PathBuf);

impl Store {
    const LISTING: &str = "glanced.json";

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.0.join("snapshots").join(commit)
    }

    fn listing(&self) -> Option<Listing> {
        serde_json::from_slice(&fs::read(self.0.join(Self::LISTING)).ok()?).ok()
    }

    fn keep(&self, listing: &Listing) -> io::Result<()> {
        let part = self.0.join(Self::LISTING).with_extension("part");
        fs::write(&part, serde_json::to_vec(listing)?)?;
        fs::rename(part, self.0.join(Self::LISTING))
    }

    fn has_all(&self, listing: &Listing, wanted: Wanted) -> bool {
        let folder = self.snapshot(&listing.commit);
        let present = |name: &String| listing.entry(name).is_some_and(|entry| has(&folder.join(name), entry));
        wanted(&listing.names()).is_ok_and(|names| names.iter().all(present))
    }

    /// What another client, such as `hf download`, fetched. With no listing to hold it against,
    /// it is trusted only when the hub is out of reach.
    fn foreign_snapshot(&self, wanted: Wanted) -> Option<(PathBuf, Vec<String>)> {
        let commit = fs::read_to_string(self.0.join("refs/main")).ok()?;
        let folder = self.snapshot(commit.trim());
        let names = files::list(&folder).ok()?;
        let ours = self.listing().is_some_and(|listing| listing.commit == commit.trim());
        (!ours && wanted(&names).is_ok()).then_some((folder, names))
    }
}

fn has(path: &Path, entry: &Entry) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == entry.size)
}

fn link_blob(link: &Path, entry: &Entry) -> io::Result<()> {
    link.parent().map_or(Ok(()), fs::create_dir_all)?;
    if link.symlink_metadata().is_ok() {
        fs::remove_file(link)?;
    }
    symlink(Path::new("../../blobs").join(&entry.blob), link)
}
