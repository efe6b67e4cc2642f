//! A systemd user unit.

use std::{
    env,
    path::{Path, PathBuf},
};

use directories::BaseDirs;

use super::{Call, Manager, ServiceError, Setup, Step, Steps, environment, template::fill};

const TEMPLATE: &str = include_str!("../../systemd/glanced.service");
const UNIT: &str = "glanced.service";
/// The variables that differ from one login to the next, and so are not written into the unit.
const SESSION: [&str; 2] = ["DISPLAY", "XAUTHORITY"];

pub struct Systemd {
    unit: PathBuf,
}

impl Systemd {
    pub fn new() -> Result<Self, ServiceError> {
        let folders = BaseDirs::new().ok_or(ServiceError::NoHome)?;
        Ok(Self { unit: folders.config_dir().join("systemd/user").join(UNIT) })
    }

    /// systemctl fails on a unit that it does not know.
    fn if_installed(&self, steps: Vec<Step>) -> Vec<Step> {
        if self.unit.exists() { steps } else { Vec::new() }
    }
}

impl Manager for Systemd {
    fn file(&self) -> &Path {
        &self.unit
    }

    fn install(&self, setup: &Setup) -> Steps {
        let mut command = setup.command(&setup.executable)?;
        if command[0].contains(['"', '\'', '\\']) {
            return Err(ServiceError::Unrunnable(setup.executable.clone()));
        }
        // The colon keeps `$` from being read as a variable.
        command[0].insert(0, ':');
        let after_exit = format!("{} service mark-stale", quote(&command[0]));
        let command = command.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let variables =
            environment()?.iter().map(|(name, value)| quote(&format!("{name}={value}"))).collect();
        let unit = fill(
            TEMPLATE,
            &[("COMMAND", vec![command]), ("AFTER_EXIT", vec![after_exit]), ("VARIABLE", variables)],
        );
        let mut steps =
            vec![Step::Write(self.unit.clone(), unit), run(&["daemon-reload"]), run(&["enable", UNIT])];
        steps.extend(launch("restart"));
        Ok(steps)
    }

    fn uninstall(&self) -> Vec<Step> {
        self.if_installed(vec![
            run(&["disable", "--now", UNIT]),
            Step::Remove(self.unit.clone()),
            run(&["daemon-reload"]),
        ])
    }

    fn start(&self) -> Vec<Step> {
        launch("start")
    }

    fn stop(&self) -> Vec<Step> {
        self.if_installed(vec![run(&["stop", UNIT])])
    }

    fn process(&self) -> (Call, &'static str) {
        (systemctl(&["show", "--property=MainPID", UNIT]), "MainPID=")
    }

    fn logs(&self, lines: u32, follow: bool) -> Call {
        Call::new("journalctl", &["--user", "--unit", UNIT, "--lines", &lines.to_string()])
            .with(follow.then_some("--follow"))
    }
}

fn launch(verb: &str) -> Vec<Step> {
    let set: Vec<_> = SESSION.into_iter().filter(|name| env::var_os(name).is_some()).collect();
    // With no names it would import every variable, secrets included.
    let import = (!set.is_empty()).then(|| Step::Run(systemctl(&["import-environment"]).with(set)));
    import.into_iter().chain([run(&[verb, UNIT])]).collect()
}

fn systemctl(arguments: &[&str]) -> Call {
    Call::new("systemctl", &["--user"]).with(arguments)
}

fn run(arguments: &[&str]) -> Step {
    Step::Run(systemctl(arguments))
}

fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
