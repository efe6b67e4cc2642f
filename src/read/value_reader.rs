//! What a watch needs of reading.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture, stream::BoxStream};

use super::{
    answer::{Answer, Progress},
    finder::{self, Found},
    memory::Memory,
    reader::{Reader, Unsettled},
};
use crate::{
    infer::{InferError, Request},
    ocr::Ocr,
};

/// Tests of watches put a scripted model behind this.
pub trait ValueReader: Send + Sync + 'static {
    /// The answer, if it takes no work of the model's. It never waits for the model.
    fn without_model(
        &self,
        request: &Request,
        memory: &Memory,
    ) -> BoxFuture<'static, Result<Answer, Unsettled>>;

    /// Answers by whatever means it takes. Dropping the stream cancels the work.
    fn read(&self, request: Request, memory: &Memory, known: Unsettled) -> BoxStream<'static, Progress>;

    /// See [`finder::find`].
    fn find(
        &self,
        request: Request,
        memory: &Memory,
        may_choose: bool,
    ) -> BoxFuture<'static, Result<Option<Found>, InferError>>;

    /// The OCR models, if they are loaded now.
    fn ocr(&self) -> Option<Arc<Ocr>>;
}

impl ValueReader for Reader {
    fn without_model(
        &self,
        request: &Request,
        memory: &Memory,
    ) -> BoxFuture<'static, Result<Answer, Unsettled>> {
        let (reader, request, memory) = (self.clone(), request.clone(), memory.clone());
        async move { reader.settle_without_model(request, &memory).await }.boxed()
    }

    fn read(&self, request: Request, memory: &Memory, known: Unsettled) -> BoxStream<'static, Progress> {
        self.stream(request, memory, known)
    }

    fn find(
        &self,
        request: Request,
        memory: &Memory,
        may_choose: bool,
    ) -> BoxFuture<'static, Result<Option<Found>, InferError>> {
        let (reader, memory) = (self.clone(), memory.clone());
        async move { finder::find(&reader, request, &memory, may_choose).await }.boxed()
    }

    fn ocr(&self) -> Option<Arc<Ocr>> {
        self.ocr.state().loaded?.ok()?
    }
}
