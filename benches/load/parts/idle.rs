//! What the daemon costs when little happens, and when the model is held to a budget.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

use super::{
    daemon::DaemonArgs,
    scene::{self, Scene},
};

const SPELL: Duration = Duration::from_secs(30);
const WHOLE_SCREEN: &str = "[[watch]]\nname = 'screen'\nevery = '500ms'\ntiles = false\nmax_tokens = 16\nask = 'Describe the screen.'";

pub async fn still_screens(args: &DaemonArgs) -> Result<()> {
    for (label, watches) in
        [("8 watches", scene::watches(8, "500ms").as_str()), ("the whole screen", WHOLE_SCREEN)]
    {
        let scene =
            Scene::start(args, &format!("unload_after = '40s'\n{watches}"), 8, |cell| 10 + cell).await?;
        let cpu = scene.cpu_during(sleep(SPELL)).await?;
        println!("{label} at 2 Hz, still: {cpu:.2}% of a core, {:.0} MB", scene.usage()?.megabytes);
        while scene.is_loaded().await? {
            sleep(Duration::from_secs(1)).await;
        }
        println!("  unloaded: {:.0} MB", scene.usage()?.megabytes);
        scene.cells[0].show("99");
        scene.settle().await?;
        println!(
            "  after one change: loaded {}, {:.0} MB",
            scene.is_loaded().await?,
            scene.usage()?.megabytes
        );
    }
    Ok(())
}

pub async fn budget(args: &DaemonArgs) -> Result<()> {
    let config = format!("time_budget = '25%'\n{}", scene::watches(3, "500ms"));
    let scene = Scene::start(args, &config, 3, |_| 0).await?;
    let (before, began) = (scene.status().await?, Instant::now());
    let (mut held_back, mut ticks) = (0, 0);
    while began.elapsed() < 4 * SPELL {
        ticks += 1;
        scene
            .cells
            .iter()
            .enumerate()
            .for_each(|(cell, window)| _ = window.show(&(3 * ticks + cell).to_string()));
        sleep(Duration::from_millis(500)).await;
        held_back += usize::from(scene.status().await?.counters.unwrap_or_default().over_budget);
    }
    let after = scene.status().await?;
    let [from, to] = [&before, &after].map(|status| status.counters.unwrap_or_default().model_micros);
    let share = Duration::from_micros(to - from).div_duration_f64(began.elapsed());
    let readings: Vec<_> =
        after.watches.iter().map(|watch| watch.counters.unwrap_or_default().model_readings).collect();
    println!(
        "budget 25%: {:.1}% of the time in the model; said so in {held_back} of {ticks} polls",
        100.0 * share
    );
    println!("  readings for each watch: {readings:?}");
    Ok(())
}
