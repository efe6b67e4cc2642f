//! `glanced ask`

mod messages;

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    common::Common,
    events, files,
    flags::{AnswerFlags, RegionFlags},
    output,
    progress::LoadingBar,
};
use crate::wire::json;
use crate::{
    cli::address::Client,
    limits,
    proto::{Answer, AskRequest, Decoding, Detail, Image, Sampling, StopReason, ask_response::Kind},
};

#[derive(clap::Args)]
pub struct Args {
    /// What to ask
    #[arg(required_unless_present = "messages")]
    question: Option<String>,
    /// An image file to ask about, or - for standard input; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// Ask about this watch's region as it is now
    #[arg(long, value_name = "NAME")]
    watch: Option<String>,
    #[command(flatten)]
    region: RegionFlags,
    /// A whole conversation in OpenAI's JSON form, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["question", "images", "watch", "window", "display", "video", "rect"])]
    messages: Option<PathBuf>,
    #[command(flatten)]
    answer: AnswerFlags,
    /// Pick tokens at random, more freely the higher this is [default: 0, always the likeliest]
    #[arg(long, value_name = "T")]
    temperature: Option<f32>,
    /// With --temperature, chooses among the random answers
    #[arg(long, value_name = "N", default_value_t = 0, requires = "temperature")]
    seed: u64,
    /// Neither read nor fill any cache
    #[arg(long)]
    no_cache: bool,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let request = args.request()?;
    print_answer(&mut common.connect().await?, request, common.json).await.map(drop)
}

/// Prints the answer as it comes.
pub async fn print_answer(daemon: &mut Client, request: AskRequest, as_json: bool) -> Result<Answer> {
    let typed = request.r#type.is_some();
    let mut responses = daemon.ask(request).await?.into_inner();
    let mut bar = LoadingBar::default();
    while let Some(response) = responses.message().await? {
        let Some(kind) = response.kind else { continue };
        if !matches!(kind, Kind::Loading(_)) {
            bar.clear();
        }
        match kind {
            Kind::Loading(progress) => bar.show(&progress),
            Kind::Thought(thought) if as_json => {
                output::json(&json!({"event": "thought", "delta": thought}))?
            }
            Kind::Text(text) if as_json => output::json(&json!({"event": "token", "delta": text}))?,
            Kind::Answer(answer) if as_json => return output::json(&json::answer(&answer)).and(Ok(answer)),
            Kind::Thought(thought) => output::aside(&thought),
            Kind::Text(_) if typed => {}
            Kind::Text(text) => output::write(output::paragraphs(&text))?,
            Kind::Answer(answer) => return conclude(&answer, typed).and(Ok(answer)),
        }
    }
    bail!("the daemon ended the answer early")
}

/// A typed answer is printed as its value alone, so that a script can use it.
fn conclude(answer: &Answer, typed: bool) -> Result<()> {
    output::line(if typed { output::paragraphs(&events::plain(&answer.value)) } else { String::new() })?;
    match answer.stop_reason() {
        StopReason::Length => output::note("(cut off at the limit on tokens; --max-tokens raises it)"),
        StopReason::Loop => output::note("(stopped, as the model was repeating itself)"),
        StopReason::End | StopReason::Unspecified => {}
    }
    Ok(())
}

impl Args {
    fn request(self) -> Result<AskRequest> {
        let messages = self
            .messages
            .map(|path| files::read(&path, limits::REQUEST_BYTES, |file| messages::parse(&file)));
        let mut images = files::read_images(&self.images)?;
        images.extend(self.watch.map(Image::from_watch).into_iter().chain(self.region.image()));
        let sampling = self.temperature.filter(|&temperature| temperature != 0.0).map(|temperature| {
            Sampling { temperature: Some(temperature), seed: self.seed, ..Sampling::default() }
        });
        Ok(AskRequest {
            question: self.question.unwrap_or_default(),
            images,
            messages: messages.transpose()?.unwrap_or_default(),
            r#type: self.answer.kind.value_type(None),
            min_confidence: self.answer.min_confidence,
            task: self.answer.task(0),
            detail: Some(self.answer.detail(Detail::default())),
            decoding: Some(Decoding { max_tokens: self.answer.max_tokens, sampling, ..Decoding::default() }),
            no_cache: self.no_cache,
            ..AskRequest::default()
        })
    }
}
