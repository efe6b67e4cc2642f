//! What the editor learns from the screen before a watch is saved.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{task::spawn_blocking, time::Instant};

use super::{error::Reply, keys::Form, site::Site};
use crate::{
    daemon::{Error, View},
    infer::{Origin, Request},
    read::{self, ValueReader},
    spec::{Question, ServedBy, Task, WatchSpec, milliseconds},
    value::{Kind, Numeric},
};

/// More outlines than this would hide the picture.
const MOST_OUTLINES: usize = 100;

/// Answers as the watch would once it is saved.
pub async fn answer(State(site): State<Arc<Site>>, Json(form): Json<Form>) -> Reply<Json<Value>> {
    let (started, spec) = (Instant::now(), form.resolve(&site)?);
    let View { crop, scene, memory, .. } = site.daemon.view(&spec.target, spec.rect).await?;
    let request = Request { scene, ..Request::of_watch(&spec, crop.picture, Origin::Ask) };
    let answer = match spec.finds_rect {
        true => {
            site.daemon
                .reader
                .find(request, &memory, true)
                .await?
                .ok_or(Error::invalid("the value is not in sight"))?
                .answer
        }
        false => site.daemon.reader.answer(request).await?,
    };
    Ok(Json(json!({
        "value": answer.value,
        "text": answer.text,
        "confidence": answer.confidence,
        "cached": answer.served_by == ServedBy::Cache,
        "total_ms": milliseconds(started.elapsed()),
    })))
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(flatten)]
    form: Form,
    /// Whether the model may choose where no label names the value. That takes seconds.
    thorough: bool,
}

/// The rect in which the question's answer stands, or null. For text, a number or a clock is tried first.
pub async fn find(State(site): State<Arc<Site>>, Json(search): Json<Search>) -> Reply<Json<Value>> {
    let spec = search.form.resolve(&site)?;
    let View { crop, scene, memory, .. } = site.daemon.view(&spec.target, None).await?;
    let own = spec.question.kind.clone();
    // The model is slow, so it chooses among the values of one kind alone.
    let (kinds, model_kind) = match own {
        Kind::Text => ([&numeric_kinds()[..], &[own]].concat(), Kind::Number(Numeric::default())),
        own => (vec![own.clone()], own),
    };
    let by_model = search.thorough.then_some((&model_kind, true));
    for (kind, may_choose) in kinds.iter().map(|kind| (kind, false)).chain(by_model) {
        let question = Question { task: Task::Read, ..Question::new(&spec.question.text, kind.clone()) };
        let request =
            Request::of_watch(&WatchSpec { question, ..spec.clone() }, crop.picture.clone(), Origin::Ask);
        let (request, memory) = (Request { scene: scene.clone(), ..request }, memory.for_another_question());
        let found = site.daemon.reader.find(request, &memory, may_choose).await?;
        if let Some(found) = found.filter(|it| kinds.len() == 1 || looks_like(kind, &it.site)) {
            let rect = crop.placement.to_points(found.site.crop).numbers();
            return Ok(Json(json!({"rect": rect, "type": type_name(kind, &found.answer.value)})));
        }
    }
    Ok(Json(Value::Null))
}

/// The numbers and clocks that the source shows, each with the rect to watch and its label.
pub async fn outlines(State(site): State<Arc<Site>>, Json(form): Json<Form>) -> Reply<Json<Value>> {
    let View { crop, memory, .. } = site.daemon.view(&form.resolve(&site)?.target, None).await?;
    let text = site.daemon.reader.text(crop.picture.clone(), crop.scene().windows, &memory).await?;
    let outline = move || {
        let mut kept: Vec<(read::Site, String, Kind)> = Vec::new();
        for kind in numeric_kinds() {
            for (site, label) in read::all_sites(&crop.picture, &text, &kind) {
                if looks_like(&kind, &site) && !kept.iter().any(|other| other.0.rect.touches(site.rect)) {
                    kept.push((site, label, kind.clone()));
                }
            }
        }
        let points = |rect| crop.placement.to_points(rect).numbers();
        let object = |(site, label, kind): &(read::Site, String, Kind)| json!({"outline": points(site.rect), "rect": points(site.crop), "value": site.value, "label": label, "type": type_name(kind, &site.value)});
        kept.iter().take(MOST_OUTLINES).map(object).collect()
    };
    Ok(Json(spawn_blocking(outline).await?))
}

/// A clock comes first, since its parts are numbers too.
fn numeric_kinds() -> [Kind; 2] {
    [Kind::Duration(Numeric::default()), Kind::Number(Numeric::default())]
}

/// A bare number is a valid count of seconds, but is taken for one only if the user says so.
fn looks_like(kind: &Kind, site: &read::Site) -> bool {
    let is_clock = site.text.contains(|c: char| c == ':' || c.is_alphabetic());
    !site.value.is_null() && (is_clock || !matches!(kind, Kind::Duration(_)))
}

/// The type that suits a value, where the user has not chosen one.
fn type_name(kind: &Kind, value: &Value) -> &'static str {
    match kind {
        Kind::Duration(_) => "duration",
        Kind::Number(_) if value.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Kind::Number(_) => "number",
        _ => "text",
    }
}
