//! The Hugging Face hub, and the cache on disk that all its clients share.

mod client;
mod download;
mod listing;
mod retry;
mod settings;
#[cfg(test)]
mod tests;

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use hf_hub::Repo;

pub use self::settings::Hub;
use self::{
    client::HubClient,
    listing::{RepoFile, RepoListing, is_complete},
};
use super::{ModelError, disk, load_context::LoadContext};

/// Takes the file names in a repository, and returns those to download.
pub type FileSelector<'a> = &'a dyn Fn(&[String]) -> Result<Vec<String>, ModelError>;

pub fn is_name(name: &str) -> bool {
    let plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| plain(owner) && plain(model))
        && !name.ends_with(".gguf")
}

impl Hub {
    /// Downloads what `select` chooses. Returns the folder, and all the names that `select` chose from.
    pub fn fetch(
        &self,
        name: &str,
        select: FileSelector,
        loading: &LoadContext,
    ) -> Result<(PathBuf, Vec<String>), ModelError> {
        let repo = CachedRepo(self.cache.path().join(Repo::model(name.to_owned()).folder_name()));
        let complete = || repo.listing().filter(|listing| repo.has_all(listing, select));
        let found = |listing: RepoListing| (repo.snapshot(&listing.commit), listing.names());
        if let Some(listing) = complete() {
            return Ok(found(listing));
        }
        let listed = HubClient::open(self, name, loading).and_then(|client| Ok((client.listing()?, client)));
        let (listing, client) = match listed {
            Err(error @ ModelError::Unavailable(_)) => return repo.foreign_snapshot(select).ok_or(error),
            listed => listed?,
        };
        let names = select(&listing.names())?;
        let _lock = loading.lock(&repo.0.join("glanced.lock"))?;
        for entry in names.iter().filter_map(|name| listing.entry(name)) {
            let blob = repo.0.join("blobs").join(&entry.blob);
            let link = repo.snapshot(&listing.commit).join(&entry.name);
            if !is_complete(&link, entry) {
                download::ensure(&client, &listing.commit, entry, &blob)?;
                link_blob(&link, entry).map_err(ModelError::disk(&link))?;
            }
        }
        self.cache.model(name.to_owned()).create_ref(&listing.commit).map_err(ModelError::disk(&repo.0))?;
        repo.save_listing(&listing).map_err(ModelError::disk(&repo.0))?;
        Ok(found(listing))
    }
}

/// One repository's folder in the cache.
struct CachedRepo(PathBuf);

impl CachedRepo {
    const LISTING: &str = "glanced.json";

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.0.join("snapshots").join(commit)
    }

    fn listing(&self) -> Option<RepoListing> {
        serde_json::from_slice(&fs::read(self.0.join(Self::LISTING)).ok()?).ok()
    }

    fn save_listing(&self, listing: &RepoListing) -> io::Result<()> {
        let part = self.0.join(Self::LISTING).with_extension("part");
        fs::write(&part, serde_json::to_vec(listing)?)?;
        fs::rename(part, self.0.join(Self::LISTING))
    }

    fn has_all(&self, listing: &RepoListing, select: FileSelector) -> bool {
        let folder = self.snapshot(&listing.commit);
        let present =
            |name: &String| listing.entry(name).is_some_and(|entry| is_complete(&folder.join(name), entry));
        select(&listing.names()).is_ok_and(|names| names.iter().all(present))
    }

    /// Finds a snapshot that another client, such as `hf download`, fetched. There is no listing to check it
    /// against, so it is used only when the hub is unreachable.
    fn foreign_snapshot(&self, select: FileSelector) -> Option<(PathBuf, Vec<String>)> {
        let commit = fs::read_to_string(self.0.join("refs/main")).ok()?;
        let folder = self.snapshot(commit.trim());
        let names = disk::list(&folder).ok()?;
        let ours = self.listing().is_some_and(|listing| listing.commit == commit.trim());
        (!ours && select(&names).is_ok()).then_some((folder, names))
    }
}

fn link_blob(link: &Path, entry: &RepoFile) -> io::Result<()> {
    link.parent().map_or(Ok(()), fs::create_dir_all)?;
    if link.symlink_metadata().is_ok() {
        fs::remove_file(link)?;
    }
    symlink(Path::new("../../blobs").join(&entry.blob), link)
}
