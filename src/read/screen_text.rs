//! The uses of all the text in a window or display: as an answer, and as context for the model.

use super::answer::{Absence, Answer};
use crate::{
    infer::{Part, Request},
    ocr::Text,
    spec::ServedBy,
};

/// The most text that the model is given. It costs a prefill of about 400 tokens.
const CONTEXT_BYTES: usize = 1200;
const TITLE_BYTES: usize = 200;

pub fn answer(text: &Text) -> Answer {
    match text.to_string() {
        all if all.is_empty() => Answer::absent(Absence::NotShown, ServedBy::Ocr),
        all => Answer {
            confidence: Some(text.confidence()),
            ..Answer::certain(all.clone(), all.into(), ServedBy::Ocr)
        },
    }
}

/// What the model is told ahead of the question. Of a long text it gets the start and the end, since a
/// document is named at its top and a terminal's news are at its bottom.
pub fn context(title: &str, text: &Text) -> Option<String> {
    let mut all = Some(text.to_string()).filter(|all| !all.is_empty() && !text.is_foreign)?;
    if all.len() > CONTEXT_BYTES {
        let (head, tail) = (
            all.floor_char_boundary(CONTEXT_BYTES / 3),
            all.ceil_char_boundary(all.len() - CONTEXT_BYTES * 2 / 3),
        );
        all.replace_range(head..tail, "\n…\n");
    }
    let title = match &title[..title.floor_char_boundary(TITLE_BYTES)] {
        "" => String::new(),
        title => format!("Window title: {title}\n"),
    };
    Some(format!("{title}Text in the image:\n{all}\n\n"))
}

/// Puts the context between the picture and the question, where the prefix cache can keep it.
pub fn with_context(mut request: Request, context: &str) -> Request {
    if let Some(message) = request.query.messages.last_mut() {
        let after_picture =
            message.parts.iter().position(|part| part.image().is_some()).map_or(0, |at| at + 1);
        message.parts.insert(after_picture, Part::Text(context.to_owned()));
    }
    request
}
