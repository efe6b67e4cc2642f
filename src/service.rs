//! Running the daemon under the system's service manager. Each action is a list of steps, which can
//! be shown as well as taken.

mod launchd;
mod step;
mod systemd;
mod template;

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

pub use self::{
    launchd::Launchd,
    step::{Call, Step},
    systemd::Systemd,
};

/// A service starts with almost no environment. These keep its files where the user's commands have
/// them, and let triggers find their programs. None is a secret.
const CARRIED: [&str; 6] =
    ["PATH", "HF_HOME", "HF_HUB_CACHE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("no home folder: set HOME")]
    NoHome,
    #[error("the service is not installed: run `glanced service install`")]
    NotInstalled,
    #[error("a service file cannot hold {0:?}: choose a name in UTF-8 with no control characters")]
    Unwritable(OsString),
    #[error("systemd runs no program with a quote or backslash in its path: move {}", .0.display())]
    Unrunnable(PathBuf),
    #[error("mlx.metallib is not beside {}: put it there, or build with `make install`", .0.display())]
    NoMetalLibrary(PathBuf),
    #[error("cannot change {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot run `{call}`: {cause}")]
    Spawn { call: Call, cause: io::Error },
    #[error("`{call}` failed: {said}")]
    Failed { call: Call, said: String },
    #[error("the service did not stop: see `{0}`")]
    StillThere(Call),
}

pub type Steps = Result<Vec<Step>, ServiceError>;

/// Every action is safe to repeat.
pub trait Manager {
    /// The file that defines the service.
    fn file(&self) -> &Path;

    /// Also starts the service, in place of one that runs.
    fn install(&self, setup: &Setup) -> Steps;

    fn uninstall(&self) -> Vec<Step>;

    fn start(&self) -> Vec<Step>;

    /// Stops the service until the next start or login.
    fn stop(&self) -> Vec<Step>;

    /// A call whose output gives the daemon's process id, and the text just before that id.
    fn process(&self) -> (Call, &'static str);

    fn logs(&self, lines: u32, follow: bool) -> Call;
}

/// What the service is to run.
pub struct Setup {
    pub executable: PathBuf,
    /// Each with an absolute path.
    pub flags: Vec<(&'static str, PathBuf)>,
    /// Signs the app bundle.
    pub identity: Option<String>,
}

impl Setup {
    fn command(&self, executable: &Path) -> Result<Vec<String>, ServiceError> {
        let flags = self.flags.iter().flat_map(|(flag, path)| [Path::new(flag), path]);
        [executable, "run".as_ref(), "--service".as_ref()].into_iter().chain(flags).map(text).collect()
    }
}

fn environment() -> Result<Vec<(&'static str, String)>, ServiceError> {
    let set = CARRIED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    set.map(|(name, value)| Ok((name, text(value)?))).collect()
}

fn text(value: impl Into<OsString>) -> Result<String, ServiceError> {
    let value = value.into();
    let plain = value.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned);
    plain.ok_or(ServiceError::Unwritable(value))
}
