//! An agent that names windows, through the official MCP client.

use serde_json::json;

use super::{desktop, open, page, terminal};
use crate::{mcp::Agent, remote::mock::Mock, screen::text::SLEEPING, support::eventually};

#[tokio::test]
async fn an_agent_waits_for_a_build_and_reads_a_dialog_with_no_config_and_no_call_of_the_model() {
    let (screen, home) = desktop();
    let build = open(&screen, "make", (0, 0), &terminal(&["Compiling the parser"]));
    let vault = open(&screen, "Passwords", (500, 0), &terminal(&["hunter"]));
    vault.set_class("keepassxc", "KeePassXC");
    let mut server = Mock::start().await;
    let mut daemon = home.spawn(&["run", "--model", "mock", "--remote", &server.url]);
    daemon.await_stderr("listening on").await;
    // The built-in watch's description is never answered, so the model is busy throughout.
    let _description = server.call().await.stream().say("A");

    let (mut shy, _) = Agent::start(&home, &[]).await;
    shy.refuses("list_windows", json!({}), "--windows").await;
    shy.refuses("read", json!({"window": "make"}), "--windows").await;
    shy.refuses("wait_for", json!({"display": 1}), "--windows").await;
    for tool in ["ask", "find"] {
        shy.refuses(tool, json!({"window": "make", "question": "What?"}), "--windows").await;
    }

    let (mut agent, _) = Agent::start(&home, &["--windows"]).await;
    let windows = agent.call("list_windows", json!({})).await;
    assert_eq!(
        windows["windows"].as_array().unwrap().iter().map(|it| &it["title"]).collect::<Vec<_>>(),
        ["make"]
    );
    agent.refuses("read", json!({"window": "KeePass"}), "excluded").await;
    agent.refuses("wait_for", json!({"window": "KeePass"}), "excluded").await;
    agent.refuses("read", json!({"window": "make", "lnes": true}), "lnes").await;

    let ended = |seconds| json!({"window": "make", "matches": "error|Finished", "timeout_seconds": seconds});
    assert_eq!(agent.call("wait_for", ended(1)).await["met"], false);
    let log = ["Compiling the parser", "error: 2 tests failed"];
    build.show_image(&terminal(&log));
    let result = agent.call("wait_for", ended(500)).await;
    assert_eq!((&result["met"], &result["text"]), (&json!(true), &json!(log.join("\n"))));
    let still = json!({"window": "make", "still_seconds": 0.5, "timeout_seconds": 500});
    assert_eq!(agent.call("wait_for", still).await, result);

    let early = agent.call("wait_for", json!({"window": "Warning", "timeout_seconds": 1})).await;
    assert_eq!((&early["met"], &early["state"]), (&json!(false), &json!("gone")));
    let message = page((400, 100), &[("The disk is almost full.", 20, 20), ("Free space: 12 MB", 20, 50)]);
    let _dialog = open(&screen, "Warning", (0, 300), &message);
    let said = agent.call("ask", json!({"window": "Warning", "question": "What does the dialog say?"})).await;
    assert_eq!(said["text"], "The disk is almost full.\nFree space: 12 MB");
    let space = json!({"window": "Warning", "question": "How much free space is there?", "type": "integer"});
    assert_eq!(agent.call("find", space).await["value"], 12);
    assert!(server.is_idle());
}

#[tokio::test]
async fn a_wait_for_a_yes_asks_once_for_each_change_and_not_for_a_caret() {
    let (screen, home) = desktop();
    let build = open(&screen, "make", (0, 0), &terminal(&["Compiling"]));
    let mut server = Mock::start().await;
    let daemon = home.daemon("mock", &format!("{SLEEPING}[remote]\nurl = '{}'", server.url)).await;
    let (mut agent, _) = Agent::start(&home, &["--windows"]).await;
    let wait = agent
        .call("wait_for", json!({"window": "make", "question": "Has it ended?", "timeout_seconds": 500}));
    let model = async {
        server.call().await.answer("{\"value\": false}");
        build.fill([200, 100, 10, 20], 0);
        let looks = async || daemon.status().await.watches[0].counters.unwrap().frames;
        let before = looks().await;
        eventually("a second to pass", async || (looks().await > before + 1).then_some(())).await;
        assert!(server.is_idle());
        build.show_image(&terminal(&["Compiling", "Done"]));
        server.call().await.answer("{\"value\": true}");
    };
    let (result, ()) = tokio::join!(wait, model);
    assert_eq!((&result["met"], &result["text"]), (&json!(true), &json!("Compiling\nDone")));
}
