//! A per-user launchd agent, and the app bundle that holds its permission to record the screen.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{Call, Manager, ServiceError, Setup, Step, Steps, environment, template::fill, text};

const AGENT: &str = include_str!("../../launchd/agent.plist");
const INFO: &str = include_str!("../../launchd/Info.plist");
/// The agent's label and the bundle's id, as in those files. macOS ties the permission to it.
const ID: &str = "local.glanced";
const EXECUTABLE: &str = "Contents/MacOS/glanced";
/// Kept so that an upgrade which names no identity does not lose the permission.
const IDENTITY: &str = "Contents/Resources/signing-identity";
const AD_HOC: &str = "-";
const METAL_LIBRARY: &str = "mlx.metallib";

pub struct Launchd {
    plist: PathBuf,
    app: PathBuf,
    /// The bundle is made and signed here, so that a failure leaves the running one alone.
    new_app: PathBuf,
    logs: PathBuf,
    domain: String,
}

impl Launchd {
    pub fn new() -> Result<Self, ServiceError> {
        let home = env::home_dir().ok_or(ServiceError::NoHome)?;
        Ok(Self {
            plist: home.join(format!("Library/LaunchAgents/{ID}.plist")),
            app: home.join("Applications/glanced.app"),
            new_app: home.join("Applications/.glanced-new.app"),
            logs: home.join("Library/Logs/glanced"),
            domain: format!("gui/{}", rustix::process::getuid().as_raw()),
        })
    }

    fn log(&self) -> PathBuf {
        self.logs.join("glanced.log")
    }

    fn launchctl(&self, verb: &str) -> Call {
        Call::new("launchctl", &[verb, &format!("{}/{ID}", self.domain)])
    }

    fn bundle(&self, setup: &Setup) -> Steps {
        let inside = |path| self.new_app.join(path);
        let identity = setup.identity.clone().or_else(|| fs::read_to_string(self.app.join(IDENTITY)).ok());
        let identity = identity.as_deref().map_or(AD_HOC, str::trim).to_owned();
        let version = vec![env!("CARGO_PKG_VERSION").to_owned()];
        let mut steps = vec![
            Step::Remove(self.new_app.clone()),
            Step::Write(inside("Contents/Info.plist"), fill(INFO, &[("VERSION", version)])),
            Step::Write(inside(IDENTITY), identity.clone()),
            Step::Copy { from: setup.executable.clone(), to: inside(EXECUTABLE) },
        ];
        // MLX looks beside the executable, where codesign accepts only code and links.
        if let Some(from) = metal_library(&setup.executable)? {
            steps.push(Step::Copy { from, to: inside("Contents/Resources").join(METAL_LIBRARY) });
            let at = inside(EXECUTABLE).with_file_name(METAL_LIBRARY);
            steps.push(Step::Link { at, to: Path::new("../Resources").join(METAL_LIBRARY) });
        }
        let codesign = |flags: &[&str]| Step::Run(Call::new("codesign", flags).with([&self.new_app]));
        steps.push(codesign(&["--force", "--sign", &identity, "--identifier", ID]));
        steps.push(codesign(&["--verify", "--strict"]));
        Ok(steps)
    }

    fn agent(&self, setup: &Setup) -> Result<String, ServiceError> {
        let log = text(self.log())?;
        let mut command = setup.command(&self.app.join(EXECUTABLE))?;
        command.extend(["--trim-log".to_owned(), log.clone()]);
        let (names, values) = environment()?.iter().map(|(name, value)| (xml(name), xml(value))).unzip();
        let arguments = command.iter().map(|argument| xml(argument)).collect();
        Ok(fill(
            AGENT,
            &[("ARGUMENT", arguments), ("NAME", names), ("VALUE", values), ("LOG", vec![xml(&log)])],
        ))
    }
}

impl Manager for Launchd {
    fn file(&self) -> &Path {
        &self.plist
    }

    fn install(&self, setup: &Setup) -> Steps {
        let mut steps = self.bundle(setup)?;
        steps.extend(self.stop());
        steps.extend([
            Step::Remove(self.app.clone()),
            Step::Move { from: self.new_app.clone(), to: self.app.clone() },
            Step::Write(self.plist.clone(), self.agent(setup)?),
        ]);
        steps.extend(self.start());
        Ok(steps)
    }

    fn uninstall(&self) -> Vec<Step> {
        let files = [&self.plist, &self.app, &self.new_app].map(|path| Step::Remove(path.clone()));
        self.stop().into_iter().chain(files).collect()
    }

    fn start(&self) -> Vec<Step> {
        let bootstrap = Call::new("launchctl", &["bootstrap", &self.domain]).with([&self.plist]);
        vec![
            Step::Folder(self.logs.clone()),
            Step::Run(self.launchctl("enable")),
            Step::RunUnless { call: bootstrap, done: self.launchctl("print") },
        ]
    }

    /// `bootout` can return before the agent has gone, and `bootstrap` fails until it has.
    fn stop(&self) -> Vec<Step> {
        vec![Step::Try(self.launchctl("bootout")), Step::AwaitFailure(self.launchctl("print"))]
    }

    fn process(&self) -> (Call, &'static str) {
        (self.launchctl("print"), "pid = ")
    }

    fn logs(&self, lines: u32, follow: bool) -> Call {
        Call::new("tail", &["-n", &lines.to_string()]).with(follow.then_some("-F")).with([self.log()])
    }
}

/// A release archive has it beside the executable, and `make` tells the build where it puts it.
fn metal_library(executable: &Path) -> Result<Option<PathBuf>, ServiceError> {
    let folders = [executable.parent(), option_env!("MLX_RS_METAL_PATH").map(Path::new)];
    match folders.into_iter().flatten().map(|folder| folder.join(METAL_LIBRARY)).find(|file| file.is_file()) {
        None if cfg!(all(target_os = "macos", feature = "mlx")) => {
            Err(ServiceError::NoMetalLibrary(executable.to_owned()))
        }
        found => Ok(found),
    }
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
