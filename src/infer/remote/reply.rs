//! A chat completion, put together from its chunks.

use serde::Deserialize;
use serde_json::Value;

use super::{
    Fault,
    confidence::{self, Token},
    form::Form,
};
use crate::{
    infer::{Completion, Query, Stop, Work},
    spec::ServedBy,
};

const THOUGHT: (&str, &str) = ("<think>", "</think>");
/// Counts are added up, so a wild one is cut to this.
const MOST_TOKENS: u64 = 1 << 24;

#[derive(Default)]
pub struct Reply {
    reasoning: String,
    content: String,
    refusal: String,
    /// Those of `content`, where the server gives probabilities.
    tokens: Vec<Token>,
    /// Stands in for the count of tokens where the server gives none.
    pieces: u32,
    usage: Value,
    stop: Option<Stop>,
}

impl Reply {
    /// Takes a chunk of a stream, or a whole completion.
    pub fn add(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        let mut chunk: Value = serde_json::from_slice(chunk).map_err(|error| match error.is_eof() {
            true => Fault::Broken("it was cut short".to_owned()),
            false => Fault::Foreign("what it sends is not JSON".to_owned()),
        })?;
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(Fault::of_event(&chunk));
        }
        if let Some(usage) = chunk.get_mut("usage").filter(|usage| usage.is_object()) {
            self.usage = usage.take();
        }
        let choice = &chunk["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        // vLLM has sent one thought under both names.
        let reasoning =
            delta["reasoning_content"].as_str().or(delta["reasoning"].as_str()).unwrap_or_default();
        let content = delta["content"].as_str().unwrap_or_default();
        self.reasoning += reasoning;
        self.content += content;
        self.refusal += delta["refusal"].as_str().unwrap_or_default();
        self.pieces += u32::from(!reasoning.is_empty() || !content.is_empty());
        if reasoning.is_empty() || !content.is_empty() {
            self.tokens.extend(Vec::<Token>::deserialize(&choice["logprobs"]["content"]).unwrap_or_default());
        }
        self.stop = match choice["finish_reason"].as_str().unwrap_or_default() {
            "" => self.stop,
            "stop" | "eos" | "eos_token" | "stop_sequence" => Some(Stop::End),
            "length" => Some(Stop::Length),
            "repetition" => Some(Stop::Loop),
            "content_filter" => {
                return Err(Fault::Unusable("the server's content filter stopped it".to_owned()));
            }
            other => return Err(Fault::Broken(format!("the server ended it with {other:?}"))),
        };
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.reasoning.len() + self.content.len() + self.refusal.len()
    }

    /// Whether the server has said why the answer ended. The end of the stream does not show that.
    pub fn is_whole(&self) -> bool {
        self.stop.is_some()
    }

    /// The content before and after a closing tag that nothing opened. Some chat templates write the
    /// opening tag themselves, as a part of the prompt.
    pub fn untagged_thoughts(&self) -> Option<(&str, &str)> {
        let (thoughts, text) = self.content.split_once(THOUGHT.1).filter(|_| self.reasoning.is_empty())?;
        // In JSON, the tag is text that was read from the picture.
        (!thoughts.contains(THOUGHT.0) && !thoughts.trim_start().starts_with('{')).then_some((thoughts, text))
    }

    /// The thoughts and the text, trimmed. Each only ever grows, unless `untagged_thoughts` appear.
    /// A server with no reasoning parser leaves the thoughts in the content, between tags.
    pub fn so_far(&self) -> (&str, &str) {
        let ((open, close), content) = (THOUGHT, self.content.trim_start());
        let (thoughts, text) = match content.strip_prefix(open).filter(|_| self.reasoning.is_empty()) {
            Some(rest) => rest.split_once(close).unwrap_or_else(|| {
                let before_tag = (1..close.len()).find_map(|length| rest.strip_suffix(&close[..length]));
                (before_tag.unwrap_or(rest), "")
            }),
            None if open.starts_with(content) && !self.is_whole() => (self.reasoning.as_str(), ""),
            None => self.untagged_thoughts().unwrap_or((&self.reasoning, content)),
        };
        (thoughts.trim(), text.trim())
    }

    /// Fails where the reply holds no answer, which must not pass for "nothing is shown".
    pub fn into_completion(mut self, query: &Query) -> Result<Completion, Fault> {
        let question = query.question.as_ref();
        let form = question.and_then(|question| Form::of(&question.kind));
        // LM Studio applies the schema to a thinking model's thoughts, and then ends the reply.
        let is_object = |text| serde_json::from_str(text).is_ok_and(|json: Value| json.is_object());
        if form.is_some() && self.content.trim().is_empty() && is_object(&self.reasoning) {
            self.content = std::mem::take(&mut self.reasoning);
        }
        let (thoughts, written) = self.so_far();
        let is_cut = self.stop != Some(Stop::End);
        let value = match form {
            _ if !self.refusal.trim().is_empty() => Err(format!("the model refused: {}", self.refusal)),
            _ if written.is_empty() && is_cut => {
                Err("it was cut off before any text; raise `max_tokens`".to_owned())
            }
            _ if written.is_empty() => Err("the reply has no text".to_owned()),
            // Its reason for stopping already says that a reply which was cut off is not whole.
            Some(form) => {
                form.read(written).or_else(|why| if is_cut { Ok(None) } else { Err(why.to_owned()) })
            }
            None => Ok(None),
        };
        let value = value.map_err(Fault::Unusable)?;
        // The text is the end of the content.
        let start = self.content.trim_end().len().saturating_sub(written.len());
        let placed = confidence::place(&self.tokens, &self.content, start);
        let confidence = match &value {
            Some(value) => confidence::weakest(&placed, &value.spans),
            None if query.wants_value() => confidence::weakest(&placed, &[confidence::bare(written)]),
            None => confidence::typical(&placed),
        };
        // Under a schema, a model may go on with white space until it is stopped.
        let stop = self.stop.filter(|_| value.is_none()).unwrap_or(Stop::End);
        let text = value.map_or_else(|| written.to_owned(), |value| value.text);
        if stop == Stop::End && question.is_some_and(|it| it.kind.is_evaded_by(it.kind.bare(&text))) {
            let start: String = text.chars().take(80).collect();
            return Err(Fault::Unusable(format!("the model's reply gives no value of the type: {start:?}")));
        }
        Ok(Completion {
            text,
            thoughts: thoughts.to_owned(),
            confidence,
            stop,
            served_by: ServedBy::Model,
            work: self.work(query),
        })
    }

    /// How the server cuts a picture is unknown, so each counts as one tile.
    fn work(&self, query: &Query) -> Work {
        let count = |count: &Value| count.as_u64().map(|count| count.min(MOST_TOKENS) as u32);
        let prompt_tokens = count(&self.usage["prompt_tokens"]).unwrap_or(0);
        let cached = count(&self.usage["prompt_tokens_details"]["cached_tokens"]).unwrap_or(0);
        let answer_tokens = count(&self.usage["completion_tokens"]).unwrap_or(self.pieces);
        let tiles = query.pictures().count() as u32;
        Work {
            prompt_tokens,
            prefilled_tokens: prompt_tokens.saturating_sub(cached),
            tiles,
            tiles_encoded: tiles,
            answer_tokens,
            steps: answer_tokens.saturating_sub(1),
        }
    }
}

#[cfg(test)]
mod tests;
