//! The files that glanced itself uses, which a mirror must not overwrite.

use std::{
    env, fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{
    config::Config,
    os::paths,
    sink::HistoryConfig,
    spec::{Target, Video},
};

/// SQLite's files beside a database, and the lock of the daemon that writes to it.
const BESIDE_HISTORY: [&str; 5] = ["", "-wal", "-shm", "-journal", ".lock"];

pub struct OwnFiles(Vec<(&'static str, Place)>);

struct Place {
    resolved: PathBuf,
    /// The device and inode, which a hard link shares.
    identity: Option<(u64, u64)>,
}

impl OwnFiles {
    /// Includes the default places even where the config names others, as another config may use them.
    pub fn of(config: &Config) -> Self {
        let tcp = config.tcp.as_ref();
        let tls = tcp.and_then(|tcp| tcp.tls.as_ref());
        let model = Path::new(&config.infer.model.name);
        let named = [
            ("config file", config.path.clone()),
            ("config file", paths::config_file().ok()),
            ("token", paths::overlay_token().ok()),
            ("token", paths::tcp_token().ok()),
            ("record of the page's port", paths::page_port().ok()),
            ("token", tcp.and_then(|tcp| tcp.token_file.clone())),
            ("certificate", tls.map(|tls| tls.cert.clone())),
            ("key", tls.map(|tls| tls.key.clone())),
            ("key", config.infer.remote.key_file.clone()),
            ("style sheet", config.web.overlay_css.clone()),
            ("model", model.is_absolute().then(|| model.to_owned())),
            ("cache", paths::cache_dir().ok()),
            ("list of mirrors", paths::mirror_lists().ok()),
            ("taught glyphs", paths::glyphs().ok()),
            ("consent to capture", paths::portal_tokens().ok()),
            ("program", env::current_exe().ok()),
        ];
        let histories = [config.history.path(), HistoryConfig::default().path()].into_iter().flatten();
        let histories = histories.flat_map(|history| {
            BESIDE_HISTORY.map(|suffix| {
                let mut file = paths::resolve(&history).into_os_string();
                file.push(suffix);
                ("history", PathBuf::from(file))
            })
        });
        let videos = config.watches.iter().map(|watch| match &watch.target {
            Target::Video(Video::File(file)) => ("video", Some(file.clone())),
            _ => ("video", None),
        });
        let all = named.into_iter().chain(videos).filter_map(|(role, path)| Some((role, path?)));
        Self(
            all.chain(histories).chain(paths::of_daemon()).map(|(role, it)| (role, Place::of(&it))).collect(),
        )
    }

    /// What `file` is to glanced, if it is one of its files or lies in one of its folders.
    pub fn role_of(&self, file: &Path) -> Option<&'static str> {
        let file = Place::of(file);
        let holds = |own: &Place| {
            file.resolved.starts_with(&own.resolved)
                || own.identity.is_some() && own.identity == file.identity
        };
        self.0.iter().find(|(_, own)| holds(own)).map(|(role, _)| *role)
    }
}

impl Place {
    fn of(path: &Path) -> Self {
        let mut resolved = paths::resolve(path);
        // A Mac's disk ignores letter case unless it was formatted not to.
        if cfg!(target_os = "macos") {
            resolved.as_mut_os_string().make_ascii_lowercase();
        }
        Self { resolved, identity: fs::metadata(path).ok().map(|found| (found.dev(), found.ino())) }
    }
}
