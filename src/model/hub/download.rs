//! Downloads one file. It resumes after an interruption, and verifies the file before renaming it into place.
//!
//! hf-hub's own download has no timeout and checks no hash. It also needs headers on a ranged request that
//! mirrors of the hub send only for `HEAD`.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use reqwest::StatusCode;
use sha2::{Digest, Sha256};

use super::{HubClient, RepoFile, is_complete};
use crate::model::ModelError;

const SHA256_DIGITS: usize = 64;

/// Downloads the blob unless it is already complete. The caller must hold the repository's lock.
pub fn ensure(client: &HubClient, commit: &str, entry: &RepoFile, blob: &Path) -> Result<(), ModelError> {
    if is_complete(blob, entry) {
        return Ok(());
    }
    let path = blob.with_extension("glanced.incomplete");
    let disk = ModelError::disk(&path);
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(&disk)?;
    let mut part = File::options().append(true).create(true).open(&path).map_err(&disk)?;
    let mut held = part.metadata().map_err(&disk)?.len();
    while held < entry.size {
        let outcome = append(client, commit, entry, held, &mut part, &path);
        let now = part.metadata().map_err(&disk)?.len();
        // An interrupted download is retried for as long as each attempt makes progress.
        if now <= held {
            outcome?;
            return Err(client.failure(&format!("{} is cut off", entry.name)));
        }
        client.loading.check_cancelled()?;
        held = now;
    }
    if held > entry.size || entry.blob.len() == SHA256_DIGITS && sha256(client, entry, &path)? != entry.blob {
        fs::remove_file(&path).map_err(&disk)?;
        return Err(client.failure(&format!("{} arrived corrupt", entry.name)));
    }
    part.sync_all().and_then(|()| fs::rename(&path, blob)).map_err(&disk)
}

fn append(
    client: &HubClient,
    commit: &str,
    entry: &RepoFile,
    mut held: u64,
    part: &mut File,
    path: &Path,
) -> Result<(), ModelError> {
    let step = format!("downloading {}", entry.name);
    let mut response = client.file(commit, &entry.name, held)?;
    if response.status() != StatusCode::PARTIAL_CONTENT {
        part.set_len(0).map_err(ModelError::disk(path))?;
        held = 0;
    }
    while held <= entry.size
        && let Some(chunk) = client.wait(response.chunk())?
    {
        part.write_all(&chunk).map_err(ModelError::disk(path))?;
        held += chunk.len() as u64;
        client.loading.report(&step, held.min(entry.size), entry.size)?;
    }
    Ok(())
}

fn sha256(client: &HubClient, entry: &RepoFile, path: &Path) -> Result<String, ModelError> {
    let step = format!("checking {}", entry.name);
    let mut file = File::open(path).map_err(ModelError::disk(path))?;
    let (mut hasher, mut buffer, mut done) = (Sha256::new(), vec![0; 1 << 20], 0);
    loop {
        let count = file.read(&mut buffer).map_err(ModelError::disk(path))?;
        if count == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(&buffer[..count]);
        done += count as u64;
        client.loading.report(&step, done, entry.size)?;
    }
}
