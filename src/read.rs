//! Crop in, typed value out: chooses how a question is answered, and decides when to say null.

mod answer;
mod blank;
mod memory;
mod model;
mod second_look;
#[cfg(test)]
mod tests;

use std::{future::ready, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    channel::mpsc,
    stream::{self, BoxStream, PollNext},
};

use self::model::ModelReader;
pub use self::{
    answer::{Answer, Progress},
    memory::Memory,
};
pub use crate::infer::Request;
use crate::infer::{Infer, InferError};

/// What a watch needs of a [`Reader`]. Tests of watches put a scripted model behind it.
pub trait ValueReader: Send + Sync + 'static {
    /// The answer, if it takes no work of the model's. It starts none.
    fn without_model(&self, request: &Request) -> Option<Answer>;

    /// Answers by whatever means it takes. Dropping the stream cancels the work.
    fn read(&self, request: Request) -> BoxStream<'static, Progress>;
}

/// Answers the questions of watches and clients. It is cheap to clone.
#[derive(Clone)]
pub struct Reader {
    model: Arc<ModelReader>,
}

impl Reader {
    pub fn new(infer: Infer) -> Self {
        Self { model: Arc::new(ModelReader::new(infer)) }
    }

    /// Waits for the whole answer.
    pub async fn answer(&self, request: Request) -> Result<Answer, InferError> {
        self.answer_reporting(request, &|_| ()).await
    }

    async fn answer_reporting(
        &self,
        request: Request,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Answer, InferError> {
        request.query.check()?;
        match blank::answer(&request.query) {
            Some(answer) => Ok(answer),
            None => self.model.answer(request, report).await,
        }
    }
}

impl ValueReader for Reader {
    fn without_model(&self, request: &Request) -> Option<Answer> {
        blank::answer(&request.query).or_else(|| self.model.cached(request))
    }

    fn read(&self, request: Request) -> BoxStream<'static, Progress> {
        let (reader, (sender, progress)) = (self.clone(), mpsc::unbounded());
        let work = async move {
            let report = |progress| _ = sender.unbounded_send(progress);
            report(Progress::Done(reader.answer_reporting(request, &report).await));
        };
        // The work is polled first, so that what it reports comes out of the same poll.
        let work = work.into_stream().filter_map(|()| ready(None));
        stream::select_with_strategy(work, progress, |(): &mut ()| PollNext::Left).boxed()
    }
}
