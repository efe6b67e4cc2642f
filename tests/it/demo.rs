//! `glanced demo`

use serde_json::{Value, json};

use crate::support::{Home, REAL_MODEL, hub::MockHub};

#[tokio::test]
async fn the_demo_reads_its_hud_and_ends() {
    let readings = Home::with_ocr().run(&["demo", "--json", "--model", REAL_MODEL]).await.readings();
    let of = |watch: &str| {
        let own = readings.iter().filter(|reading| reading["watch"] == watch);
        own.map(|reading| json!([reading["value"], reading["served_by"]])).collect::<Value>()
    };
    assert_eq!(
        of("health"),
        (17..=97).rev().step_by(4).map(|health| json!([health, "ocr"])).collect::<Value>()
    );
    assert_eq!(of("ammo"), (14..=24).rev().map(|ammo| json!([ammo, "ocr"])).collect::<Value>());
    let says = |watch, word| of(watch)[0][0].as_str().unwrap().to_lowercase().contains(word);
    assert!(says("scene", "house") && says("roof", "red"), "{readings:?}");
}

#[tokio::test]
async fn only_the_demo_falls_back_and_only_from_the_default_model() {
    let hub = MockHub::start().await;
    hub.refuse();
    let home = hub.home().with_env("GLANCED_OCR", "builtin");
    home.run(&["demo"]).await.failed_naming(&format!("falls back to {REAL_MODEL}"));

    home.write("config.toml", "");
    for args in [["demo", "--model", "someone/gated"], ["run", "--config", "config.toml"]] {
        let refused = home.run(&args).await;
        refused.failed_naming("error");
        assert!(!refused.stderr.contains("falls back"), "{}", refused.stderr);
    }
}
