//! `glanced ask`

mod messages;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{common::Common, events, flags::AnswerFlags, output, progress::LoadingBar};
use crate::wire::json;
use crate::{
    cli::address::Client,
    limits::{self, Limit},
    picture::Picture,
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
    /// A whole conversation in OpenAI's JSON form, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["question", "images", "watch"])]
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
        let messages =
            self.messages.map(|path| read(&path, limits::REQUEST_BYTES, |file| messages::parse(&file)));
        let mut images = read_images(&self.images)?;
        images.extend(self.watch.map(Image::from_watch));
        let sampling = self.temperature.filter(|&temperature| temperature != 0.0).map(|temperature| {
            Sampling { temperature: Some(temperature), seed: self.seed, ..Sampling::default() }
        });
        Ok(AskRequest {
            question: self.question.unwrap_or_default(),
            images,
            messages: messages.transpose()?.unwrap_or_default(),
            r#type: self.answer.value_type(None),
            min_confidence: self.answer.min_confidence,
            task: self.answer.task(0),
            detail: Some(self.answer.detail(Detail::default())),
            decoding: Some(Decoding { max_tokens: self.answer.max_tokens, sampling, ..Decoding::default() }),
            no_cache: self.no_cache,
            ..AskRequest::default()
        })
    }
}

pub fn read_images(paths: &[PathBuf]) -> Result<Vec<Image>> {
    limits::REQUEST_IMAGES.check(paths.len())?;
    let mut bytes = 0;
    let mut image = |file: Vec<u8>| {
        bytes += file.len();
        limits::REQUEST_BYTES.check(bytes)?;
        // The daemon checks this too, but cannot name the file.
        Picture::pixels_in(&file)?;
        Ok(Image::from_file(file))
    };
    paths.iter().map(|path| read(path, limits::IMAGE_BYTES, &mut image)).collect()
}

/// Parses a file, or standard input for `-`, of which it reads no more than the limit.
fn read<T>(path: &Path, limit: Limit, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
    let contents = || {
        let file: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if file.take(limit.most as u64 + 1).read_to_end(&mut bytes)? > limit.most {
            bail!("too many {}: the limit is {}", limit.counts, limit.most);
        }
        Ok(bytes)
    };
    contents().and_then(parse).with_context(|| format!("cannot use {}", path.display()))
}
