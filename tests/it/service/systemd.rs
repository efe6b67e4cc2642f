use super::*;

const UNIT: &str = ".config/systemd/user/glanced.service";

#[tokio::test]
async fn the_unit_is_loaded_before_it_is_started_and_stopped_before_it_is_removed() {
    let user = User::new("systemd");
    let calls =
        |verbs: &[&str]| verbs.iter().map(|verb| format!("systemctl --user {verb}")).collect::<Vec<_>>();
    assert_eq!(
        user.calls(&["install"]).await,
        calls(&[
            "daemon-reload",
            "enable glanced.service",
            "import-environment DISPLAY",
            "restart glanced.service"
        ])
    );
    assert_eq!(user.calls(&["uninstall"]).await, calls(&["disable --now glanced.service", "daemon-reload"]));
}

/// `verify` needs no running systemd. It fails unless the program's path, as systemd reads it, exists.
#[tokio::test]
async fn systemd_accepts_the_unit_and_reads_its_paths_as_they_were_typed() {
    let user = User::new("systemd");
    user.service(&["install", "--config", "\"my\" \\n.toml"]).await.succeeded();
    let verify = async |level| {
        let mut command = Command::new("systemd-analyze");
        command.args(["--user", "verify"]).arg(user.path(UNIT));
        command.env_clear().envs([("HOME", user.path("")), ("XDG_RUNTIME_DIR", user.path(""))]);
        command.env("SYSTEMD_LOG_LEVEL", level).stdout(Stdio::piped()).stderr(Stdio::piped());
        Process::spawn(command).finish().await
    };
    let warnings = verify("warning").await;
    assert!(!warnings.succeeded().stderr.contains("glanced.service"), "{}", warnings.stderr);

    // At this level it prints the unit as it understood it, with the words quoted for a shell.
    let understood = verify("debug").await.stdout;
    let line =
        |label| understood.lines().find_map(|line| line.trim().strip_prefix(label)).expect(&understood);
    assert_eq!(line("Environment: "), format!("PATH={}", user.text("bin")));
    let mut commands = Vec::new();
    for line in understood.lines().filter_map(|line| line.trim().strip_prefix("Command Line: ")) {
        let words = Command::new("sh").args(["-c", &format!("printf '%s\\n' {line}")]).output().await;
        commands.push(String::from_utf8(words.unwrap().stdout).unwrap());
    }
    let (program, config) = (user.text("bin/glanced"), user.text("\"my\" \\n.toml"));
    assert_eq!(
        commands,
        [
            format!("{program}\nrun\n--service\n--config\n{config}\n"),
            format!("{program}\nservice\nmark-stale\n")
        ]
    );
}
