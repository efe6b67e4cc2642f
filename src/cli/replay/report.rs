//! What a replay prints: its events or a table of its readings, above a progress bar.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

use crate::{
    capture::Replay,
    cli::{
        events::{Label, Printer},
        output,
    },
    events::Event,
    proto,
    spec::WatchSpec,
    wire::{csv, json},
};

const COLUMNS: [&str; 8] =
    ["position_ms", "frame", "watch", "value", "text", "confidence", "served_by", "rect"];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Lines,
    Json,
    Csv,
}

pub struct Report {
    form: Form,
    printer: Printer,
    /// It is hidden unless standard error is a terminal.
    bar: ProgressBar,
}

impl Report {
    pub fn start(form: Form, watches: &[WatchSpec], recording: &Replay) -> Result<Self> {
        let mut printer = Printer::new(false, Label::Frame);
        printer.align(watches.iter().map(|watch| watch.name.as_str()));
        if form == Form::Csv {
            output::write(csv::header(&COLUMNS))?;
        }
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let length = if bar.is_hidden() { None } else { recording.length() };
        length.inspect(|length| bar.set_length(length.as_secs()));
        let template =
            if length.is_some() { "{wide_bar} {pos}/{len} s, {eta} left" } else { "{spinner} {pos} s" };
        bar.set_style(ProgressStyle::with_template(template)?);
        Ok(Self { form, printer, bar })
    }

    pub fn reach(&self, position: Duration) {
        self.bar.set_position(position.as_secs());
    }

    /// `began_at` stands for the recording's start.
    pub fn print(&mut self, event: &Event, began_at: SystemTime) -> Result<()> {
        let message = proto::Event::from(event.clone());
        let Some(kind) = &message.kind else { return Ok(()) };
        let mut object = json::event(kind);
        let mut as_row = None;
        if let Event::Reading(reading) = event {
            let placed: &mut Value = if reading.overtaken { &mut object["reading"] } else { &mut object };
            let position = reading.captured_at.duration_since(began_at).unwrap_or_default();
            placed["position_ms"] = (position.as_millis() as u64).into();
            as_row = (self.form == Form::Csv).then(|| csv::row(&COLUMNS, placed));
        }
        match as_row {
            Some(row) => self.bar.suspend(|| output::write(row)),
            None if self.form == Form::Json => self.bar.suspend(|| output::json(&object)),
            None if matches!(event, Event::Changed { .. }) => Ok(()),
            None => self.bar.suspend(|| self.printer.print(&message)),
        }
    }
}
