//! Where files lie: XDG on Linux, `~/Library` on a Mac.

use std::{
    env, fs, io,
    path::{self, Component, Path, PathBuf},
    sync::OnceLock,
};

use directories::ProjectDirs;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// The socket and the log that the command line gave to the daemon in this process.
static DAEMON: OnceLock<(PathBuf, Option<PathBuf>)> = OnceLock::new();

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

pub fn overlay_token() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("overlay-token"))
}

pub fn page_port() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("page-port"))
}

/// The folder of the mirrors that are made on the page.
pub fn page_mirrors() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("mirrors"))
}

pub fn tcp_token() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("tcp-token"))
}

/// The folder of the glyphs that the user has taught.
pub fn glyphs() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("glyphs"))
}

/// The folder of the tokens with which a Wayland desktop shares a window or display again.
pub fn portal_tokens() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("portal"))
}

/// The folder in which each daemon lists its mirrors.
pub fn mirror_lists() -> io::Result<PathBuf> {
    Ok(data_dir()?.join("running-mirrors"))
}

pub fn socket() -> io::Result<PathBuf> {
    let project = project()?;
    Ok(project.runtime_dir().unwrap_or(project.data_dir()).join("glanced.sock"))
}

/// Notes the daemon's files that no config names, before any config is read.
pub fn set_daemon(socket: &Path, log: Option<&Path>) {
    DAEMON.get_or_init(|| (socket.to_owned(), log.map(Path::to_owned)));
}

/// Those files, the default socket, and whatever standard error goes to, each with its role.
pub fn of_daemon() -> Vec<(&'static str, PathBuf)> {
    let (named, log) = DAEMON.get().cloned().unzip();
    let sockets = named.into_iter().chain(socket().ok());
    let sockets = sockets.flat_map(|it| [("lock file", it.with_added_extension("lock")), ("socket", it)]);
    let logs =
        log.flatten().into_iter().flat_map(|it| [("log", it.with_added_extension("old")), ("log", it)]);
    sockets.chain(logs).chain([("log", "/dev/stderr".into())]).collect()
}

/// The absolute path with no link or `..` in it. Unlike with `canonicalize`, no part need exist.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(mut reached: PathBuf, rest: &Path, links: &mut usize) -> PathBuf {
        for part in rest.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = reached.pop(),
                _ => {
                    reached.push(part);
                    if *links < MOST_LINKS
                        && let Ok(target) = fs::read_link(&reached)
                    {
                        *links += 1;
                        reached.pop();
                        reached = walk(reached, &target, links);
                    }
                }
            }
        }
        reached
    }
    walk(PathBuf::new(), path::absolute(path).as_deref().unwrap_or(path), &mut 0)
}
