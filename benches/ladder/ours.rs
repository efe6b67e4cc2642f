//! Timing glanced over gRPC.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use glanced::{
    client::Client,
    proto::{self, ask_response::Kind},
};

use crate::work::{Image, Role, Timing, Turn, Work};

pub async fn time(client: &Client, work: &Work) -> Result<Timing> {
    let request = proto::AskRequest {
        messages: work.turns.iter().map(message).collect(),
        decoding: Some(proto::Decoding {
            max_tokens: Some(work.tokens),
            min_tokens: work.tokens,
            sampling: None,
        }),
        draft: work.draft.clone(),
        no_cache: work.no_cache,
        ..Default::default()
    };
    let began = Instant::now();
    let mut stream = client.clone().ask(request).await?.into_inner();
    let mut first_token = None;
    while let Some(response) = stream.message().await? {
        let first_token = *first_token.get_or_insert_with(|| began.elapsed());
        if let Some(Kind::Answer(answer)) = response.kind {
            let inside = Duration::from_secs_f64(answer.first_token_ms / 1000.0);
            return Ok(Timing { first_token, total: began.elapsed(), inside, text: answer.text });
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
    let image = turn.image.clone().map(|image| match image {
        Image::Png(file) => proto::Image::from_file(file),
        Image::Pixels(pixels) => proto::Image::from_rgb(pixels.width(), pixels.height(), pixels.into_raw()),
    });
    let parts = image.map(proto::Part::from).into_iter().chain([turn.text.clone().into()]);
    proto::Message { role: role.into(), parts: parts.collect() }
}
