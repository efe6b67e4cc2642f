//! Many watches and subscribers, with every reading served from the cache.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use glanced::proto::{Event, ServedBy, WatchStatus, event::Kind};
use tokio::time::{Instant, sleep, timeout_at};
use tonic::Streaming;

use super::{
    daemon::DaemonArgs,
    scene::{self, Scene},
};

const CHANGES: usize = 300;
/// This is not a multiple of the watches' interval, so changes fall anywhere between two captures.
const BETWEEN_CHANGES: Duration = Duration::from_millis(53);

pub async fn run(args: &DaemonArgs) -> Result<()> {
    println!(
        "| Watches | Subscribers | Each follows | Median | 99th percentile | Fewest readings | CPU | Memory |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for count in [10, 100] {
        let scene = Scene::start(args, &scene::watches(count, "50ms"), count, |_| 1).await?;
        scene.cells[0].show("2");
        scene.settle().await?;
        scene.cells[0].show("1");
        let mut shown = vec![1; count];
        for follows_all in [false, true] {
            scene.settle().await?;
            measure(&scene, &mut shown, follows_all).await?;
        }
    }
    Ok(())
}

/// Runs until every watch has had a new reading from the model.
pub async fn crowd(args: &DaemonArgs) -> Result<()> {
    const WATCHES: usize = 100;
    let scene = Scene::start(args, &scene::watches(WATCHES, "500ms"), WATCHES, |_| 1).await?;
    let _subscribers = try_join_all((0..2 * WATCHES).map(|_| scene.subscribe(Vec::new()))).await?;
    let counts = async || {
        let count = |watch: WatchStatus| watch.counters.unwrap_or_default().model_readings;
        anyhow::Ok(scene.status().await?.watches.into_iter().map(count).collect::<Vec<_>>())
    };
    let (before, began) = (counts().await?, Instant::now());
    for round in 1.. {
        for (cell, window) in scene.cells.iter().enumerate() {
            window.show(&(WATCHES * round + cell).to_string());
        }
        sleep(Duration::from_secs(5)).await;
        let gained: Vec<_> = counts().await?.iter().zip(&before).map(|(now, before)| now - before).collect();
        if !gained.contains(&0) {
            let (most, time) = (gained.iter().max().unwrap_or(&0), began.elapsed());
            println!("all {WATCHES} watches were read within {time:.0?}, and none more than {most} times");
            break;
        }
    }
    Ok(())
}

async fn measure(scene: &Scene, shown: &mut [usize], follows_all: bool) -> Result<()> {
    let count = shown.len();
    let end = Instant::now()
        + (BETWEEN_CHANGES + Duration::from_millis(5)) * CHANGES as u32
        + Duration::from_secs(3);
    let mut listeners = Vec::new();
    for subscriber in 0..2 * count {
        let watches = if follows_all { Vec::new() } else { vec![(subscriber % count).to_string()] };
        listeners.push(tokio::spawn(listen(scene.subscribe(watches).await?, SystemTime::now(), end)));
    }
    sleep(Duration::from_secs(1)).await;
    let before = scene.status().await?;
    let change_in_turn = async {
        for cell in (0..count).cycle().take(CHANGES) {
            shown[cell] = 3 - shown[cell];
            scene.cells[cell].show(&shown[cell].to_string());
            sleep(BETWEEN_CHANGES).await;
        }
    };
    let cpu = scene.cpu_during(change_in_turn).await?;
    let megabytes = scene.usage()?.megabytes;

    let mut delays = Vec::new();
    for listener in listeners {
        delays.extend(listener.await??);
    }
    delays.sort();
    ensure!(!delays.is_empty(), "no reading arrived");
    let [median, worst] = [50, 99].map(|percent| delays[delays.len() * percent / 100].as_secs_f64() * 1000.0);
    let readings = |status: &WatchStatus| status.counters.unwrap_or_default().cache_readings;
    let after = scene.status().await?;
    let fewest =
        after.watches.iter().zip(&before.watches).map(|(a, b)| readings(a) - readings(b)).min().unwrap_or(0);
    let follows = if follows_all { "all" } else { "one" };
    println!(
        "| {count} | {} | {follows} | {median:.2} ms | {worst:.2} ms | {fewest} of {} | {cpu:.1}% | {megabytes:.0} MB |",
        2 * count,
        CHANGES / count
    );
    Ok(())
}

/// The time from each frame's capture to its reading's arrival.
async fn listen(mut events: Streaming<Event>, since: SystemTime, end: Instant) -> Result<Vec<Duration>> {
    let mut delays = Vec::new();
    while let Ok(event) = timeout_at(end, events.message()).await {
        let Some(Event { kind: Some(Kind::Reading(reading)) }) = event? else { continue };
        let captured = SystemTime::try_from(reading.captured_at.unwrap_or_default())?;
        if captured > since && reading.served_by() == ServedBy::Cache {
            delays.push(captured.elapsed()?);
        }
    }
    Ok(delays)
}
