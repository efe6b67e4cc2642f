//! `glanced sources`

use anyhow::Result;

use super::{common::Common, output};
use crate::{
    capture,
    config::Config,
    proto::{ListSourcesRequest, Rect, Sources},
    wire::json,
};

pub async fn run(common: &Common) -> Result<()> {
    // A running daemon's view is the one that counts: its screen and permissions may not be ours.
    let sources: Sources = match common.connect().await {
        Ok(mut daemon) => daemon.list_sources(ListSourcesRequest {}).await?.into_inner(),
        Err(error) if common.address.url().is_some() => return Err(error),
        Err(_) => {
            let screen = capture::system_screen();
            screen.exclude(&Config::load(None)?.exclude);
            screen.list()?.into()
        }
    };
    if common.json {
        let displays = sources.displays.iter().map(json::display);
        let others = sources.windows.iter().map(json::window).chain(sources.devices.iter().map(json::device));
        displays.chain(others).try_for_each(|line| output::json(&line))?;
    } else {
        tables(&sources)?;
    }
    sources.notes.iter().for_each(output::note);
    Ok(())
}

fn tables(sources: &Sources) -> Result<()> {
    let displays = sources.displays.iter().map(|display| {
        let remark = if display.main { "main" } else { "" };
        [display.number.to_string(), display.name.clone(), place(display.bounds), remark.to_owned()]
    });
    output::table(["display", "name", "size", ""], displays)?;
    output::line("")?;
    if !sources.devices.is_empty() {
        output::table(
            ["video", "name"],
            sources.devices.iter().map(|it| [it.video.clone(), it.name.clone()]),
        )?;
        output::line("")?;
    }
    if sources.windows.is_empty() {
        return output::line("no windows");
    }
    let windows = sources.windows.iter().map(|window| {
        let remark = if window.visible { "" } else { "hidden" };
        [window.title.clone(), window.app.clone(), place(window.bounds), remark.to_owned()]
    });
    output::table(["window", "app", "size", ""], windows)
}

fn place(bounds: Option<Rect>) -> String {
    let Rect { x, y, width, height } = bounds.unwrap_or_default();
    format!("{width}x{height} at {x},{y}")
}
