//! `glanced status`

use anyhow::Result;
use console::style;
use indicatif::HumanBytes;

use super::{common::Common, events, output};
use crate::proto::{
    Counters, DaemonStatus, GetStatusRequest, HistoryStatus, Model, Ocr, Tcp, TriggerStatus, WatchCounters,
    WatchStatus,
};
use crate::wire::json;

pub async fn run(common: &Common) -> Result<()> {
    let status = common.connect().await?.get_status(GetStatusRequest {}).await?.into_inner();
    let socket = match common.address.url() {
        Some(url) => url.to_owned(),
        None => common.socket()?.display().to_string(),
    };
    if common.json {
        return output::json(&json::status(&status, &socket));
    }
    let model = status.model.clone().unwrap_or_default();
    let config = if status.config_path.is_empty() { "none" } else { &status.config_path };
    fact("daemon", &format!("glanced {}, pid {}, on {socket}", status.version, status.pid))?;
    if let Some(Tcp { address, tls, access, token_file }) = &status.tcp {
        let scheme = if *tls { "https" } else { "http" };
        fact("tcp", &format!("{scheme}://{address}, with {access} access for the token in {token_file}"))?;
    }
    fact("state", format!("{}: {}", json::daemon_state(&status), status.problem).trim_end_matches(": "))?;
    fact("config", config)?;
    if !status.config_error.is_empty() {
        fact("", &format!("the last edit is not applied: {}", status.config_error))?;
    }
    fact("model", &describe_model(&model))?;
    match &model.remote {
        Some(remote) => {
            fact("remote", &format!("{}; up to {} requests at once", remote.notice, remote.in_flight))?
        }
        None => fact("engine", &describe_engine(&model))?,
    }
    if let Some(hardware) = model.hardware.as_ref().filter(|hardware| !hardware.fallback.is_empty()) {
        fact("", &format!("not on the GPU: {}", hardware.fallback))?;
    }
    if let Some(Ocr { name, ready, error }) = &status.ocr {
        let state = if *ready || name == "off" {
            ""
        } else if error.is_empty() {
            ", loading"
        } else {
            ", failed"
        };
        fact("ocr", &format!("{name}{state}"))?;
    }
    if status.counters.is_some_and(|counters| counters.over_budget) {
        fact("budget", events::OVER_BUDGET)?;
    }
    fact("history", &describe_history(&status.history.clone().unwrap_or_default()))?;
    for mirror in &status.mirrors {
        let problem = if mirror.error.is_empty() { "" } else { ", failing: " };
        fact("mirror", &format!("{} in {}{problem}{}", mirror.watch, mirror.file, mirror.error))?;
    }
    output::line("")?;
    watches(&status.watches)?;
    triggers(&status.triggers)?;
    output::line("")?;
    savings(&status)
}

/// Tells what became of a watch that a command has just altered.
pub fn confirm(status: &WatchStatus, done: &str, common: &Common) -> Result<()> {
    if common.json {
        return output::json(&json::watch_status(status));
    }
    output::line(format_args!("{done} {}", output::one_line(name(status))))
}

pub fn total(watches: &[WatchStatus], count: fn(WatchCounters) -> u64) -> u64 {
    watches.iter().filter_map(|watch| watch.counters).map(count).sum()
}

fn name(status: &WatchStatus) -> &str {
    status.watch.as_ref().map_or("", |watch| &watch.name)
}

fn fact(label: &str, text: &str) -> Result<()> {
    output::line(format_args!("{:9} {}", style(label).bold(), output::one_line(text)))
}

fn describe_model(model: &Model) -> String {
    let name = format!("{} {}", model.name, model.quant);
    let detail = match &model.loading {
        Some(step) if step.total_bytes > 0 => {
            format!(" ({}, {} of {})", step.step, HumanBytes(step.done_bytes), HumanBytes(step.total_bytes))
        }
        Some(step) => format!(" ({})", step.step),
        None if model.error.is_empty() => String::new(),
        None => format!(": {}", model.error),
    };
    format!("{}, {}{detail}", name.trim_end(), json::model_state(model))
}

fn describe_engine(model: &Model) -> String {
    let Some(hardware) = &model.hardware else { return model.engine.clone() };
    let features = hardware.cpu_features.join(" ");
    format!(
        "{} on {}; threads: {}; CPU features: {features}",
        model.engine, hardware.device, hardware.threads
    )
}

fn describe_history(history: &HistoryStatus) -> String {
    let state = match history.error.as_str() {
        _ if !history.enabled => return "off".to_owned(),
        "" => format!("{} readings in {}", history.readings, history.path),
        error => format!("failing: {error}"),
    };
    if history.lost > 0 { format!("{state}; {} readings were not stored", history.lost) } else { state }
}

fn triggers(triggers: &[TriggerStatus]) -> Result<()> {
    if triggers.is_empty() {
        return Ok(());
    }
    let rows = triggers.iter().map(|it| {
        let [fired, failed, dropped] = [it.fired, it.failures, it.dropped].map(|count| count.to_string());
        [
            format!("{} {}", it.watch, it.condition),
            it.action.clone(),
            fired,
            failed,
            dropped,
            it.error.clone(),
        ]
    });
    output::line("")?;
    output::table(["trigger", "action", "fired", "failed", "dropped", ""], rows)
}

fn watches(watches: &[WatchStatus]) -> Result<()> {
    if watches.is_empty() {
        return output::line("no watches; `glanced add` starts one");
    }
    let rows = watches.iter().map(|status| {
        let counters = status.counters.unwrap_or_default();
        let value = status.reading.as_ref().map_or_else(String::new, |reading| {
            let value = events::plain(&reading.value);
            format!(
                "{}{}",
                console::truncate_str(&value, 40, "…"),
                if reading.stale { " (stale)" } else { "" }
            )
        });
        let state = match status.error.as_str() {
            "" if !status.why_null.is_empty() && status.reading.as_ref().is_some_and(|it| !it.stale) => {
                format!("null: {}", status.why_null)
            }
            "" => events::capture_state(&status.capture),
            error => format!("failing: {error}"),
        };
        let [frames, ocr, model, cache] = [
            counters.frames,
            counters.ocr_readings + counters.pixel_readings,
            counters.model_readings,
            counters.cache_readings,
        ]
        .map(|count| count.to_string());
        [name(status).to_owned(), json::task(status), value, frames, ocr, model, cache, state]
    });
    output::table(["watch", "task", "value", "frames", "ocr", "model", "cache", "state"], rows)
}

/// Prints how much work each stage has saved the next.
fn savings(status: &DaemonStatus) -> Result<()> {
    let gate = |count| total(&status.watches, count);
    let all: Counters = status.counters.unwrap_or_default();
    let stages = [
        ("gate", "frames", gate(|it| it.gate_skips), gate(|it| it.gate_passes), None),
        (
            "ocr",
            "crops",
            gate(|it| it.ocr_readings + it.pixel_readings),
            gate(|it| it.model_readings + it.cache_readings),
            None,
        ),
        (
            "answers",
            "requests",
            all.answer_hits + all.answers_shared,
            all.answer_misses,
            Some(all.answer_bytes),
        ),
        ("prefixes", "tokens", all.tokens_restored, all.tokens_prefilled, Some(all.prefix_bytes)),
        ("features", "tiles", all.tiles_reused, all.tiles_encoded, Some(all.feature_bytes)),
        ("decoding", "steps", all.tokens_forced + all.drafts_accepted, all.steps, None),
    ];
    let rows = stages.map(|(stage, unit, spared, done, bytes)| {
        let memory = bytes.map(|bytes| HumanBytes(bytes).to_string()).unwrap_or_default();
        [stage.to_owned(), format!("{spared} of {} {unit}", spared + done), memory]
    });
    output::table(["stage", "spared", "memory"], rows)
}
