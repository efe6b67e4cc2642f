//! From a question alone to the place where its answer stands.

use super::{
    answer::Answer,
    memory::Memory,
    reader::{Reader, Unsettled},
    written::{self, Shortlist, Site},
};
use crate::{
    infer::{InferError, Query, Request},
    picture::Picture,
    spec::{Detail, Question, Task},
};

/// A question about nothing that a screen shows. A model that gives it the same value only repeats the
/// most striking number.
const CONTROL: &str = "What is the salinity of the lagoon?";

#[derive(Clone, Debug)]
pub struct Found {
    pub site: Site,
    /// Whether a label names the value. If not, the model chose it.
    pub is_named: bool,
    pub answer: Answer,
}

/// Finds the value that a typed request asks for in its picture, and has `memory` follow it from now on.
/// The model is asked only where no label settles the matter, and only if `may_choose` is set.
pub async fn find(
    reader: &Reader,
    request: Request,
    memory: &Memory,
    may_choose: bool,
) -> Result<Option<Found>, InferError> {
    request.query.check()?;
    let question = request.query.question.clone().filter(Question::suits_ocr);
    let (Some(question), Some(picture)) = (question, request.query.only_picture().cloned()) else {
        return Err(InferError::Invalid(
            "only a written text, number, duration or choice can be found".to_owned(),
        ));
    };
    let text =
        reader.text(picture.clone(), request.scene.clone().unwrap_or_default().windows, memory).await?;
    let (whole, asked) = (picture.clone(), question.clone());
    let shortlist = reader.on_a_core(move || written::shortlist(&whole, &text, &asked)).await?;
    let (site, is_named) = match shortlist {
        Shortlist::Named(site) => (Some(*site), true),
        Shortlist::Open(sites) if may_choose => {
            (choose(reader, &request, &question, &picture, sites).await?, false)
        }
        Shortlist::Open(_) => (None, false),
    };
    let Some((crop, site)) = site.and_then(|site| Some((picture.crop(site.crop)?, site))) else {
        return Ok(None);
    };

    let (shared, pin, asked) = (memory.clone(), site.pin.clone(), question.clone());
    reader.on_a_core(move || shared.with_written(&asked, |written| written.pin(pin, &asked))).await?;
    let query = Query::typed([crop], Question { is_about_all_text: false, ..question });
    let answer = reader
        .settle(Request { query, scene: None, ..request }, memory, Unsettled::Unexamined, &|_| ())
        .await?;
    Ok((!answer.value.is_null()).then_some(Found { site, is_named, answer }))
}

/// The one site whose value the model gives for the question, and not for the control question.
async fn choose(
    reader: &Reader,
    request: &Request,
    question: &Question,
    picture: &Picture,
    mut sites: Vec<Site>,
) -> Result<Option<Site>, InferError> {
    sites.retain(|site| !site.value.is_null());
    if sites.is_empty() {
        return Ok(None);
    }
    let ask = async |text: &str| {
        let question = Question { task: Task::Read, ..Question::new(text, question.kind.clone()) };
        let detail = Detail { tiles: false, ..request.query.detail };
        let query = Query { detail, ..Query::typed([picture.clone()], question) };
        reader.ask_model(Request { query, ..request.clone() }).await
    };
    let chosen = ask(&question.text).await?;
    sites.retain(|site| site.value == chosen.value);
    if sites.len() != 1 || super::model::apply_threshold(question, chosen.clone()).value.is_null() {
        return Ok(None);
    }
    let is_an_echo = ask(CONTROL).await?.value == chosen.value;
    Ok(sites.pop().filter(|_| !is_an_echo))
}
