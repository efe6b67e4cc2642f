//! The status in Prometheus's text format. Dashboards rely on these names.

use std::{fmt, sync::Arc};

use axum::{extract::State, http::header::CONTENT_TYPE, response::IntoResponse};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, prometheus_text},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};
use prost_types::Timestamp;

use super::{error::Reply, site::Site};
use crate::{
    daemon::Error,
    proto::{Counters, DaemonStatus, Reading, WatchCounters, model, value::Kind},
    wire::json,
};

/// A name, its help, and where its number is. A name that ends in `_total` is a counter's.
type Metric<Of, Number> = (&'static str, &'static str, fn(&Of) -> Number);

const OF_THE_MODEL: &[Metric<Counters, u64>] = &[
    ("answer_cache_hits_total", "Requests that the answer cache served.", |c| c.answer_hits),
    ("answer_cache_misses_total", "Requests that the answer cache lacked.", |c| c.answer_misses),
    ("answers_shared_total", "Requests that joined an equal one.", |c| c.answers_shared),
    ("answer_cache_bytes", "Size of the answer cache.", |c| c.answer_bytes),
    ("tokens_prefilled_total", "Prompt tokens that were computed.", |c| c.tokens_prefilled),
    ("tokens_restored_total", "Prompt tokens that the prefix cache spared.", |c| c.tokens_restored),
    ("prefix_cache_bytes", "Size of the prefix cache.", |c| c.prefix_bytes),
    ("attention_bytes", "Attention state of prefixes and running requests.", |c| c.attention_bytes),
    ("tiles_encoded_total", "Tiles that went through the vision tower.", |c| c.tiles_encoded),
    ("tiles_reused_total", "Tiles that a cache spared.", |c| c.tiles_reused),
    ("feature_cache_bytes", "Size of the feature cache.", |c| c.feature_bytes),
    ("answer_tokens_total", "Tokens in answers.", |c| c.answer_tokens),
    ("steps_total", "Passes through the decoder after a prefill.", |c| c.steps),
    ("passes_total", "Runs of the tower and of the decoder.", |c| c.passes),
    ("tokens_forced_total", "Answer tokens that a type fixed.", |c| c.tokens_forced),
    ("tokens_drafted_total", "Tokens that drafts proposed.", |c| c.tokens_drafted),
    ("drafts_accepted_total", "Drafted tokens that the model agreed with.", |c| c.drafts_accepted),
    ("requests_cancelled_total", "Requests that nobody awaited.", |c| c.cancelled),
    ("requests_queued", "Requests that wait for the model.", |c| c.queued),
    ("requests_retried_total", "Requests sent to a remote model once more.", |c| c.retries),
];

const OF_A_WATCH: &[Metric<WatchCounters, u64>] = &[
    ("watch_frames_total", "Looks at the source.", |c| c.frames),
    ("watch_gate_passes_total", "Frames that had changed.", |c| c.gate_passes),
    ("watch_gate_skips_total", "Frames that had not changed.", |c| c.gate_skips),
    ("watch_model_readings_total", "Readings by the model.", |c| c.model_readings),
    ("watch_cache_readings_total", "Readings from the answer cache.", |c| c.cache_readings),
    ("watch_ocr_readings_total", "Crops that OCR read alone.", |c| c.ocr_readings),
    ("watch_pixel_readings_total", "Crops in which a bar was measured.", |c| c.pixel_readings),
    ("watch_failures_total", "Requests that failed.", |c| c.failures),
];

const OF_A_READING: &[Metric<Reading, Option<f64>>] = &[
    ("watch_value", "The last reading's number or boolean, stale or not.", value),
    ("watch_confidence", "Of the last reading, from 0 to 1.", |r| r.confidence.map(f64::from)),
    ("watch_latency_seconds", "From the last reading's capture to its end.", |r| Some(r.latency_ms / 1e3)),
    ("watch_captured_timestamp_seconds", "Of the last reading's frame.", |r| r.captured_at.map(seconds)),
];

pub async fn serve(State(site): State<Arc<Site>>) -> Reply<impl IntoResponse> {
    let mut registry = Registry::with_prefix("glanced");
    registry.register_collector(Box::new(Scrape((&site.daemon).into())));
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).map_err(|error| Error::Internal(error.to_string()))?;
    Ok(([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

/// The status at the time of one scrape.
#[derive(Debug)]
struct Scrape(DaemonStatus);

type Labels = Vec<(&'static str, String)>;

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (Self(status), out) = (self, &mut encoder);
        let counters = status.counters.unwrap_or_default();
        let ready = status.model.as_ref().is_some_and(|it| it.state() == model::State::Ready);
        let alone = |number| [(Labels::new(), number)];
        family(out, "build_info", "The release.", [(vec![("version", status.version.clone())], 1.0)])?;
        family(out, "model_ready", "Whether the model is loaded.", alone(ready.into()))?;
        family(out, "model_seconds_total", "Time in the model.", alone(counters.model_micros as f64 / 1e6))?;
        for (name, help, number) in OF_THE_MODEL {
            family(out, name, help, alone(number(&counters) as f64))?;
        }

        let watches = || {
            status
                .watches
                .iter()
                .filter_map(|it| Some((vec![("watch", it.watch.as_ref()?.name.clone())], it)))
        };
        let states = watches().map(|(mut labels, it)| {
            labels.push(("state", json::capture(&it.capture).0));
            (labels, 1.0)
        });
        family(out, "watch_capture_state", "1 for the watch's capture state.", states)?;
        let stale = watches().map(|(watch, it)| (watch, it.reading.as_ref().is_none_or(|r| r.stale).into()));
        family(out, "watch_stale", "1 if there is no reading, or the screen may no longer show it.", stale)?;
        for (name, help, number) in OF_A_WATCH {
            let samples =
                watches().filter_map(|(watch, it)| Some((watch, number(it.counters.as_ref()?) as f64)));
            family(out, name, help, samples)?;
        }
        for (name, help, number) in OF_A_READING {
            let samples = watches().filter_map(|(watch, it)| Some((watch, number(it.reading.as_ref()?)?)));
            family(out, name, help, samples)?;
        }
        Ok(())
    }
}

fn family(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (Labels, f64)>,
) -> fmt::Result {
    // The encoder adds `_total` to a counter's name.
    let (name, kind) =
        name.strip_suffix("_total").map_or((name, MetricType::Gauge), |it| (it, MetricType::Counter));
    let mut family = out.encode_descriptor(name, help, None, kind)?;
    samples.into_iter().try_for_each(|(labels, number)| {
        let sample = family.encode_family(&labels)?;
        match kind {
            MetricType::Counter => ConstCounter::new(number).encode(sample),
            _ => ConstGauge::new(number).encode(sample),
        }
    })
}

fn value(reading: &Reading) -> Option<f64> {
    match reading.value.as_ref()?.kind.as_ref()? {
        Kind::Integer(integer) => Some(*integer as f64),
        Kind::Number(number) => Some(*number),
        Kind::Boolean(boolean) => Some((*boolean).into()),
        Kind::Text(_) | Kind::Json(_) => None,
    }
}

fn seconds(time: Timestamp) -> f64 {
    time.seconds as f64 + f64::from(time.nanos) / 1e9
}
