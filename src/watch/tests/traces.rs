//! The gate on labelled recordings, with the labels in the model's place.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use serde::Deserialize;

use super::{super::gate::Gate, *};
use crate::{
    capture::{Placement, Replay},
    value::Value,
};

#[derive(Deserialize)]
struct Trace {
    regions: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    name: String,
    rect: Vec<i64>,
    #[serde(rename = "type")]
    kind: String,
    question: String,
    #[serde(default)]
    choices: Vec<String>,
    text_color: Option<String>,
    values: Vec<Value>,
}

/// How many different crops the model would get. Panics on a missed change.
fn calls(region: &Labelled, frames: &[Picture]) -> usize {
    let raw = WatchKeys {
        name: region.name.clone(),
        ask: region.question.clone(),
        rect: Some(crate::spec::RectKey::Numbers(region.rect.clone())),
        kind: Some(ValueEnum::from_str(&region.kind, false).unwrap()),
        choices: region.choices.clone(),
        text_color: region.text_color.clone(),
        ..WatchKeys::default()
    };
    let config = raw.resolve().unwrap();
    let (mut gate, rect) = (Gate::new(&config), config.rect.unwrap());
    let (mut read, mut shown) = (HashMap::new(), &Value::Null);
    for (at, (frame, truth)) in frames.iter().zip(&region.values).enumerate() {
        if let Some(admitted) =
            gate.admit(&frame.crop(rect).unwrap(), Placement::unscaled(rect), Instant::now())
        {
            shown = *read.entry(admitted.crop.digest()).or_insert(truth);
            admitted.feedback.give(&Answer { value: shown.clone(), ..answer(0, ServedBy::Model) });
        }
        assert!(shown == truth, "{}, frame {at}: {shown} stands for {truth}", region.name);
    }
    read.len()
}

/// The calls and the different values in a folder of traces.
fn totals(traces: &Path) -> (usize, usize) {
    let mut totals = (0, 0);
    for folder in fs::read_dir(traces).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(labels) = fs::read(folder.join("trace.json")) else { continue };
        let Trace { regions } = serde_json::from_slice(&labels).unwrap();
        let frames: Vec<_> =
            Replay::open(&folder, None).unwrap().map(|frame| frame.unwrap().picture).collect();
        for region in regions {
            let values = region.values.iter().filter(|value| !value.is_null()).collect::<HashSet<_>>().len();
            if values > 0 {
                let calls = calls(&region, &frames);
                println!(
                    "{}/{}: {calls} calls, {values} values",
                    folder.file_name().unwrap().display(),
                    region.name
                );
                totals = (totals.0 + calls, totals.1 + values);
            }
        }
    }
    totals
}

#[test]
#[cfg_attr(not(has = "traces"), ignore = "needs recordings in ../shared/traces or GLANCED_TRACES")]
fn no_change_in_the_traces_is_missed_and_few_calls_are_wasted() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces");
    let (traces, most_calls_a_value) =
        env::var_os("GLANCED_TRACES").map_or((shared, 1.25), |own| (PathBuf::from(own), 1.8));
    let (calls, values) = totals(&traces);
    println!("in all: {calls} calls, {values} values");
    assert!(
        values > 0 && calls as f64 <= most_calls_a_value * values as f64,
        "{calls} calls for {values} values"
    );
}
