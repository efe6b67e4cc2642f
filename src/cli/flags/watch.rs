//! The flags that name a part of the screen, and those that make a watch of it.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::answer::AnswerFlags;
use crate::{
    proto::{self, region, watch::Source},
    spec::{Focus, GateMode, Video, parse_time},
};

/// A part of the screen that need not be watched.
#[derive(Args)]
pub struct RegionFlags {
    /// A part of a window's title or app name
    #[arg(long, value_name = "TEXT", conflicts_with = "display")]
    window: Option<String>,
    /// A display's number or name
    #[arg(long, value_name = "DISPLAY")]
    display: Option<String>,
    /// A stream's URL, a camera or a video file
    #[arg(long, value_name = "VIDEO", conflicts_with_all = ["window", "display"])]
    video: Option<String>,
    /// The region within the source [default: all of it]
    #[arg(long, value_name = "X,Y,W,H", value_parser = rect, allow_hyphen_values = true)]
    rect: Option<proto::Rect>,
}

impl RegionFlags {
    /// `None` if no flag was given.
    pub fn image(self) -> Option<proto::Image> {
        let source =
            self.window.map(region::Source::Window).or(self.display.map(region::Source::DisplayName));
        let source = source.or(self.video.map(in_full).map(region::Source::Video));
        (source.is_some() || self.rect.is_some())
            .then(|| proto::Image::from_region(proto::Region { source, rect: self.rect }))
    }
}

#[derive(Clone, Copy)]
pub enum WatchRect {
    Auto,
    Fixed(proto::Rect),
}

impl WatchRect {
    /// A watch's `rect` and `auto_rect`.
    pub fn fields(self) -> (Option<proto::Rect>, bool) {
        match self {
            Self::Auto => (None, true),
            Self::Fixed(rect) => (Some(rect), false),
        }
    }
}

#[derive(Args)]
pub struct WatchName {
    /// The watch's name
    pub name: String,
}

/// The keys of a `[[watch]]`. The daemon checks them.
#[derive(Args)]
pub struct WatchFlags {
    /// The question to ask about the region
    #[arg(long, value_name = "QUESTION")]
    ask: Option<String>,
    /// A part of a window's title or app name
    #[arg(long, value_name = "TEXT", conflicts_with = "display")]
    window: Option<String>,
    /// A display's number or name [default: the main display]
    #[arg(long, value_name = "DISPLAY")]
    display: Option<String>,
    /// A stream's URL, a camera or a video file
    #[arg(long, value_name = "VIDEO", conflicts_with_all = ["window", "display"])]
    video: Option<String>,
    /// The region within the source, or auto to find it from the question [default: all of it]
    #[arg(long, value_name = "X,Y,W,H", value_parser = watch_rect, allow_hyphen_values = true)]
    rect: Option<WatchRect>,
    /// The time between looks, such as 500ms [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    every: Option<Duration>,
    /// The colour of the value, such as '#ff0000', where its background moves
    #[arg(long, value_name = "COLOR")]
    text_color: Option<String>,
    /// A box within the region whose changes do not count; may be repeated
    #[arg(long, value_name = "X,Y,W,H", value_parser = rect, allow_hyphen_values = true)]
    ignore: Vec<proto::Rect>,
    /// What counts as a change [default: auto]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    gate: Option<GateMode>,
    /// Which part of the region the model is shown [default: all]
    #[arg(long, value_name = "PART", ignore_case = true)]
    focus: Option<Focus>,
    /// How long a value must hold before it is reported, such as 300ms [default: 0s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    settle: Option<Duration>,
    #[command(flatten)]
    answer: AnswerFlags,
}

impl WatchFlags {
    /// Changes the keys that the flags name, and keeps the others.
    pub fn apply(self, old: proto::Watch) -> Result<proto::Watch> {
        let other = self.display.map(Source::DisplayName).or(self.video.map(in_full).map(Source::Video));
        let (rect, auto_rect) = self.rect.map_or((old.rect, old.auto_rect), WatchRect::fields);
        Ok(proto::Watch {
            source: self.window.map(Source::Window).or(other).or(old.source),
            rect,
            auto_rect,
            focus: self.focus.map_or(old.focus, |focus| proto::watch::Focus::from(focus).into()),
            every: self.every.map(TryInto::try_into).transpose()?.or(old.every),
            ask: self.ask.unwrap_or(old.ask),
            task: self.answer.task(old.task),
            r#type: self.answer.kind.value_type(old.r#type),
            min_confidence: self.answer.min_confidence.or(old.min_confidence),
            text_color: self.text_color.unwrap_or(old.text_color),
            ignore: if self.ignore.is_empty() { old.ignore } else { self.ignore },
            gate: self.gate.map_or(old.gate, |gate| proto::watch::Gate::from(gate).into()),
            settle: self.settle.map(TryInto::try_into).transpose()?.or(old.settle),
            max_tokens: self.answer.max_tokens.or(old.max_tokens),
            detail: Some(self.answer.detail(old.detail.unwrap_or_default())),
            ..old
        })
    }
}

/// Makes a file's path absolute, since the daemon runs in another folder.
fn in_full(video: String) -> String {
    let path = Video::is_path(&video).then(|| std::path::absolute(video.trim()).ok()).flatten();
    path.map_or(video, |path| path.display().to_string())
}

/// Takes the brackets and spaces of a rect that was copied from a config file, too.
fn rect(text: &str) -> Result<proto::Rect, &'static str> {
    let list = format!("[{}]", text.trim().trim_matches(['[', ']']));
    let (x, y, width, height) = serde_json::from_str(&list).map_err(|_| "expected x,y,width,height")?;
    Ok(proto::Rect { x, y, width, height })
}

pub fn watch_rect(text: &str) -> Result<WatchRect, &'static str> {
    if text.trim().eq_ignore_ascii_case("auto") {
        Ok(WatchRect::Auto)
    } else {
        rect(text).map(WatchRect::Fixed)
    }
}
