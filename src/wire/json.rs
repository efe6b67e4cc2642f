//! The objects that `--json` prints. Scripts rely on these names.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::{
    proto::{self, event::Kind, watch::Source},
    spec::{Reading, shortest_decimal, timestamp},
};

/// Readings alone have `served_by`, and all other events have `event`.
pub fn event(event: &Kind) -> Value {
    match event {
        Kind::Reading(it) => reading(it),
        Kind::Overtaken(it) => json!({"event": "overtaken", "watch": it.watch, "reading": reading(it)}),
        Kind::Changed(it) => {
            json!({
                "event": "changed",
                "watch": it.watch,
                "frame": it.frame,
                "captured_at": time(it.captured_at),
                "rects": list(&it.rects, rect),
            })
        }
        Kind::Token(it) => {
            json!({"event": "token", "watch": it.watch, "frame": it.frame, "offset": it.offset, "delta": it.text})
        }
        Kind::Failed(it) => json!({
            "event": "failed",
            "watch": it.watch,
            "frame": it.frame,
            "message": it.message,
            "retry_in_ms": milliseconds(it.retry_in),
        }),
        Kind::Capture(it) => {
            let (state, message) = capture(&it.capture);
            json!({"event": "capture", "watch": it.watch, "state": state, "message": message})
        }
        Kind::Removed(it) => json!({"event": "removed", "watch": it.watch}),
        Kind::Skipped(it) => json!({"event": "skipped", "events": it.events}),
        Kind::Missed(it) => {
            json!({"event": "missed", "first_id": it.first_id, "last_id": it.last_id, "message": it.message})
        }
        Kind::Heartbeat(it) => {
            json!({"event": "heartbeat", "at": time(it.at), "watches": list(&it.watches, freshness), "over_budget": it.over_budget})
        }
    }
}

pub fn reading(reading: &proto::Reading) -> Value {
    Reading::from(reading.clone()).to_json()
}

fn freshness(freshness: &proto::Freshness) -> Value {
    json!({
        "watch": freshness.watch,
        "state": capture(&freshness.capture).0,
        "checked_at": time(freshness.checked_at),
        "reading_id": freshness.reading_id,
        "fresh": freshness.fresh,
    })
}

pub fn answer(answer: &proto::Answer) -> Value {
    let work = answer.work.unwrap_or_default();
    json!({
        "text": answer.text,
        "prompt_tokens": work.prompt_tokens,
        "prefilled_tokens": work.prefilled_tokens,
        "tiles": work.tiles,
        "tiles_encoded": work.tiles_encoded,
        "first_token_ms": answer.first_token_ms,
        "total_ms": answer.total_ms,
        "answer_tokens": work.answer_tokens,
        "steps": work.steps,
        "value": value(&answer.value),
        "confidence": answer.confidence.and_then(shortest_decimal),
        "thoughts": present(&answer.thoughts),
        "stop_reason": word(answer.stop_reason().as_str_name(), "STOP_REASON_"),
        "answered_by": word(answer.served_by().as_str_name(), "SERVED_BY_"),
        "cached": answer.served_by() == proto::ServedBy::Cache,
    })
}

pub fn text_line(line: &proto::TextLine) -> Value {
    json!({"text": line.text, "rect": line.rect.as_ref().map(rect), "confidence": shortest_decimal(line.confidence)})
}

pub fn found(found: &proto::Found) -> Value {
    json!({"rect": found.rect.as_ref().map(rect), "value": value(&found.value)})
}

pub fn daemon_state(status: &proto::DaemonStatus) -> String {
    word(status.state().as_str_name(), "STATE_")
}

pub fn status(status: &proto::DaemonStatus, socket: &str) -> Value {
    let model = status.model.clone().unwrap_or_default();
    json!({
        "version": status.version,
        "pid": status.pid,
        "socket": socket,
        "tcp": status.tcp,
        "started_at": time(status.started_at),
        "state": daemon_state(status),
        "problem": present(&status.problem),
        "config": present(&status.config_path),
        "config_error": present(&status.config_error),
        "model": model.name,
        "quant": present(&model.quant),
        "engine": model.engine,
        "model_state": model_state(&model),
        "loading": model.loading,
        "error": present(&model.error),
        "ocr": status.ocr,
        "hardware": model.hardware,
        "remote": model.remote,
        "context": model.context,
        "max_tokens": model.max_tokens,
        "no_cache": model.no_cache,
        "watches": list(&status.watches, watch_status),
        "counters": status.counters,
        "history": status.history.as_ref().map(history),
        "triggers": list(&status.triggers, trigger),
        "mirrors": list(&status.mirrors, |it| json!({"watch": it.watch, "file": it.file, "error": present(&it.error)})),
    })
}

fn history(history: &proto::HistoryStatus) -> Value {
    json!({
        "enabled": history.enabled,
        "path": history.path,
        "readings": history.readings,
        "lost": history.lost,
        "error": present(&history.error),
    })
}

fn trigger(trigger: &proto::TriggerStatus) -> Value {
    json!({
        "watch": trigger.watch,
        "condition": trigger.condition,
        "action": trigger.action,
        "fired": trigger.fired,
        "pending": trigger.pending,
        "failures": trigger.failures,
        "dropped": trigger.dropped,
        "last_fired_at": time(trigger.last_fired_at),
        "error": present(&trigger.error),
    })
}

/// The settings are named as in the config file.
pub fn watch_status(status: &proto::WatchStatus) -> Value {
    let watch = status.watch.clone().unwrap_or_default();
    let (gate, focus) = (watch.gate(), watch.focus());
    let (window, display, video) = match watch.source {
        Some(Source::Window(window)) => (Some(window), Value::Null, None),
        Some(Source::DisplayNumber(number)) => (None, number.into(), None),
        Some(Source::DisplayName(name)) => (None, name.into(), None),
        Some(Source::Video(video)) => (None, Value::Null, Some(video)),
        None => (None, Value::Null, None),
    };
    let (value_type, detail) = (watch.r#type.unwrap_or_default(), watch.detail.unwrap_or_default());
    let (state, message) = capture(&status.capture);
    json!({
        "name": watch.name,
        "window": window,
        "display": display,
        "video": video,
        "rect": if watch.auto_rect { Some("auto".into()) } else { watch.rect.as_ref().map(rect) },
        "every_ms": milliseconds(watch.every),
        "ask": watch.ask,
        "task": task(status),
        "type": word(value_type.kind().as_str_name(), "KIND_"),
        "choices": value_type.choices,
        "min": value_type.min,
        "max": value_type.max,
        "decimal": present(&value_type.decimal),
        "direction": (value_type.direction != 0).then(|| word(value_type.direction().as_str_name(), "DIRECTION_")),
        "fill_color": present(&value_type.fill_color),
        "pattern": present(&value_type.pattern),
        "schema": serde_json::from_str::<Value>(&value_type.schema).ok(),
        "min_confidence": watch.min_confidence,
        "text_color": present(&watch.text_color),
        "ignore": list(&watch.ignore, rect),
        "gate": word(gate.as_str_name(), "GATE_"),
        "focus": word(focus.as_str_name(), "FOCUS_"),
        "settle_ms": milliseconds(watch.settle),
        "max_tokens": watch.max_tokens,
        "image_tokens": detail.image_tokens,
        "tiles": detail.tiles,
        "paused": watch.paused,
        "from_file": status.from_file,
        "state": state,
        "message": message,
        "checked_at": time(status.checked_at),
        "reading": status.reading.as_ref().map(reading),
        "why_null": present(&status.why_null),
        "pending": status.pending,
        "error": present(&status.error),
        "counters": status.counters,
    })
}

pub fn sources(sources: &proto::Sources) -> Value {
    json!({
        "displays": list(&sources.displays, display),
        "windows": list(&sources.windows, window),
        "devices": list(&sources.devices, device),
        "has_picker": sources.has_picker,
        "notes": sources.notes,
    })
}

pub fn device(device: &proto::Device) -> Value {
    json!({"kind": "device", "video": device.video, "name": device.name})
}

pub fn display(display: &proto::Display) -> Value {
    let bounds = display.bounds.as_ref().map(rect);
    json!({"kind": "display", "number": display.number, "name": display.name, "bounds": bounds, "main": display.main})
}

pub fn window(window: &proto::Window) -> Value {
    json!({
        "kind": "window",
        "id": window.id,
        "title": window.title,
        "app": window.app,
        "bounds": window.bounds.as_ref().map(rect),
        "visible": window.visible,
    })
}

pub fn value(value: &Option<proto::Value>) -> Value {
    value.as_ref().map(proto::Value::to_json).unwrap_or_default()
}

pub fn served_by(reading: &proto::Reading) -> String {
    word(reading.served_by().as_str_name(), "SERVED_BY_")
}

pub fn task(status: &proto::WatchStatus) -> String {
    word(status.task().as_str_name(), "TASK_")
}

pub fn model_state(model: &proto::Model) -> String {
    word(model.state().as_str_name(), "STATE_")
}

/// The state's name, and its message if it has one.
pub fn capture(capture: &Option<proto::Capture>) -> (String, Option<&str>) {
    let state = capture.as_ref().map(proto::Capture::state).unwrap_or_default();
    (word(state.as_str_name(), "STATE_"), capture.as_ref().and_then(|capture| present(&capture.message)))
}

fn word(enum_name: &str, prefix: &str) -> String {
    enum_name.trim_start_matches(prefix).to_lowercase()
}

fn present(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn list<T>(items: &[T], to_json: impl Fn(&T) -> Value) -> Value {
    items.iter().map(to_json).collect()
}

fn rect(rect: &proto::Rect) -> Value {
    json!([rect.x, rect.y, rect.width, rect.height])
}

pub fn time(time: Option<prost_types::Timestamp>) -> Option<String> {
    timestamp(SystemTime::try_from(time?).ok()?)
}

fn milliseconds(duration: Option<prost_types::Duration>) -> Option<u128> {
    Some(Duration::try_from(duration?).ok()?.as_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_has_the_promised_form() {
        let reading = proto::Reading {
            id: 7,
            watch: "health".to_owned(),
            frame: 12,
            captured_at: Some("2026-12-25T10:00:06.012345Z".parse().unwrap()),
            text: "87".to_owned(),
            value: proto::Value::from_json(87.into()),
            confidence: Some(0.9),
            served_by: proto::ServedBy::Model.into(),
            latency_ms: 1840.2,
            ..proto::Reading::default()
        };
        let expected = concat!(
            r#"{"id":7,"watch":"health","frame":12,"captured_at":"2026-12-25T10:00:06.012Z","text":"87","#,
            r#""value":87,"served_by":"model","latency_ms":1840.2,"confidence":0.9,"stale":false,"#,
            r#""truncated":false,"overtaken":false}"#,
        );
        assert_eq!(event(&Kind::Reading(reading)).to_string(), expected);
    }
}
