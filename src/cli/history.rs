//! `glanced history`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use console::style;
use jiff::{Timestamp, tz::TimeZone};

use super::{
    common::Common,
    events, output,
    past::{self, HistorySource},
};
use crate::{
    proto::Reading,
    sink::Query,
    wire::{csv, json},
};

#[derive(clap::Args)]
pub struct Args {
    /// The watches to show, which need not exist any more [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The same as NAME; may be repeated
    #[arg(long = "watch", value_name = "NAME")]
    watches: Vec<String>,
    /// From this time on: 10m or 2d ago, 2026-12-25, '2026-12-25 10:00' or 2026-12-25T10:00:00Z
    #[arg(long, value_name = "TIME", value_parser = past::time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = past::time)]
    until: Option<Timestamp>,
    /// Only readings whose text has all of these words, in any letter case
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    search: Option<String>,
    /// Only the newest N readings [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Print CSV, in which a spreadsheet finds no formula
    #[arg(long)]
    csv: bool,
    /// Read the history that this config file names [default: the running daemon's, or else the
    /// default config's]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    ensure!(!(args.csv && common.json), "choose --csv or --json, not both");
    let past = HistorySource::find(&common.address, args.config.as_deref()).await?;
    let mut query = Query {
        watches: [args.names, args.watches].concat(),
        since: args.since,
        until: args.until,
        words: args.search.unwrap_or_default(),
        ..Query::default()
    };
    if let Some(limit) = args.limit {
        narrow_to_newest(&past, &mut query, limit as usize).await?;
    }
    let mut page = past.query(query.clone()).await?;
    if args.csv {
        output::write(csv::header(&csv::COLUMNS))?;
    }
    if page.is_empty() {
        output::note("no readings were found");
    }
    while let Some(last) = page.last() {
        query.after_id = last.id;
        if args.csv {
            output::write(
                page.iter()
                    .map(|reading| csv::row(&csv::COLUMNS, &json::reading(reading)))
                    .collect::<String>(),
            )?;
        } else if common.json {
            page.iter().try_for_each(|reading| output::json(&json::reading(reading)))?;
        } else {
            lines(&page)?;
        }
        page = if page.len() < query.limit { Vec::new() } else { past.query(query.clone()).await? };
    }
    Ok(())
}

/// Walks back a page at a time, so that no limit needs much memory.
async fn narrow_to_newest(past: &HistorySource, query: &mut Query, mut left: usize) -> Result<()> {
    let mut back = Query { newest_first: true, ..query.clone() };
    while left > 0 {
        back.limit = back.limit.min(left);
        let page = past.query(back.clone()).await?;
        let (Some(newest), Some(oldest)) = (page.first(), page.last()) else { break };
        query.before_id.get_or_insert(newest.id + 1);
        query.after_id = oldest.id.saturating_sub(1);
        back.before_id = Some(oldest.id);
        left = left.saturating_sub(page.len());
    }
    Ok(())
}

fn lines(page: &[Reading]) -> Result<()> {
    let width = page.iter().map(|reading| reading.watch.chars().count()).fold(0, usize::max);
    let zone = TimeZone::system();
    page.iter().try_for_each(|reading| {
        let time =
            Timestamp::from_second(reading.captured_at.unwrap_or_default().seconds).unwrap_or_default();
        output::line(format_args!(
            "{}  {:width$}  {}{}",
            style(zone.to_datetime(time).strftime("%F %T")).dim(),
            output::one_line(&reading.watch),
            output::one_line(
                &reading
                    .added
                    .as_ref()
                    .map_or_else(|| events::plain(&reading.value), |added| format!("+ {added}"))
            ),
            style(if reading.overtaken { "  (overtaken)" } else { "" }).dim(),
        ))
    })
}
