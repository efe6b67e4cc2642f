//! The secrets that open the page and the overlays.

use std::{
    fs::{self, DirBuilder, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
    time::Duration,
};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::time::Instant;

use super::WebError;
use crate::{paths, unsaved};

const SECRET_BYTES: usize = 16;
/// Long enough for a browser to start.
const TICKET_LIFE: Duration = Duration::from_secs(120);

pub struct Tokens {
    /// Allows everything. It is never written down, and so ends with the daemon.
    pub page: Secret,
    /// Reads values and metrics, and outlasts the daemon.
    pub overlay: Secret,
    /// Stands in for the page's token on a browser's command line, which other users can read.
    ticket: Mutex<Option<(Secret, Instant)>>,
}

impl Tokens {
    pub fn load() -> Result<Self, WebError> {
        let file = paths::data_dir().map_err(WebError::NoPlace)?.join("overlay-token");
        Secret::lasting(&file).map(Self::with_overlay).map_err(|cause| WebError::Token(file, cause))
    }

    fn with_overlay(overlay: Secret) -> Self {
        Self { page: Secret::random(), overlay, ticket: Mutex::default() }
    }

    /// Ends the last one.
    pub fn new_ticket(&self) -> String {
        self.ticket.lock().insert((Secret::random(), Instant::now())).0.reveal().to_owned()
    }

    /// True once for each ticket.
    pub fn redeem(&self, offered: &str) -> bool {
        let ticket = self.ticket.lock().take_if(|(ticket, _)| ticket.is(offered));
        ticket.is_some_and(|(_, issued)| issued.elapsed() < TICKET_LIFE)
    }
}

/// Has neither `Debug` nor `PartialEq`, so that it reaches no log and no quick comparison.
pub struct Secret(String);

impl Secret {
    pub fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    fn random() -> Self {
        Self(hex::encode(rand::random::<[u8; SECRET_BYTES]>()))
    }

    fn lasting(file: &Path) -> io::Result<Self> {
        if !file.try_exists()? {
            let folder = file.with_file_name("");
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            unsaved::sweep(&folder);
            let mut new = unsaved::create(&folder)?;
            new.write_all(Self::random().0.as_bytes())?;
            new.as_file().sync_all()?;
            // Another daemon may have come first, and then its token counts.
            if let Err(failed) = new.persist_noclobber(file)
                && failed.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failed.error);
            }
        }
        fs::set_permissions(file, Permissions::from_mode(0o600))?;
        let secret = fs::read_to_string(file)?.trim().to_owned();
        if hex::decode(&secret).is_ok_and(|bytes| bytes.len() >= SECRET_BYTES) {
            Ok(Self(secret))
        } else {
            Err(io::Error::other("it holds no token; delete it, and a new one is made"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_ticket_runs_out() {
        let tokens = Tokens::with_overlay(Secret::random());
        assert!(tokens.redeem(&tokens.new_ticket()));
        let ticket = tokens.new_ticket();
        tokio::time::advance(TICKET_LIFE).await;
        assert!(!tokens.redeem(&ticket));
    }

    #[test]
    fn an_emptied_file_is_no_token() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(Secret::lasting(file.path()).is_err_and(|error| error.to_string().contains("delete it")));
    }
}
