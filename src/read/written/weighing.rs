//! Weighing OCR's candidates against the model's answer, as a product of experts.
//!
//! The two readers fail in different ways, so their opinions multiply. Where they agree, neither need be
//! sure. Where they differ, one must be much surer than the other, or there is no value.

use super::{
    candidates::{Candidate, Candidates, same},
    doubt::{Decoded, Doubt},
};

/// The chance that a reader which is wrong hits on one particular other value.
const COINCIDENCE: f32 = 0.1;
/// Each reader is sometimes wrong when it is certain.
const MOST_TRUST: f32 = 0.97;
/// The least probability that settles a doubt.
const SETTLED: f32 = 0.7;
/// Where OCR finds no text, or none of the type, the odds of a value from the model are divided by this.
const ODDS_AGAINST_UNSEEN: f32 = 4.0;

/// The value that the two opinions support, and the field that shows it if OCR saw it.
pub(super) fn weigh<'a>(doubt: &'a Doubt, answer: &Candidate) -> Option<(Candidate, Option<&'a Decoded>)> {
    let support = |option: &Decoded| option.candidates.chance_of(&answer.value);
    let named = doubt.options.iter().max_by(|a, b| support(a).total_cmp(&support(b)));
    let nothing = Candidates::default();
    let candidates = named.map_or(&nothing, |option| &option.candidates);
    let verdict = posterior(candidates, answer, doubt.is_blank)?;
    // OCR alone cannot say which of several fields is meant.
    let is_meant = doubt.options.len() < 2 || same(&verdict.value, &answer.value);
    let reading = named.filter(|option| option.candidates.chance_of(&verdict.value) >= COINCIDENCE);
    (is_meant && verdict.confidence >= SETTLED).then_some((verdict, reading))
}

/// The likeliest value once both readers are heard.
fn posterior(candidates: &Candidates, answer: &Candidate, is_blank: bool) -> Option<Candidate> {
    // A small model's guesses come at confidences of about a half, so its middling ones are discounted.
    let trust = answer.confidence.powi(2).min(MOST_TRUST);
    let by_model = |candidate: &Candidate| match same(&candidate.value, &answer.value) {
        true => trust,
        false => (1.0 - trust) * COINCIDENCE,
    };
    let unexplained = 1.0 - candidates.best().map_or(0.0, |best| best.confidence.min(MOST_TRUST));
    let unlisted = Candidate { confidence: 0.0, ..answer.clone() };
    let is_new = !answer.value.is_null() && candidates.chance_of(&answer.value) == 0.0;
    let scored: Vec<_> = (candidates.values().chain(is_new.then_some(&unlisted)))
        .map(|one| {
            let chance = one.confidence
                + if same(&one.value, &answer.value) { unexplained * COINCIDENCE } else { 0.0 };
            (one, chance * by_model(one))
        })
        .collect();

    let rest = (1.0 - candidates.values().map(|one| one.confidence).sum::<f32>()).max(1.0 - MOST_TRUST);
    let both_wrong =
        rest * if answer.value.is_null() { trust.max(COINCIDENCE) } else { (1.0 - trust) * COINCIDENCE };
    let against = both_wrong * if is_blank || candidates.nothing() > 0.5 { ODDS_AGAINST_UNSEEN } else { 1.0 };
    let total = against + scored.iter().map(|(_, score)| score).sum::<f32>();
    let (best, score) = scored.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    // OCR's spelling is kept only where it is a real reading.
    let best = if best.confidence < COINCIDENCE && same(&best.value, &answer.value) { answer } else { best };
    Some(Candidate { confidence: score / total, ..best.clone() })
}
