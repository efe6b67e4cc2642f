//! Prints the events of watches, for `watch`, `replay` and `demo`.

use std::{collections::HashSet, mem};

use anyhow::Result;
use console::style;
use jiff::{Timestamp, tz::TimeZone};

use super::output;
use crate::proto::{self, capture::State, event::Kind};
use crate::wire::json;

pub const OVER_BUDGET: &str = "watches are slowed down to keep the model within its `time_budget`";

/// What a reading's line starts with.
#[derive(Clone, Copy)]
pub enum Label {
    Time,
    Frame,
}

pub struct Printer {
    json: bool,
    label: Label,
    /// The width of the longest name so far.
    name_width: usize,
    /// The watches that were last reported as unavailable.
    blind: HashSet<String>,
    over_budget: bool,
}

impl Printer {
    pub fn new(json: bool, label: Label) -> Self {
        Self { json, label, name_width: 0, blind: HashSet::new(), over_budget: false }
    }

    /// Makes room for names that are known in advance.
    pub fn align<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.name_width =
            names.into_iter().map(|name| name.chars().count()).fold(self.name_width, usize::max);
    }

    pub fn print(&mut self, event: &proto::Event) -> Result<()> {
        let Some(event) = &event.kind else { return Ok(()) };
        if self.json {
            return output::json(&json::event(event));
        }
        match event {
            Kind::Reading(reading) | Kind::Overtaken(reading) => self.reading(reading)?,
            Kind::Capture(change) => self.capture(change),
            Kind::Failed(failed) => output::note(format_args!("{}: {}", failed.watch, failed.message)),
            Kind::Removed(removed) => output::note(format_args!("{}: removed", removed.watch)),
            Kind::Skipped(skipped) => {
                output::note(format_args!("fell behind and skipped {} events", skipped.events))
            }
            Kind::Missed(missed) => output::note(format_args!("readings may be missing: {}", missed.message)),
            Kind::Heartbeat(heartbeat) => {
                if !mem::replace(&mut self.over_budget, heartbeat.over_budget) && heartbeat.over_budget {
                    output::note(OVER_BUDGET);
                }
            }
            Kind::Changed(_) | Kind::Token(_) => {}
        }
        Ok(())
    }

    fn reading(&mut self, reading: &proto::Reading) -> Result<()> {
        self.align([reading.watch.as_str()]);
        let label = match self.label {
            Label::Time => local_time(reading.captured_at.unwrap_or_default()),
            Label::Frame => format!("frame {:<4}", reading.frame),
        };
        let cut = if reading.truncated { ", cut short" } else { "" };
        let source = format!("{}, {}{cut}", json::served_by(reading), output::duration(reading.latency_ms));
        let source = match reading.served_by() {
            _ if reading.overtaken => style(format!("{source}, overtaken")).yellow(),
            _ if reading.stale => style(format!("{source}, stale")).yellow(),
            proto::ServedBy::Cache => style(source).green(),
            _ => style(source).dim(),
        };
        output::line(format_args!(
            "{}  {:width$}  {:6}  {source}",
            style(label).dim(),
            output::one_line(&reading.watch),
            style(output::one_line(&plain(&reading.value))).bold(),
            width = self.name_width,
        ))
    }

    fn capture(&mut self, change: &proto::CaptureChanged) {
        let watch = &change.watch;
        match change.capture.as_ref().map(proto::Capture::state) {
            Some(State::Starting) => {}
            Some(State::Live) => {
                if self.blind.remove(watch) {
                    output::note(format_args!("{watch}: live again"));
                }
            }
            _ => {
                self.blind.insert(watch.clone());
                output::note(format_args!("{watch}: {}", capture_state(&change.capture)));
            }
        }
    }
}

pub fn plain(value: &Option<proto::Value>) -> String {
    crate::value::plain(&json::value(value))
}

pub fn capture_state(capture: &Option<proto::Capture>) -> String {
    match json::capture(capture) {
        (state, Some(message)) => format!("{state}: {}", output::one_line(message)),
        (state, None) => state,
    }
}

fn local_time(time: prost_types::Timestamp) -> String {
    let time = Timestamp::from_second(time.seconds).unwrap_or_default();
    TimeZone::system().to_datetime(time).time().to_string()
}
