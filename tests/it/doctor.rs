//! `glanced doctor`

use serde_json::Value;

use crate::support::{xvfb::Xvfb, *};

fn failures(lines: &[Value]) -> Vec<(&str, &str)> {
    let failed = lines.iter().filter(|line| line["ok"] == false);
    failed.map(|line| (line["check"].as_str().unwrap(), line["message"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_ready_machine_passes_every_check() {
    let server = Xvfb::start();
    let home = Home::with_ocr().with_env("DISPLAY", server.display());
    let lines = home.run(&["doctor", "--json", "--model", REAL_MODEL]).await.succeeded().json();
    let checks: Vec<_> = lines.iter().map(|line| line["check"].as_str().unwrap()).collect();
    assert_eq!(checks, ["config", "daemon", "capture", "ocr", "model", "engine", "reading"]);
}

#[tokio::test]
async fn a_missing_screen_and_a_model_that_cannot_read_are_named() {
    let finished = Home::new().run(&["doctor", "--json", "--model", TINY_MODEL]).await;
    assert!(!finished.status.success());
    let lines: Vec<_> = finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [("capture", screen), ("reading", reading)] = failures(&lines)[..] else { panic!("{lines:?}") };
    assert!(screen.contains("DISPLAY") && reading.contains("--model"));
}

#[tokio::test]
async fn a_gpu_library_that_does_not_load_is_reported() {
    let home = Home::new().with_env("GGML_BACKEND_PATH", "./missing.so");
    let _daemon = home.daemon(TINY_MODEL, "").await;
    home.run(&["ask", "--max-tokens", "1", "Hello?"]).await;
    for args in [&["status"][..], &["status", "--json"], &["doctor", "--model", TINY_MODEL]] {
        let printed = home.run(args).await.stdout;
        assert!(printed.contains("gave no GPU") && printed.contains("missing.so"), "{printed}");
    }
}
