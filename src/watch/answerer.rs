use futures::stream::BoxStream;

use crate::infer::{Answer, Progress, Request};

/// What watches need of [`crate::infer`], so that they can be tested with no model.
pub trait Answerer: Send + Sync + 'static {
    /// Dropping the stream cancels the work.
    fn ask(&self, request: Request) -> BoxStream<'static, Progress>;

    /// The answer, if it takes no work. Starts none.
    fn cached(&self, request: &Request) -> Option<Answer>;
}
