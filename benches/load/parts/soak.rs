//! A long run in which frames, clients and the config keep changing.

use std::{
    collections::VecDeque,
    fs,
    time::{Duration, Instant},
};

use anyhow::Result;
use glanced::proto;
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{
    daemon::DaemonArgs,
    scene::{self, Scene},
};

const CELLS: usize = 8;
const TICK: Duration = Duration::from_millis(250);
const REPORTS: u32 = 10;
/// The caches are small enough to fill up early, so that any later growth is a leak.
const SETTINGS: &str = "max_tokens = 8\n[cache]\nanswers = '4KB'\nfeatures = '1MB'\nprefixes = '8MB'\n";

pub async fn run(args: &DaemonArgs, time: Duration) -> Result<()> {
    let config = |watches| format!("{SETTINGS}{}", scene::watches(watches, "250ms"));
    let scene = Scene::start(args, &config(CELLS), CELLS, |cell| cell).await?;
    let mut random = StdRng::seed_from_u64(1);
    let (mut subscribers, mut asks) = (VecDeque::new(), VecDeque::new());
    println!(
        "| Minute | Memory | Threads | Descriptors | Model requests | Cancelled |\n|---|---|---|---|---|---|"
    );
    let (began, mut tick) = (Instant::now(), 0u32);
    for report in 1..=REPORTS {
        while began.elapsed() < time * report / REPORTS {
            tick += 1;
            // Most values return, and some are new.
            let most = if random.random_bool(0.99) { 4 } else { 100_000 };
            scene.cells[random.random_range(0..CELLS)].show(&random.random_range(0..most).to_string());
            // These subscribers never read, and these asks are abandoned at arbitrary times.
            subscribers.push_front(scene.subscribe(Vec::new()).await?);
            subscribers.truncate(16);
            if tick.is_multiple_of(80) {
                let images = vec![proto::Image::from_watch("0")];
                let request =
                    proto::AskRequest { question: format!("Question {tick}?"), images, ..Default::default() };
                asks.push_front(scene.daemon.client.clone().ask(request).await?);
                asks.truncate(random.random_range(0..3));
            }
            if tick.is_multiple_of(20) {
                let folder = scene.daemon.folder.path();
                fs::write(folder.join("next.toml"), config(CELLS - (tick / 20 % 3) as usize))?;
                fs::rename(folder.join("next.toml"), folder.join("config.toml"))?;
            }
            tokio::time::sleep(TICK).await;
        }
        let (usage, counters) = (scene.usage()?, scene.status().await?.counters.unwrap_or_default());
        println!(
            "| {:.0} | {:.1} MB | {} | {} | {} | {} |",
            began.elapsed().as_secs_f64() / 60.0,
            usage.megabytes,
            usage.threads,
            usage.descriptors,
            counters.answer_misses,
            counters.cancelled
        );
    }
    Ok(())
}
