//! The Ask RPC: one request's progress as a stream.

mod request;

use std::time::Instant;

use futures::{Stream, stream};
use tokio::sync::watch;
use tonic::Status;

use super::{convert::milliseconds, error::Failure};
use crate::{
    infer::{Answer, Answering, Infer, ModelState, Progress, Stop},
    proto::{self, ask_response::Kind},
    watch::Watches,
};

/// The stream owns the request, so a client that leaves cancels it.
pub async fn start(
    asked: proto::AskRequest,
    infer: &Infer,
    watches: &Watches,
) -> Result<impl Stream<Item = Result<proto::AskResponse, Status>> + use<>, Failure> {
    let received = Instant::now();
    let answering = infer.ask(request::read(asked, watches, received).await?);
    let mut model = infer.state();
    model.mark_changed();
    let asking = Asking { answering, model, received, first_token: None };
    Ok(stream::unfold(Some(asking), |asking| async {
        let mut asking = asking?;
        let kind = asking.next().await;
        let last = matches!(kind, Ok(Kind::Answer(_)) | Err(_));
        let response = kind.map(|kind| proto::AskResponse { kind: Some(kind) }).map_err(Status::from);
        Some((response, (!last).then_some(asking)))
    }))
}

struct Asking {
    answering: Answering,
    model: watch::Receiver<ModelState>,
    received: Instant,
    first_token: Option<Instant>,
}

impl Asking {
    async fn next(&mut self) -> Result<Kind, Failure> {
        loop {
            let progress = tokio::select! {
                biased;
                progress = self.answering.next() => progress,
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
        let Answer { text, thoughts, value, confidence, stop, served_by, work } = answer;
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
