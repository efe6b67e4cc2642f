//! A query as a request for a chat completion.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::form::Form;
use crate::{
    infer::{InferError, Message, Part, Query, RemoteSettings},
    model::{Attempt, second_view},
    picture::{Filter, Picture},
};

/// How many alternatives to ask for at each token: enough to tell doubt about a value from doubt about its spelling.
const ALTERNATIVES: u32 = 5;
/// Fields that an answer can do without, each with the word by which a refusal names it.
const OPTIONAL: [(&str, &str); 10] = [
    ("top_logprobs", "top_logprobs"),
    ("logprobs", "logprobs"),
    ("stream_options", "stream_options"),
    ("chat_template_kwargs", "chat_template"),
    ("reasoning_effort", "reasoning"),
    ("reasoning_effort", "think value"),
    ("repetition_penalty", "repetition_penalty"),
    ("repeat_penalty", "repeat_penalty"),
    ("presence_penalty", "presence_penalty"),
    ("frequency_penalty", "frequency_penalty"),
];
/// The value that turns each penalty off. A server applies its own defaults to those that a request
/// leaves out, and a penalty makes a model misread 1000 or 88.
const NO_PENALTIES: [(&str, f64); 4] = [
    ("repetition_penalty", 1.0),
    ("repeat_penalty", 1.0),
    ("presence_penalty", 0.0),
    ("frequency_penalty", 0.0),
];
/// The side of an image token in pixels, in most current models. Qwen's processor refuses a picture that is thinner than one token.
const TOKEN_SIDE: u32 = 32;
const VIEW_TOKENS: u32 = 1024;

pub struct Body(Value);

impl Body {
    pub fn new(query: &Query, settings: &RemoteSettings) -> Result<Self, InferError> {
        let form = query.question.as_ref().and_then(|question| Form::of(&question.kind));
        let mut messages = query.messages.clone();
        let instruction = match &form {
            Some(form) => Some(form.instruction(&settings.model)),
            None if query.wants_value() => {
                Some("Give only the exact text, or the word none if there is no text.".to_owned())
            }
            None => None,
        };
        if let Some((last, instruction)) = messages.last_mut().zip(instruction) {
            last.parts.push(Part::Text(format!("\n{instruction}")));
        }
        let messages: Result<Vec<_>, _> = messages.iter().map(|it| message(it, query)).collect();
        let mut body = json!({
            "model": settings.model,
            "messages": messages?,
            "max_tokens": query.decoding.max_tokens,
            "temperature": 0,
            "stream": true,
            "stream_options": {"include_usage": true},
            "logprobs": true,
            "top_logprobs": ALTERNATIVES,
        });
        if let Some(form) = &form {
            body["response_format"] = form.response_format();
        } else if query.decoding.min_tokens > 0 {
            body["min_tokens"] =
                query.decoding.min_tokens.min(query.decoding.max_tokens.unwrap_or(u32::MAX)).into();
        }
        if query.question.is_some() {
            // Thoughts would use up a reading's tokens.
            body["chat_template_kwargs"] = json!({"enable_thinking": false});
            // Ollama heeds only this.
            body["reasoning_effort"] = "none".into();
        }
        NO_PENALTIES.into_iter().for_each(|(field, off)| body[field] = off.into());
        settings.extra.iter().for_each(|(field, value)| body[field] = value.clone());
        if let Some(sampling) = query.decoding.sampling {
            body["temperature"] = sampling.temperature.into();
            // llama-server takes 32 bits, and all ones as "random".
            body["seed"] = (sampling.seed % u64::from(u32::MAX)).into();
            if sampling.min_p > 0.0 {
                body["min_p"] = sampling.min_p.into();
            }
            if sampling.repetition_penalty != 1.0 {
                body["repetition_penalty"] = sampling.repetition_penalty.into();
                // llama-server's name for it.
                body["repeat_penalty"] = sampling.repetition_penalty.into();
            }
        }
        Ok(Self(body))
    }

    pub fn json(&self) -> &Value {
        &self.0
    }

    pub fn max_tokens(&self) -> usize {
        self.0["max_tokens"].as_u64().unwrap_or(0) as usize
    }

    /// The optional field that a server's complaint names first.
    pub fn blamed_in(&self, complaint: &str) -> Option<&'static str> {
        let sent = OPTIONAL.into_iter().filter(|(field, _)| self.can_drop(field));
        sent.filter_map(|(field, word)| Some((complaint.find(word)?, field))).min().map(|(_, field)| field)
    }

    pub fn leave_out(&mut self, unwanted: &[&str]) {
        for (field, _) in OPTIONAL {
            let is_unwanted =
                unwanted.contains(&field) || unwanted.contains(&field.trim_start_matches("top_"));
            if is_unwanted
                && self.can_drop(field)
                && let Some(fields) = self.0.as_object_mut()
            {
                fields.remove(field);
            }
        }
    }

    /// Whether an optional field is there, and is no penalty that the user asked for.
    fn can_drop(&self, field: &str) -> bool {
        let off = NO_PENALTIES.into_iter().find(|(penalty, _)| *penalty == field);
        self.0.get(field).is_some_and(|value| off.is_none_or(|(_, off)| *value == off))
    }
}

/// Text alone goes as a string: not every chat template takes a list in every role.
fn message(message: &Message, query: &Query) -> Result<Value, InferError> {
    let text = |parts: &[Part]| parts.iter().filter_map(Part::text).collect::<String>();
    let content = if message.parts.iter().all(|part| part.text().is_some()) {
        text(&message.parts).into()
    } else {
        let runs = message.parts.chunk_by(|a, b| a.text().and(b.text()).is_some());
        let parts = runs.map(|run| match run {
            [Part::Image(picture)] => {
                let png =
                    show(picture, query).to_png().map_err(|why| InferError::Invalid(why.to_string()))?;
                let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
                Ok(json!({"type": "image_url", "image_url": {"url": url}}))
            }
            texts => Ok(json!({"type": "text", "text": text(texts)})),
        });
        parts.collect::<Result<Value, InferError>>()?
    };
    Ok(json!({"role": message.role.name(), "content": content}))
}

/// The server does its own tiling, so a picture mostly goes as it is.
fn show(picture: &Picture, query: &Query) -> Picture {
    let mut picture = picture.clone();
    if let (Some(question), Attempt::SecondLook) = (&query.question, query.attempt)
        && Attempt::can_vary(&picture)
    {
        picture = second_view(&picture, question);
    }
    let (width, height) = picture.size();
    let view = query.detail.image_tokens.unwrap_or(VIEW_TOKENS) * TOKEN_SIDE * TOKEN_SIDE;
    let scale = (f64::from(view) / (f64::from(width) * f64::from(height))).sqrt();
    if !query.detail.tiles && scale < 1.0 {
        let side = |length| ((f64::from(length) * scale) as u32).max(1);
        picture = picture.resize((side(width), side(height)), Filter::Bicubic);
    }
    let least = (picture.width().max(TOKEN_SIDE), picture.height().max(TOKEN_SIDE));
    if least == picture.size() { picture } else { picture.centered(least, picture.border_color()) }
}
