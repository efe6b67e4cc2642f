use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

use crate::infer::{Answer, Infer, Progress, Request};

/// What watches need of [`Infer`], so that they can be tested with no model.
pub trait Answerer: Send + Sync + 'static {
    /// Dropping the stream cancels the work.
    fn ask(&self, request: Request) -> BoxStream<'static, Progress>;

    /// The answer, if it takes no work. Starts none.
    fn cached(&self, request: Request) -> Option<Answer>;
}

impl Answerer for Infer {
    fn ask(&self, request: Request) -> BoxStream<'static, Progress> {
        stream::unfold(Infer::ask(self, request), |mut answering| async move {
            Some((answering.next().await, answering))
        })
        .boxed()
    }

    fn cached(&self, request: Request) -> Option<Answer> {
        Infer::cached(self, request)
    }
}
