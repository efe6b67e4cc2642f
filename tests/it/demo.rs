//! `glanced demo`

use serde_json::{Value, json};

use crate::support::{Home, REAL_MODEL, hub::MockHub};

#[tokio::test]
async fn the_demo_reads_its_hud_and_ends() {
    let readings = Home::new().run(&["demo", "--json", "--model", REAL_MODEL]).await.readings();
    let of = |watch: &str| {
        let own = readings.iter().filter(|reading| reading["watch"] == watch);
        own.map(|reading| json!([reading["value"], reading["served_by"]])).collect::<Value>()
    };
    assert_eq!(of("health"), json!([[87, "model"], [62, "model"], [35, "model"], [87, "cache"]]));
    assert_eq!(of("ammo"), json!([[12, "model"], [11, "model"], [12, "cache"]]));
}

#[tokio::test]
async fn only_the_demo_falls_back_and_only_from_the_default_model() {
    let hub = MockHub::start().await;
    hub.refuse();
    let home = hub.home();
    home.run(&["demo"]).await.failed_naming(&format!("falls back to {REAL_MODEL}"));

    home.write("config.toml", "");
    for args in [["demo", "--model", "someone/gated"], ["run", "--config", "config.toml"]] {
        let refused = home.run(&args).await;
        refused.failed_naming("error");
        assert!(!refused.stderr.contains("falls back"), "{}", refused.stderr);
    }
}
