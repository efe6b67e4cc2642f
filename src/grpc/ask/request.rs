//! From an Ask as it arrives to a request for the model. Limits are checked before any picture is
//! decoded.

use std::time::Instant;

use image::RgbImage;
use tokio::{sync::Semaphore, task};

use crate::{
    daemon::{Error, Handle},
    infer::{Decoding, Message, Origin, Part, Query, Request, Role, Sampling},
    limits,
    picture::{DecodeError, Picture},
    proto::{self, image::Source, part::Content},
    spec::{Detail, Question},
    value::Kind,
    watch::Watches,
};

/// Up to this many pixels, decoding and hashing take less time than a trip to another thread.
const INLINE_PIXELS: usize = 256 * 256;

/// Bounds the memory that large pictures take while they are decoded.
static DECODERS: Semaphore = Semaphore::const_new(2);

pub async fn read(asked: proto::AskRequest, daemon: &Handle, received: Instant) -> Result<Request, Error> {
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
    let usual = sources(&messages).find_map(|source| match source {
        Source::Watch(name) => Some(daemon.bus.status_of(name).ok()?.spec.detail),
        _ => None,
    });
    let (usual, asked) = (usual.unwrap_or_default(), detail.unwrap_or_default());
    let detail = Detail {
        image_tokens: asked.image_tokens.or(usual.image_tokens),
        tiles: asked.tiles.unwrap_or(usual.tiles),
    };
    let messages = read_messages(messages, &daemon.watches).await?;
    let question = match kind {
        Some(kind) => {
            let parts = messages.last().into_iter().flat_map(|message| &message.parts);
            let text = parts.filter_map(Part::text).collect::<Vec<_>>().join("\n");
            limits::PROMPT_BYTES.check(text.len())?;
            let question = Question::new(text, kind).with_min_confidence(min_confidence)?;
            Some(Question { task: task.unwrap_or(question.task), ..question })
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
    Ok(Request { query, origin: Origin::Ask, waiting_since: received, draft, no_cache })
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

async fn read_messages(messages: Vec<proto::Message>, watches: &Watches) -> Result<Vec<Message>, Error> {
    limits::REQUEST_IMAGES.check(sources(&messages).count())?;
    let (mut pixels, mut crops) = (0, Vec::new());
    for source in sources(&messages) {
        let found = match source {
            Source::File(file) => Picture::pixels_in(file)?,
            Source::Rgb(rgb) => rgb.width as usize * rgb.height as usize,
            Source::Watch(name) => {
                let crop = watches.crop(name).await?;
                crops.push(crop.clone());
                crop.width() as usize * crop.height() as usize
            }
        };
        limits::IMAGE_PIXELS.check(found)?;
        pixels += found;
        limits::REQUEST_PIXELS.check(pixels)?;
    }

    let decode = move || {
        let mut crops = crops.into_iter();
        messages.into_iter().map(|message| read_message(message, &mut crops)).collect()
    };
    if pixels <= INLINE_PIXELS {
        return decode();
    }
    // The thread keeps the permit, as it runs on when the client leaves.
    let permit = DECODERS.acquire().await;
    task::spawn_blocking(move || (decode(), permit).0).await?
}

/// `crops` holds a picture for each part that names a watch, in order.
fn read_message(
    message: proto::Message,
    crops: &mut impl Iterator<Item = Picture>,
) -> Result<Message, Error> {
    let role = match message.role() {
        proto::Role::System => Role::System,
        proto::Role::User => Role::User,
        proto::Role::Assistant => Role::Assistant,
        proto::Role::Unspecified => return Err(Error::invalid("a message needs a role")),
    };
    let parts = message.parts.into_iter().map(|part| {
        let picture = match part.content {
            Some(Content::Text(text)) => return Ok(Part::Text(text)),
            Some(Content::Image(image)) => match image.source {
                Some(Source::File(file)) => Some(Picture::decode(&file)?),
                Some(Source::Rgb(rgb)) => Some(from_rgb(rgb)?),
                Some(Source::Watch(_)) => crops.next(),
                None => None,
            },
            None => None,
        };
        let picture = picture.ok_or_else(|| Error::invalid("a part holds neither text nor an image"))?;
        // The picture keeps its digest, so the caches need not compute it on an async thread.
        picture.digest();
        Ok(Part::Image(picture))
    });
    Ok(Message { role, parts: parts.collect::<Result<_, Error>>()? })
}

fn from_rgb(proto::RgbPixels { width, height, data }: proto::RgbPixels) -> Result<Picture, Error> {
    let (found, needed) = (data.len(), width as usize * height as usize * 3);
    if needed == 0 {
        return Err(DecodeError::Empty.into());
    }
    let image = RgbImage::from_raw(width, height, data).filter(|_| found == needed);
    image.map(Picture::from).ok_or_else(|| {
        Error::invalid(format!("{width}x{height} RGB pixels take {needed} bytes, but `data` has {found}"))
    })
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
