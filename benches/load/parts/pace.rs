//! Whether OCR follows numbers that change at a game's pace, and what that costs.

use std::time::Duration;

use anyhow::Result;
use glanced::proto::event::Kind;

use super::{
    daemon::DaemonArgs,
    scene::{self, Scene},
};

const NUMBERS: usize = 8;
const CHANGES_A_SECOND: u32 = 30;
const CHANGES: usize = 600;

fn value(change: usize, cell: usize) -> usize {
    100 + (7 * change + 111 * cell) % 900
}

pub async fn run(args: &DaemonArgs) -> Result<()> {
    let args = DaemonArgs { uses_ocr: true, ..args.clone() };
    let scene = Scene::start(&args, &scene::watches(NUMBERS, "16ms"), NUMBERS, |cell| value(0, cell)).await?;
    let mut events = scene.subscribe(Vec::new()).await?;
    let listener = tokio::spawn(async move {
        let mut read = vec![Vec::new(); NUMBERS];
        while let Ok(Some(event)) = events.message().await {
            if let Some(Kind::Reading(reading)) = event.kind {
                read[reading.watch.parse::<usize>().unwrap_or(0)].push(reading.text.parse().unwrap_or(0));
            }
        }
        read
    });
    let play = async {
        let mut pace = tokio::time::interval(Duration::from_secs(1) / CHANGES_A_SECOND);
        for change in 1..=CHANGES {
            pace.tick().await;
            (0..NUMBERS).for_each(|cell| _ = scene.cells[cell].show(&value(change, cell).to_string()));
        }
    };
    let cpu = scene.cpu_during(play).await?;
    scene.settle().await?;
    let (megabytes, is_loaded) = (scene.usage()?.megabytes, scene.is_loaded().await?);
    drop(scene);
    let read: Vec<Vec<usize>> = listener.await?;
    let followed =
        |cell: usize| (1..=CHANGES).filter(|&change| read[cell].contains(&value(change, cell))).count();
    println!(
        "{NUMBERS} numbers at {CHANGES_A_SECOND} Hz: {} of {} values read, {cpu:.0}% of a core, {megabytes:.0} MB; \
         model loaded: {is_loaded}",
        (0..NUMBERS).map(followed).sum::<usize>(),
        NUMBERS * CHANGES,
    );
    Ok(())
}
