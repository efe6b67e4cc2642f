//! Shell completions and man pages.

use std::{fs, process::Command};

use crate::support::*;

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let home = Home::new();
    home.write("glanced.bash", &home.run(&["completions", "bash"]).await.succeeded().stdout);
    let complete = |words: &[&str]| {
        let script = r#"source "$0" 2>/dev/null; COMP_WORDS=(glanced "$@"); COMP_CWORD=$#
            _glanced glanced "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}""#;
        let done =
            Command::new("bash").args(["-c", script]).arg(home.path("glanced.bash")).args(words).output();
        String::from_utf8(done.unwrap().stdout).unwrap()
    };
    assert_eq!(complete(&["doc"]), "doctor\n");
    assert_eq!(complete(&["replay", "--real"]), "--realtime\n");
}

#[tokio::test]
async fn each_command_has_a_man_page_with_its_flags() {
    let home = Home::new();
    assert!(home.run(&["man"]).await.succeeded().stdout.contains(".TH glanced 1"));
    home.run(&["man", "man1"]).await.succeeded();
    assert!(fs::read_to_string(home.path("man1/glanced-replay.1")).unwrap().contains("realtime"));
}
