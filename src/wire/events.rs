//! Events and readings, to and from their messages.

use std::{sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};

use crate::{
    capture::{State, Unavailable},
    events::{CaptureState, Event, Freshness, Subscription, WatchError},
    infer::Infer,
    proto::{self, capture, event::Kind, time},
    spec::{Place, Reading, ServedBy, milliseconds},
};

const SEARCHING: &str = "the value is not in sight; if it is shown, ask for it in the words of its label";

/// A subscription's events as messages. Each heartbeat says whether the model is over its time budget.
pub fn live(subscription: Subscription, infer: Infer) -> impl Stream<Item = proto::Event> + Send {
    stream::unfold(subscription, |mut events| async { Some((events.next().await?, events)) }).map(
        move |event| {
            let mut event = proto::Event::from(Arc::unwrap_or_clone(event));
            if let Some(Kind::Heartbeat(heartbeat)) = &mut event.kind {
                heartbeat.over_budget = infer.counters().over_budget;
            }
            event
        },
    )
}

impl From<Event> for proto::Event {
    fn from(event: Event) -> Self {
        let kind = match event {
            Event::Reading(reading) => proto::Reading::from(reading).into(),
            Event::Changed { watch, frame, captured_at, rects } => Kind::Changed(proto::Changed {
                watch: watch.to_string(),
                frame,
                captured_at: Some(captured_at.into()),
                rects: rects.into_iter().map(Into::into).collect(),
            }),
            Event::Token { watch, frame, offset, text } => {
                Kind::Token(proto::Token { watch: watch.to_string(), frame, offset: offset as u32, text })
            }
            Event::Failed { watch, frame, error, retry_in } => Kind::Failed(proto::Failed {
                watch: watch.to_string(),
                frame,
                message: error.to_string(),
                retry_in: retry_in.try_into().ok(),
            }),
            Event::Capture { watch, state } => {
                Kind::Capture(proto::CaptureChanged { watch: watch.to_string(), capture: Some(state.into()) })
            }
            Event::Removed { watch } => Kind::Removed(proto::Removed { watch: watch.to_string() }),
            Event::Skipped { events } => Kind::Skipped(proto::Skipped { events }),
            Event::Heartbeat { at, watches } => Kind::Heartbeat(proto::Heartbeat {
                at: Some(at.into()),
                watches: watches.into_iter().map(Into::into).collect(),
                over_budget: false,
            }),
        };
        Self { kind: Some(kind) }
    }
}

impl From<Reading> for proto::Reading {
    fn from(reading: Reading) -> Self {
        Self {
            id: reading.id,
            watch: reading.watch.to_string(),
            frame: reading.frame,
            captured_at: Some(reading.captured_at.into()),
            checked_at: Some(reading.checked_at.into()),
            text: reading.text,
            value: proto::Value::from_json(reading.value),
            confidence: reading.confidence,
            served_by: proto::ServedBy::from(reading.served_by).into(),
            rect: reading.place.rect.map(Into::into),
            title: reading.place.title,
            app: reading.place.app,
            added: reading.added,
            latency_ms: milliseconds(reading.latency),
            stale: reading.stale,
            truncated: reading.truncated,
            overtaken: reading.overtaken,
        }
    }
}

impl From<proto::Reading> for Reading {
    fn from(reading: proto::Reading) -> Self {
        let captured_at = time(reading.captured_at);
        Self {
            id: reading.id,
            served_by: match reading.served_by() {
                proto::ServedBy::Cache => ServedBy::Cache,
                proto::ServedBy::Ocr => ServedBy::Ocr,
                proto::ServedBy::Pixels => ServedBy::Pixels,
                proto::ServedBy::Model | proto::ServedBy::Unspecified => ServedBy::Model,
            },
            watch: reading.watch.into(),
            frame: reading.frame,
            captured_at,
            checked_at: time(reading.checked_at).max(captured_at),
            text: reading.text,
            value: reading.value.as_ref().map(proto::Value::to_json).unwrap_or_default(),
            confidence: reading.confidence,
            place: Place { rect: reading.rect.map(Into::into), title: reading.title, app: reading.app },
            added: reading.added,
            latency: Duration::from_micros((reading.latency_ms * 1000.0).round() as u64),
            stale: reading.stale,
            truncated: reading.truncated,
            overtaken: reading.overtaken,
        }
    }
}

impl From<Freshness> for proto::Freshness {
    fn from(Freshness { watch, capture, checked_at, reading_id, fresh }: Freshness) -> Self {
        Self {
            watch: watch.to_string(),
            capture: Some(capture.into()),
            checked_at: checked_at.map(Into::into),
            reading_id,
            fresh,
        }
    }
}

impl From<CaptureState> for proto::Capture {
    fn from(capture: CaptureState) -> Self {
        let (state, message) = match capture {
            CaptureState::Starting => (capture::State::Starting, String::new()),
            CaptureState::Live => (capture::State::Live, String::new()),
            CaptureState::Paused => (capture::State::Paused, String::new()),
            CaptureState::Blank => (capture::State::Blank, WatchError::Blank.to_string()),
            CaptureState::Searching => (capture::State::Searching, SEARCHING.to_owned()),
            CaptureState::Unavailable(Unavailable { state, message }) => (state.into(), message),
        };
        Self { state: state.into(), message }
    }
}

impl From<State> for capture::State {
    fn from(state: State) -> Self {
        match state {
            State::Connecting => Self::Connecting,
            State::AwaitingConsent => Self::AwaitingConsent,
            State::Ended => Self::Ended,
            State::Disconnected => Self::Disconnected,
            State::Stalled => Self::Stalled,
            State::PermissionDenied => Self::PermissionDenied,
            State::Stopped => Self::Stopped,
            State::Unsupported => Self::Unsupported,
            State::Gone => Self::Gone,
            State::Ambiguous => Self::Ambiguous,
            State::Hidden => Self::Hidden,
            State::Excluded => Self::Excluded,
            State::Outside => Self::Outside,
        }
    }
}
