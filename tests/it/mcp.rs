//! `glanced mcp`, through the official Python client.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use crate::{
    examples::{checkout, python},
    support::{Home, TINY_MODEL, patiently},
    watches::{SCORE, arcade},
};

pub struct Agent {
    bridge: Child,
    results: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    /// Starts the Python client on `glanced mcp`, and returns it with the list of tools.
    pub async fn start(home: &Home, flags: &[&str]) -> (Self, Value) {
        let mut command = home.program(python());
        command
            .arg(checkout("tests/clients/mcp_bridge.py"))
            .args([env!("CARGO_BIN_EXE_glanced"), "mcp"])
            .args(flags);
        let mut bridge = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let mut agent = Self { results: BufReader::new(bridge.stdout.take().unwrap()).lines(), bridge };
        let tools = agent.result().await["tools"].take();
        (agent, tools)
    }

    async fn result(&mut self) -> Value {
        let line = patiently("a result", self.results.next_line()).await.unwrap();
        serde_json::from_str(&line.expect("the client has ended")).unwrap()
    }

    async fn try_call(&mut self, tool: &str, arguments: Value) -> Value {
        let line = format!("{}\n", json!([tool, arguments]));
        self.bridge.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        self.result().await
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.try_call(tool, arguments).await;
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    pub async fn refuses(&mut self, tool: &str, arguments: Value, cause: &str) {
        let result = self.try_call(tool, arguments).await;
        assert!(result["isError"] == true && result["content"].to_string().contains(cause), "{result}");
    }
}

#[tokio::test]
async fn an_agent_lists_reads_asks_waits_and_searches() {
    let (_screen, window, home) = arcade();
    let (mut agent, tools) = Agent::start(&home, &[]).await;
    let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(
        names,
        ["ask", "find", "list_watches", "list_windows", "read", "read_watch", "search_history", "wait_for"]
    );
    agent.refuses("list_watches", json!({}), "glanced run").await;

    let daemon = home.daemon(TINY_MODEL, &SCORE.replace("integer", "text")).await;
    let first =
        agent.call("wait_for", json!({"watch": "score", "matches": ".", "timeout_seconds": 500})).await;
    let (met, first) = (&first["met"], &first["reading"]);
    assert_eq!((met, &first["id"]), (&json!(true), &json!(1)));
    let read = agent.call("read_watch", json!({"watch": "score"})).await;
    assert_eq!((&read["fresh"], &read["reading"]), (&json!(true), first));
    assert_eq!(agent.call("list_watches", json!({})).await["watches"], json!([read]));
    let question = json!({"watch": "score", "question": "What number is shown?", "type": "text"});
    assert_eq!(agent.call("ask", question).await["text"], first["text"]);

    let held =
        json!({"watch": "score", "equals": first["value"], "hold_seconds": 0.1, "timeout_seconds": 500});
    assert_eq!(agent.call("wait_for", held).await["met"], true);
    assert_eq!(agent.call("wait_for", json!({"watch": "score", "timeout_seconds": 0.2})).await["met"], false);
    agent.refuses("wait_for", json!({"watch": "score", "below": 5}), "integer").await;
    agent.refuses("wait_for", json!({"watch": "score", "timeout_seconds": -1}), "timeout_seconds").await;
    agent.refuses("ask", json!({"question": "What is on the screen?"}), "list_watches").await;
    agent.refuses("read_watch", json!({"watch": "scores"}), "did you mean").await;

    // Nothing can be read in a window of one colour.
    let mut events = daemon.subscribe(&[]).await;
    events.reading().await;
    window.fill([0, 0, 160, 80], 0xff_ffff);
    events.reading().await;
    daemon.process.stop(Signal::TERM).await;
    let newest = agent.call("search_history", json!({"watch": "score", "since": "1h", "limit": 1})).await;
    assert_eq!((&newest["readings"][0]["id"], &newest["more"]), (&json!(2), &json!(true)));
    let rest = agent.call("search_history", json!({"before_id": 2})).await;
    assert_eq!(rest, json!({"readings": [first], "more": false}));
}
