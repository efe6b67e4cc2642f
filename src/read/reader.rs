//! The order in which pixels, OCR and the model are tried.

use std::{future::ready, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    channel::mpsc,
    future::BoxFuture,
    stream::{self, BoxStream, PollNext},
};
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::{
    answer::{Absence, Answer, Progress},
    blank,
    memory::Memory,
    model::{self, Model, ModelReader},
    written::{Doubt, Outcome, TeachError},
};
use crate::{
    infer::{InferError, Query, Request},
    model::ModelError,
    ocr::{OcrChoice, OcrError, OcrLoader},
    picture::Picture,
    spec::{Question, ServedBy, WatchSpec},
    value::Kind,
};

/// What is known of a crop that only the model can settle.
#[derive(Clone, Default)]
pub struct Unsettled(Option<Arc<Doubt>>);

/// What a watch needs of a [`Reader`]. Tests of watches put a scripted model behind it.
pub trait ValueReader: Send + Sync + 'static {
    /// The answer, if it takes no work of the model's. It never waits for the model.
    fn without_model(
        &self,
        request: &Request,
        memory: &Memory,
    ) -> BoxFuture<'static, Result<Answer, Unsettled>>;

    /// Answers by whatever means it takes. Dropping the stream cancels the work.
    fn read(&self, request: Request, memory: &Memory, known: Unsettled) -> BoxStream<'static, Progress>;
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

    /// Answers a question that belongs to no watch.
    pub fn ask(&self, request: Request) -> BoxStream<'static, Progress> {
        self.read(request, &Memory::default(), Unsettled::default())
    }

    /// The same, with no reports on the way.
    pub async fn answer(&self, request: Request) -> Result<Answer, InferError> {
        self.settle(request, &Memory::default(), None, &|_| ()).await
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
        self.on_a_core(teach).await.ok_or(TeachError::NoOcr)?
    }

    async fn settle(
        &self,
        request: Request,
        memory: &Memory,
        doubt: Option<Arc<Doubt>>,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Answer, InferError> {
        let query = &request.query.clone();
        query.check()?;
        let outcome = match doubt {
            Some(doubt) => Err(Unsettled(Some(doubt))),
            None => self.examine(query, memory).await?,
        };
        let answer = match outcome {
            Ok(answer) => answer,
            Err(Unsettled(doubt)) => {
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

    /// Tries the pixels and OCR.
    async fn examine(&self, query: &Query, memory: &Memory) -> Result<Result<Answer, Unsettled>, InferError> {
        let Some(question) = query.question.clone() else { return Ok(Err(Unsettled(None))) };
        let (crop, memory) = (query.only_picture().cloned(), memory.clone());
        if let Kind::Bar(bar) = question.kind {
            let crop = crop
                .ok_or_else(|| InferError::Invalid("a bar is measured in exactly one picture".to_owned()))?;
            let percent =
                self.on_a_core(move || memory.measure(&crop, bar)).await.ok_or(InferError::Stopped)?;
            return Ok(Ok(match percent {
                Some(percent) => Answer::certain(percent.to_string(), percent.into(), ServedBy::Pixels),
                None => Answer::absent(Absence::NoBar, ServedBy::Pixels),
            }));
        }
        if let Some(answer) = blank::answer(query) {
            return Ok(Ok(answer));
        }
        let Some(crop) = crop.filter(|_| question.suits_ocr()) else { return Ok(Err(Unsettled(None))) };
        let Some(ocr) = self.ocr.get().await.map_err(unusable)? else { return Ok(Err(Unsettled(None))) };
        let read = move || {
            Ok(
                match memory.with_written(&question, |written| written.read(&ocr, &crop)).map_err(unusable)? {
                    Outcome::Sure(sure) => Ok(memory.note(Answer {
                        confidence: Some(sure.confidence),
                        ..Answer::certain(sure.text, sure.value, ServedBy::Ocr)
                    })),
                    Outcome::Null(why) => Ok(Answer::absent(why, ServedBy::Ocr)),
                    Outcome::Doubt(doubt) => Err(Unsettled(Some(Arc::new(doubt)))),
                },
            )
        };
        self.on_a_core(read).await.ok_or(InferError::Stopped)?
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
        memory.note(match self.on_a_core(weigh).await.flatten() {
            Some(verdict) => Answer {
                text: verdict.text,
                value: verdict.value,
                confidence: Some(verdict.confidence),
                ..answer
            },
            None => answer.doubted(),
        })
    }

    /// Runs work that computes. `None` if the runtime is shutting down.
    async fn on_a_core<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        // The thread keeps the permit, as it runs on when the caller leaves.
        let permit = self.cores.clone().acquire_owned().await;
        spawn_blocking(move || (work(), permit).0).await.ok()
    }
}

impl ValueReader for Reader {
    fn without_model(
        &self,
        request: &Request,
        memory: &Memory,
    ) -> BoxFuture<'static, Result<Answer, Unsettled>> {
        let (reader, request, memory) = (self.clone(), request.clone(), memory.clone());
        Box::pin(async move {
            // After an error, `read` examines the crop again and reports it.
            let doubt = match reader.examine(&request.query, &memory).await.map_err(|_| Unsettled(None))? {
                Ok(answer) => return Ok(answer),
                Err(Unsettled(doubt)) => doubt,
            };
            match reader.model.cached(&request, &|answer| corroborates(&doubt, answer)) {
                Some(answer) => Ok(reader.conclude(&request.query, answer, &memory, doubt).await),
                None => Err(Unsettled(doubt)),
            }
        })
    }

    fn read(
        &self,
        request: Request,
        memory: &Memory,
        Unsettled(doubt): Unsettled,
    ) -> BoxStream<'static, Progress> {
        let (reader, memory, (sender, progress)) = (self.clone(), memory.clone(), mpsc::unbounded());
        let work = async move {
            let report = |progress| _ = sender.unbounded_send(progress);
            report(Progress::Done(reader.settle(request, &memory, doubt, &report).await));
        };
        // The work is polled first, so that what it reports comes out of the same poll.
        let work = work.into_stream().filter_map(|()| ready(None));
        stream::select_with_strategy(work, progress, |(): &mut ()| PollNext::Left).boxed()
    }
}

/// Whether OCR saw the model's value too, which spares a second look.
fn corroborates(doubt: &Option<Arc<Doubt>>, answer: &Answer) -> bool {
    doubt.as_ref().is_some_and(|doubt| doubt.supports(&answer.value))
}

fn unusable(error: OcrError) -> InferError {
    InferError::Model(ModelError::Unusable(error.to_string()))
}
