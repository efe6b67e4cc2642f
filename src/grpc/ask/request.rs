//! From an Ask as it arrives to a request for the model.

use std::time::Instant;

use crate::{
    daemon::{Error, View},
    grpc::images::Caller,
    infer::{Decoding, Message, Origin, Part, Query, Request, Role, Sampling},
    limits,
    ocr::OcrChoice,
    proto::{self, image::Source, part::Content},
    read::Memory,
    spec::{Detail, Question, Task},
    value::Kind,
};

/// The request, and what is known of its picture if it has only one.
pub async fn read(
    asked: proto::AskRequest,
    caller: &Caller<'_>,
    received: Instant,
) -> Result<(Request, Memory), Error> {
    let proto::AskRequest {
        question,
        images,
        messages,
        r#type,
        detail,
        decoding,
        draft,
        no_cache,
        min_confidence,
        task,
    } = asked;
    limits::PROMPT_BYTES.check(draft.len())?;
    let (kind, task) = (r#type.map(Kind::try_from).transpose()?, proto::Task::named(task)?);
    let messages = conversation(question, images, messages)?;
    let is_about_screen =
        messages.len() == 1 && matches!(sources(&messages).collect::<Vec<_>>()[..], [Source::Region(_)]);
    let usual = sources(&messages).find_map(|source| match source {
        Source::Watch(name) => Some(caller.daemon.bus.status_of(name).ok()?.spec.detail),
        _ => None,
    });
    let (messages, views) = read_messages(messages, caller).await?;
    let (scene, memory) = match <[View; 1]>::try_from(views) {
        Ok([View { scene, memory, .. }]) => (scene, memory),
        Err(_) => Default::default(),
    };
    // The model gets a window's text from OCR, and so needs no tiles to read it.
    let has_text = scene.is_some() && caller.daemon.reader.ocr.state().choice != OcrChoice::Off;
    let (usual, asked) =
        (usual.unwrap_or(Detail { tiles: !has_text, ..Detail::default() }), detail.unwrap_or_default());
    let detail = Detail {
        image_tokens: asked.image_tokens.or(usual.image_tokens),
        tiles: asked.tiles.unwrap_or(usual.tiles),
    };
    let is_typed = kind.is_some();
    let question = match kind.or(is_about_screen.then_some(Kind::Text)) {
        Some(kind) => {
            let parts = messages.last().into_iter().flat_map(|message| &message.parts);
            let text = parts.filter_map(Part::text).collect::<Vec<_>>().join("\n");
            limits::PROMPT_BYTES.check(text.len())?;
            let question = Question::new(text, kind).with_min_confidence(min_confidence)?;
            let usual = if is_typed || question.wants_all_text() { question.task } else { Task::Answer };
            Some(Question { task: task.unwrap_or(usual), ..question })
        }
        None if min_confidence.is_some() || task.is_some() => {
            let key = if task.is_some() { "task" } else { "min_confidence" };
            return Err(Error::invalid(format!("{key} needs a type: an answer without one has no value")));
        }
        None => None,
    };
    let query = Query {
        question,
        detail,
        decoding: decoding.unwrap_or_default().into(),
        ..Query::conversation(messages)
    };
    let draft = (!draft.is_empty()).then_some(draft);
    Ok((Request { query, origin: Origin::Ask, waiting_since: received, draft, no_cache, scene }, memory))
}

fn conversation(
    question: String,
    images: Vec<proto::Image>,
    messages: Vec<proto::Message>,
) -> Result<Vec<proto::Message>, Error> {
    limits::REQUEST_IMAGES.check(images.len())?;
    limits::REQUEST_MESSAGES.check(messages.len())?;
    match (question.trim().is_empty(), messages.is_empty()) {
        (false, true) => {
            let parts = images.into_iter().map(proto::Part::from).chain([question.into()]).collect();
            Ok(vec![proto::Message { role: proto::Role::User.into(), parts }])
        }
        (true, false) if images.is_empty() => Ok(messages),
        (true, true) => Err(Error::invalid("there is nothing to answer: give a question or messages")),
        _ => Err(Error::invalid("give either a question with its images, or messages, but not both")),
    }
}

fn sources(messages: &[proto::Message]) -> impl Iterator<Item = &Source> {
    messages.iter().flat_map(|message| &message.parts).filter_map(|part| match &part.content {
        Some(Content::Image(image)) => image.source.as_ref(),
        _ => None,
    })
}

/// The messages, and a view for each of their pictures.
async fn read_messages(
    mut messages: Vec<proto::Message>,
    caller: &Caller<'_>,
) -> Result<(Vec<Message>, Vec<View>), Error> {
    let images =
        messages.iter_mut().flat_map(|message| &mut message.parts).filter_map(|part| {
            match &mut part.content {
                Some(Content::Text(_)) => None,
                Some(Content::Image(image)) => Some(std::mem::take(image)),
                None => Some(proto::Image::default()),
            }
        });
    let views = caller.views(images.collect()).await?;
    let mut pictures = views.iter().map(|view| view.crop.picture.clone());
    let read = |message: proto::Message| {
        let role = match message.role() {
            proto::Role::System => Role::System,
            proto::Role::User => Role::User,
            proto::Role::Assistant => Role::Assistant,
            proto::Role::Unspecified => return Err(Error::invalid("a message needs a role")),
        };
        let parts = message.parts.into_iter().filter_map(|part| match part.content {
            Some(Content::Text(text)) => Some(Part::Text(text)),
            _ => pictures.next().map(Part::Image),
        });
        Ok(Message { role, parts: parts.collect() })
    };
    Ok((messages.into_iter().map(read).collect::<Result<_, _>>()?, views))
}

impl From<proto::Decoding> for Decoding {
    fn from(proto::Decoding { max_tokens, min_tokens, sampling }: proto::Decoding) -> Self {
        let sampling = sampling.map(|sampling| Sampling {
            temperature: sampling.temperature.unwrap_or(1.0),
            min_p: sampling.min_p,
            repetition_penalty: sampling.repetition_penalty.unwrap_or(1.0),
            seed: sampling.seed,
        });
        Self { max_tokens, min_tokens, sampling }
    }
}
