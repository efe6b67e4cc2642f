//! The Ask RPC: one request's progress as a stream.

mod request;

use std::time::Instant;

use futures::{Stream, StreamExt, stream, stream::BoxStream};
use tokio::sync::watch;
use tonic::Status;

use super::images::Caller;
use crate::{
    daemon::Error,
    infer::{InferError, ModelState, Stop},
    proto::{self, ask_response::Kind},
    read::{Answer, Progress},
    spec::milliseconds,
};

/// Starts to answer. The stream owns the request, so a client that leaves cancels it.
pub async fn start(
    asked: proto::AskRequest,
    caller: &Caller<'_>,
) -> Result<impl Stream<Item = Result<proto::AskResponse, Status>> + use<>, Error> {
    let received = Instant::now();
    let (request, memory) = request::read(asked, caller, received).await?;
    let progress = caller.daemon.reader.ask(request, &memory);
    let mut model = caller.daemon.infer.state();
    model.mark_changed();
    let asking = Asking { progress, model, received, first_token: None };
    Ok(stream::unfold(Some(asking), |asking| async {
        let mut asking = asking?;
        let kind = asking.next().await;
        let last = matches!(kind, Ok(Kind::Answer(_)) | Err(_));
        let response = kind.map(|kind| proto::AskResponse { kind: Some(kind) }).map_err(Status::from);
        Some((response, (!last).then_some(asking)))
    }))
}

struct Asking {
    progress: BoxStream<'static, Progress>,
    model: watch::Receiver<ModelState>,
    received: Instant,
    first_token: Option<Instant>,
}

impl Asking {
    async fn next(&mut self) -> Result<Kind, Error> {
        loop {
            let progress = tokio::select! {
                biased;
                progress = self.progress.next() => progress.ok_or(InferError::Stopped)?,
                Ok(()) = self.model.changed() => match &*self.model.borrow_and_update() {
                    ModelState::Loading(progress) => return Ok(Kind::Loading(progress.clone().into())),
                    _ => continue,
                },
            };
            let piece = match progress {
                Progress::Started => continue,
                Progress::Thought(thought) => Kind::Thought(thought),
                Progress::Text(text) => Kind::Text(text),
                Progress::Done(answer) => return Ok(Kind::Answer(self.conclude(answer?))),
            };
            self.first_token.get_or_insert_with(Instant::now);
            return Ok(piece);
        }
    }

    fn conclude(&self, answer: Answer) -> proto::Answer {
        let Answer { text, thoughts, value, confidence, stop, served_by, work, .. } = answer;
        let now = Instant::now();
        let stop = match stop {
            Stop::End => proto::StopReason::End,
            Stop::Length => proto::StopReason::Length,
            Stop::Loop => proto::StopReason::Loop,
        };
        proto::Answer {
            text,
            thoughts,
            value: proto::Value::from_json(value),
            confidence,
            stop_reason: stop.into(),
            served_by: proto::ServedBy::from(served_by).into(),
            work: Some(work.into()),
            first_token_ms: milliseconds(self.first_token.unwrap_or(now) - self.received),
            total_ms: milliseconds(now - self.received),
        }
    }
}
