//! The order in which pixels, OCR and the model are tried.

use std::{future::ready, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    channel::mpsc,
    stream::{self, BoxStream, PollNext},
};
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::{
    answer::{Absence, Answer, Progress},
    blank,
    memory::Memory,
    model::{self, Model, ModelReader},
    screen_text,
    written::{Doubt, Outcome, TeachError},
};
use crate::{
    infer::{InferError, Query, Request},
    model::ModelError,
    ocr::{OcrChoice, OcrError, OcrLoader, Text},
    picture::{Picture, Rect},
    spec::{Question, Scene, ServedBy, WatchSpec},
    value::Kind,
};

/// A higher picture is a page, even if OCR finds one line in it.
const TALLEST_LINE: u32 = 160;
/// A small window's only line is its text if it is this clear. Read as a value, it would take in a caret beside it.
const CLEAR_LINE: f32 = 0.9;

/// What is known of a crop that has no answer yet.
#[derive(Clone)]
pub enum Unsettled {
    Unexamined,
    /// OCR has read it, and is not sure.
    Doubt(Arc<Doubt>),
    /// Only the model can answer. It may be given the screen's text as context.
    ForTheModel(Option<Arc<str>>),
}

impl Unsettled {
    /// The request as the model gets it, and OCR's doubt.
    fn prepare(self, request: Request) -> (Request, Option<Arc<Doubt>>) {
        match self {
            Self::Doubt(doubt) => (request, Some(doubt)),
            Self::ForTheModel(Some(context)) => (screen_text::with_context(request, &context), None),
            Self::ForTheModel(None) | Self::Unexamined => (request, None),
        }
    }
}

/// Answers the questions of watches and clients. It is cheap to clone.
#[derive(Clone)]
pub struct Reader {
    pub ocr: OcrLoader,
    model: Arc<ModelReader>,
    /// One permit for each core, which bounds the threads and the memory that OCR takes.
    cores: Arc<Semaphore>,
}

impl Reader {
    pub fn new(model: impl Model, ocr: &OcrChoice) -> Self {
        let cores = Arc::new(Semaphore::new(num_cpus::get()));
        Self { ocr: OcrLoader::start(ocr), model: Arc::new(ModelReader::new(model)), cores }
    }

    /// Whether there are running watches, and none needs the model until a reading is in doubt.
    pub fn can_serve(&self, watches: &[WatchSpec]) -> bool {
        let has_ocr = self.ocr.state().choice != OcrChoice::Off;
        let mut running =
            watches.iter().filter(|watch| !watch.paused).map(|watch| &watch.question).peekable();
        running.peek().is_some()
            && running
                .all(|question| matches!(question.kind, Kind::Bar(_)) || has_ocr && question.suits_ocr())
    }

    /// Answers a client's question.
    pub fn ask(&self, request: Request, memory: &Memory) -> BoxStream<'static, Progress> {
        self.stream(request, memory, Unsettled::Unexamined)
    }

    /// The same, with no reports on the way.
    pub async fn answer(&self, request: Request) -> Result<Answer, InferError> {
        self.settle(request, &Memory::default(), Unsettled::Unexamined, &|_| ()).await
    }

    /// Tells a watch what its crop says, and returns all the characters that it has been taught.
    pub async fn teach(
        &self,
        question: Question,
        memory: Memory,
        crop: Picture,
        text: String,
    ) -> Result<String, TeachError> {
        let ocr = self.ocr.get().await?.filter(|_| question.suits_ocr()).ok_or(TeachError::NoOcr)?;
        let teach = move || memory.with_written(&question, |written| written.teach(&ocr, &crop, &text));
        self.on_a_core(teach).await.map_err(|_| TeachError::NoOcr)?
    }

    /// All the text of a picture. `windows` are the parts whose text is kept apart, from front to back.
    pub async fn text(
        &self,
        picture: Picture,
        windows: Vec<Rect>,
        memory: &Memory,
    ) -> Result<Text, InferError> {
        let off = || {
            InferError::Model(ModelError::Unusable(
                "this needs OCR, which is off: take out `ocr = false` or --no-ocr".to_owned(),
            ))
        };
        let (ocr, memory) = (self.ocr.get().await.map_err(unusable)?.ok_or_else(off)?, memory.clone());
        self.on_a_core(move || memory.text(&ocr, &picture, &windows)).await?.map_err(unusable)
    }

    /// The model's own answer, with no check by OCR and no second look.
    pub(super) async fn ask_model(&self, request: Request) -> Result<Answer, InferError> {
        self.model.answer(request, &|_| true, &|_| ()).await
    }

    /// Settles a request, and reports on the way. Dropping the stream cancels the work.
    pub(super) fn stream(
        &self,
        request: Request,
        memory: &Memory,
        known: Unsettled,
    ) -> BoxStream<'static, Progress> {
        let (reader, memory, (sender, progress)) = (self.clone(), memory.clone(), mpsc::unbounded());
        let work = async move {
            let report = |progress| _ = sender.unbounded_send(progress);
            report(Progress::Done(reader.settle(request, &memory, known, &report).await));
        };
        // The work is polled first, so that what it reports comes out of the same poll.
        let work = work.into_stream().filter_map(|()| ready(None));
        stream::select_with_strategy(work, progress, |(): &mut ()| PollNext::Left).boxed()
    }

    pub(super) async fn settle(
        &self,
        request: Request,
        memory: &Memory,
        known: Unsettled,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Answer, InferError> {
        let query = &request.query.clone();
        query.check()?;
        let outcome = match known {
            Unsettled::Unexamined => self.examine(&request, memory).await?,
            known => Err(known),
        };
        let answer = match outcome {
            Ok(answer) => answer,
            Err(known) => {
                let (request, doubt) = known.prepare(request);
                let answer =
                    self.model.answer(request, &|answer| corroborates(&doubt, answer), report).await?;
                self.conclude(query, answer, memory, doubt).await
            }
        };
        if query.wants_value() {
            (!answer.thoughts.is_empty()).then(|| report(Progress::Thought(answer.thoughts.clone())));
            (!answer.text.is_empty()).then(|| report(Progress::Text(answer.text.clone())));
        }
        Ok(answer)
    }

    /// The answer of the pixels, OCR or the answer cache. An error is left for [`Self::settle`] to report.
    pub(super) async fn settle_without_model(
        &self,
        request: Request,
        memory: &Memory,
    ) -> Result<Answer, Unsettled> {
        let known = match self.examine(&request, memory).await.unwrap_or(Err(Unsettled::Unexamined)) {
            Err(known @ (Unsettled::Doubt(_) | Unsettled::ForTheModel(_))) => known,
            outcome => return outcome,
        };
        let (request, doubt) = known.clone().prepare(request);
        let answer = self.model.cached(&request, &|answer| corroborates(&doubt, answer)).ok_or(known)?;
        Ok(self.conclude(&request.query, answer, memory, doubt).await)
    }

    /// Tries the pixels and OCR.
    async fn examine(
        &self,
        request: &Request,
        memory: &Memory,
    ) -> Result<Result<Answer, Unsettled>, InferError> {
        let (Request { query, scene, .. }, for_the_model) = (request, Ok(Err(Unsettled::ForTheModel(None))));
        let Some(question) = query.question.clone() else { return for_the_model };
        let (crop, memory) = (query.only_picture().cloned(), memory.clone());
        if let Kind::Bar(bar) = question.kind {
            let crop = crop
                .ok_or_else(|| InferError::Invalid("a bar is measured in exactly one picture".to_owned()))?;
            return Ok(Ok(match self.on_a_core(move || memory.measure(&crop, bar)).await? {
                Some(percent) => Answer::certain(percent.to_string(), percent.into(), ServedBy::Pixels),
                None => Answer::absent(Absence::NoBar, ServedBy::Pixels),
            }));
        }
        if let Some(answer) = blank::answer(query) {
            return Ok(Ok(answer));
        }
        let Some(crop) = crop.filter(|_| question.suits_ocr() || scene.is_some()) else {
            return for_the_model;
        };
        let Some(ocr) = self.ocr.get().await.map_err(unusable)? else { return for_the_model };

        let is_page = crop.height() > TALLEST_LINE;
        if !question.suits_ocr() || question.wants_all_text() && (is_page || scene.is_some()) {
            let Scene { title, windows } = scene.clone().unwrap_or_default();
            let text = self.text(crop.clone(), windows, &memory).await?;
            if !question.suits_ocr() || text.is_foreign {
                return Ok(Err(Unsettled::ForTheModel(screen_text::context(&title, &text).map(Into::into))));
            } else if is_page
                || text.rows().count() > 1
                || text.rows().any(|row| row.confidence() >= CLEAR_LINE)
            {
                return Ok(Ok(screen_text::answer(&text)));
            }
        }
        let read = move || {
            Ok(
                match memory.with_written(&question, |written| written.read(&ocr, &crop)).map_err(unusable)? {
                    Outcome::Sure(sure) => Ok(memory.note(Answer {
                        confidence: Some(sure.confidence),
                        ..Answer::certain(sure.text, sure.value, ServedBy::Ocr)
                    })),
                    Outcome::Null(why) => Ok(Answer::absent(why, ServedBy::Ocr)),
                    Outcome::Doubt(doubt) => Err(Unsettled::Doubt(Arc::new(doubt))),
                },
            )
        };
        self.on_a_core(read).await?
    }

    /// Weighs the model's answer against what OCR saw, and makes null of what stays in doubt.
    async fn conclude(
        &self,
        query: &Query,
        answer: Answer,
        memory: &Memory,
        doubt: Option<Arc<Doubt>>,
    ) -> Answer {
        let Some(question) = query.question.clone() else { return answer };
        let answer = model::parse(answer, &memory.kind_of(&question));
        let Some(doubt) = doubt.filter(|doubt| doubt.has_opinion()) else {
            return memory.note(model::apply_threshold(&question, answer));
        };
        let (shared, given) = (memory.clone(), answer.clone());
        let weigh = move || shared.with_written(&question, |written| written.weigh(&doubt, &given));
        memory.note(match self.on_a_core(weigh).await.ok().flatten() {
            Some(verdict) => Answer {
                text: verdict.text,
                value: verdict.value,
                confidence: Some(verdict.confidence),
                ..answer
            },
            None => answer.doubted(),
        })
    }

    /// Runs work that computes. It fails if the runtime is shutting down.
    pub(super) async fn on_a_core<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, InferError> {
        // The thread keeps the permit, as it runs on when the caller leaves.
        let permit = self.cores.clone().acquire_owned().await;
        spawn_blocking(move || (work(), permit).0).await.map_err(|_| InferError::Stopped)
    }
}

/// Whether OCR saw the model's value too, which spares a second look.
fn corroborates(doubt: &Option<Arc<Doubt>>, answer: &Answer) -> bool {
    doubt.as_ref().is_some_and(|doubt| doubt.supports(&answer.value))
}

fn unusable(error: OcrError) -> InferError {
    InferError::Model(ModelError::Unusable(error.to_string()))
}
