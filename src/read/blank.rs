//! The rule that a blank crop has no value. A model that is asked about one invents something.

use super::answer::{Absence, Answer};
use crate::{
    infer::Query,
    picture::Picture,
    spec::{ServedBy, Task},
    value::Kind,
};

/// A null answer, if there is nothing to read in a picture without edges, or nothing to see in one of
/// a single colour. The model still gets a question about that colour, and any yes-or-no question,
/// since "no" needs evidence too.
pub fn answer(query: &Query) -> Option<Answer> {
    let question = query.question.as_ref().filter(|question| question.kind != Kind::Boolean)?;
    query.pictures().next()?;
    let is_blank = match question.task {
        Task::Read => query.pictures().all(Picture::is_smooth),
        Task::Answer => !question.is_about_color && query.pictures().all(Picture::is_uniform),
    };
    is_blank.then(|| Answer::absent(Absence::NotShown, ServedBy::Cache))
}
