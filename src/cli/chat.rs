//! `glanced chat`

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Result, bail};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{ask, common::Common, explain::explain, files, flags::count, output};
use crate::{
    cli::address::Client,
    limits,
    proto::{AskRequest, Decoding, GetCropRequest, Image, Message, Part, Role},
};

const HELP: &str = "/image FILE and /watch NAME attach a picture to your next message. \
                    /new starts again, and /quit or Ctrl-D ends.";

#[derive(clap::Args)]
pub struct Args {
    /// Instructions that the model keeps for the whole conversation
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// An image file to attach to the first message; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// Attach this watch's region to the first message
    #[arg(long, value_name = "NAME")]
    watch: Option<String>,
    /// The most tokens in an answer [default: the daemon's]
    #[arg(long, value_name = "N", value_parser = count(limits::ANSWER_TOKENS))]
    max_tokens: Option<u32>,
    /// Neither read nor fill any cache
    #[arg(long)]
    no_cache: bool,
}

struct Chat {
    daemon: Client,
    /// The conversation so far, with the settings of every turn.
    request: AskRequest,
    attached: Vec<Image>,
    json: bool,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let request = AskRequest {
        messages: args.system.map(|text| message(Role::System, vec![text.into()])).into_iter().collect(),
        decoding: Some(Decoding { max_tokens: args.max_tokens, ..Decoding::default() }),
        no_cache: args.no_cache,
        ..AskRequest::default()
    };
    let attached = files::read_images(&args.images)?;
    let mut chat = Chat { daemon: common.connect().await?, request, attached, json: common.json };
    if let Some(name) = args.watch {
        chat.attach_crop(name).await?;
    }

    let interactive = io::stdin().is_terminal();
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    if interactive {
        output::note(HELP);
    }
    loop {
        if interactive {
            output::aside("> ");
        }
        let line = lines.next_line().await?;
        let Some(line) = line.as_deref().map(str::trim).filter(|&line| line != "/quit") else {
            return Ok(());
        };
        match chat.obey(line).await {
            // Someone at a terminal can try again, and keeps the conversation.
            Err(error) if interactive && !error.is::<output::Closed>() => {
                output::note(format_args!("error: {}", explain(&error)));
            }
            outcome => outcome?,
        }
    }
}

impl Chat {
    async fn obey(&mut self, line: &str) -> Result<()> {
        let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
        match (command, argument.trim()) {
            ("", _) => {}
            ("/help", "") => output::note(HELP),
            ("/image" | "/watch", "") => bail!("{HELP}"),
            ("/image", file) => self.attached.extend(files::read_images(&[file.into()])?),
            ("/watch", name) => self.attach_crop(name.to_owned()).await?,
            ("/new", "") => {
                self.request.messages.retain(|message| message.role() == Role::System);
                self.attached.clear();
            }
            _ => self.say(line).await?,
        }
        Ok(())
    }

    /// Keeps the pixels, so that later turns are still about this moment.
    async fn attach_crop(&mut self, name: String) -> Result<()> {
        let crop = self.daemon.get_crop(GetCropRequest { name }).await?.into_inner();
        self.attached.push(Image::from_file(crop.png));
        Ok(())
    }

    /// A turn that fails leaves the conversation as it was.
    async fn say(&mut self, text: &str) -> Result<()> {
        let parts = self.attached.iter().cloned().map(Part::from).chain([text.to_owned().into()]);
        let mut request = self.request.clone();
        request.messages.push(message(Role::User, parts.collect()));
        let answer = ask::print_answer(&mut self.daemon, request.clone(), self.json).await?;
        request.messages.push(message(Role::Assistant, vec![answer.text.into()]));
        self.request = request;
        self.attached.clear();
        Ok(())
    }
}

fn message(role: Role, parts: Vec<Part>) -> Message {
    Message { role: role.into(), parts }
}
