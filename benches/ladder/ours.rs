//! Timing glanced over gRPC.

use std::time::Instant;

use anyhow::{Result, bail};
use glanced::{
    client::Client,
    proto::{self, ask_response::Kind, image::Source, part::Content},
};

use crate::work::{Role, Timing, Turn, Work};

pub async fn time(client: &Client, work: &Work) -> Result<Timing> {
    let request = proto::AskRequest {
        messages: work.turns.iter().map(message).collect(),
        decoding: Some(proto::Decoding {
            max_tokens: Some(work.tokens),
            min_tokens: work.tokens,
            sampling: None,
        }),
        draft: work.draft.clone(),
        ..Default::default()
    };
    let began = Instant::now();
    let mut stream = client.clone().ask(request).await?.into_inner();
    let mut first_token = None;
    while let Some(response) = stream.message().await? {
        let first_token = *first_token.get_or_insert_with(|| began.elapsed());
        if let Some(Kind::Answer(answer)) = response.kind {
            return Ok(Timing { first_token, total: began.elapsed(), text: answer.text });
        }
    }
    bail!("the stream ended without an answer")
}

fn message(turn: &Turn) -> proto::Message {
    let role = match turn.role {
        Role::System => proto::Role::System,
        Role::User => proto::Role::User,
        Role::Assistant => proto::Role::Assistant,
    };
    let image =
        turn.image.clone().map(|file| Content::Image(proto::Image { source: Some(Source::File(file)) }));
    let contents = image.into_iter().chain([Content::Text(turn.text.clone())]);
    proto::Message {
        role: role.into(),
        parts: contents.map(|content| proto::Part { content: Some(content) }).collect(),
    }
}
