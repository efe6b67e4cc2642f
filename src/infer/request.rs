//! What is put to the model, and how it is scheduled.

use std::time::Instant;

use super::error::InferError;
pub use crate::model::{Attempt, Message, Part, Role};
use crate::{
    limits,
    picture::Picture,
    spec::{Detail, Question, Scene, WatchSpec},
};

/// Everything that decides a completion, which makes it the answer cache's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub messages: Vec<Message>,
    /// Gives the reply a type, and so decides its prompt and grammar. Without one, the model gets the
    /// messages as they are and answers freely.
    pub question: Option<Question>,
    pub attempt: Attempt,
    pub detail: Detail,
    pub decoding: Decoding,
}

impl Query {
    /// One user turn, with the pictures ahead of the question.
    pub fn about(pictures: impl IntoIterator<Item = Picture>, question: &str) -> Self {
        let parts = pictures.into_iter().map(Part::Image).chain([Part::Text(question.to_owned())]);
        Self::conversation(vec![Message { role: Role::User, parts: parts.collect() }])
    }

    /// The same for a question with a type.
    pub fn typed(pictures: impl IntoIterator<Item = Picture>, question: Question) -> Self {
        let query = Self::about(pictures, &question.text);
        Self { question: Some(question), ..query }
    }

    pub fn conversation(messages: Vec<Message>) -> Self {
        let (detail, decoding) = Default::default();
        Self { messages, question: None, attempt: Attempt::First, detail, decoding }
    }

    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        self.messages.iter().flat_map(|message| &message.parts).filter_map(Part::image)
    }

    /// The picture, if the query is one message with one picture.
    pub fn only_picture(&self) -> Option<&Picture> {
        self.pictures().next().filter(|_| self.messages.len() == 1 && self.pictures().count() == 1)
    }

    /// Whether the reply is a value, and not free text.
    pub fn wants_value(&self) -> bool {
        self.question.as_ref().is_some_and(|question| !question.is_prose())
    }

    /// Refuses a query that is past a limit, or that no model could answer.
    pub fn check(&self) -> Result<(), InferError> {
        let parts = || self.messages.iter().flat_map(|message| &message.parts);
        limits::REQUEST_MESSAGES.check(self.messages.len())?;
        limits::REQUEST_IMAGES.check(self.pictures().count())?;
        for picture in self.pictures() {
            limits::IMAGE_SIDE.check(picture.width().max(picture.height()) as usize)?;
        }
        limits::PROMPT_BYTES.check(parts().filter_map(Part::text).map(str::len).sum())?;
        limits::ANSWER_TOKENS.check(self.decoding.max_tokens.unwrap_or(0) as usize)?;
        limits::IMAGE_TOKENS.check(self.detail.image_tokens.unwrap_or(0) as usize)?;
        let invalid = |why: &str| Err(InferError::Invalid(why.to_owned()));
        if self.messages.last().is_none_or(|last| last.role != Role::User) {
            return invalid("a conversation must end with a message from the user");
        }
        if self.decoding.max_tokens == Some(0) || self.detail.image_tokens == Some(0) {
            return invalid("max_tokens and image_tokens must be at least 1");
        }
        match self.decoding.sampling {
            Some(sampling) if !sampling.is_valid() => {
                invalid("temperature and repetition_penalty must be above 0, and min_p from 0 to 1")
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decoding {
    /// The default is the daemon's `max_tokens`.
    pub max_tokens: Option<u32>,
    /// The answer may not end before this many tokens: benchmarks compare equal lengths. A type
    /// other than plain text overrules it.
    pub min_tokens: u32,
    /// Without it, decoding is greedy and has no penalty.
    pub sampling: Option<Sampling>,
}

/// How tokens are drawn at random. It has a seed, so that a sampled answer is as repeatable as a greedy one.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub temperature: f32,
    pub min_p: f32,
    /// 1 is no penalty.
    pub repetition_penalty: f32,
    pub seed: u64,
}

impl Sampling {
    fn is_valid(&self) -> bool {
        let positive = |x: f32| x.is_finite() && x > 0.0;
        positive(self.temperature) && positive(self.repetition_penalty) && (0.0..=1.0).contains(&self.min_p)
    }

    fn bits(&self) -> ([u32; 3], u64) {
        ([self.temperature, self.min_p, self.repetition_penalty].map(f32::to_bits), self.seed)
    }
}

impl PartialEq for Sampling {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Sampling {}

impl std::hash::Hash for Sampling {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

/// A query, and how to schedule it.
#[derive(Clone, Debug)]
pub struct Request {
    pub query: Query,
    pub origin: Origin,
    /// Orders the queue. A watch that replaces its waiting request passes the old one's time, and
    /// so keeps its place.
    pub waiting_since: Instant,
    /// A guess at the answer, such as a watch's last one. It saves steps and changes nothing.
    pub draft: Option<String>,
    /// Neither reads nor fills any cache, and uses no draft.
    pub no_cache: bool,
    /// Present if the picture shows a window or display, and not a rect that the user drew in one.
    pub scene: Option<Scene>,
}

impl Request {
    pub fn new(query: Query, origin: Origin) -> Self {
        Self { query, origin, waiting_since: Instant::now(), draft: None, no_cache: false, scene: None }
    }

    /// What a watch asks about a crop.
    pub fn of_watch(watch: &WatchSpec, crop: Picture, origin: Origin) -> Self {
        let query = Query {
            detail: watch.detail,
            decoding: Decoding { max_tokens: watch.max_tokens, ..Decoding::default() },
            ..Query::typed([crop], watch.question.clone())
        };
        Self::new(query, origin)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A client's question. Someone waits for it, and may go on with another turn.
    Ask,
    Watch,
}
