//! The Read and Find RPCs.

use super::images::Caller;
use crate::{
    daemon::{Error, View},
    infer::{Origin, Query, Request},
    limits, proto,
    read::{Found, ValueReader},
    spec::{Question, Task},
    value::Kind,
};

pub async fn read(request: proto::ReadRequest, caller: &Caller<'_>) -> Result<proto::Text, Error> {
    let View { crop, memory, changed_at, .. } = caller.view(request.image).await?;
    let text = caller.daemon.reader.text(crop.picture.clone(), crop.scene().windows, &memory).await?;
    let lines = text.rows().map(|row| proto::TextLine {
        text: row.text(),
        rect: Some(crop.placement.to_points(row.rect()).into()),
        confidence: row.confidence(),
    });
    let (title, app) = crop.title_and_app();
    let (changed_at, recognized) = (changed_at.map(Into::into), text.recognized as u32);
    Ok(proto::Text { text: text.to_string(), lines: lines.collect(), title, app, changed_at, recognized })
}

pub async fn find(request: proto::FindRequest, caller: &Caller<'_>) -> Result<proto::Found, Error> {
    limits::PROMPT_BYTES.check(request.question.len())?;
    if request.question.trim().is_empty() {
        return Err(Error::invalid("there is nothing to find: give a question"));
    }
    let kind = Kind::try_from(request.r#type.unwrap_or_default())?;
    let question = Question { task: Task::Read, ..Question::new(request.question, kind) };
    let View { crop, memory, .. } = caller.view(request.image).await?;
    let request = Request::new(Query::typed([crop.picture.clone()], question), Origin::Ask);
    let found =
        caller.daemon.reader.find(Request { scene: Some(crop.scene()), ..request }, &memory, true).await?;
    Ok(found.map_or_else(proto::Found::default, |Found { site, answer, .. }| proto::Found {
        rect: Some(crop.placement.to_points(site.rect).into()),
        value: proto::Value::from_json(answer.value),
        text: answer.text,
        confidence: answer.confidence,
    }))
}
