//! A type as a server's structured output, and the way back from its JSON to a value's text.

mod pattern;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::{Deserializer, Value, json};

use crate::value::{Kind, says_nothing};

/// Some servers take only an object at the top of a schema, so any other value goes in this field.
const FIELD: &str = "value";
/// A JSON number has no leading zero or thousands mark, and a model that reads one is derailed.
const NUMERAL: &str = "^[-+]?[$]?[.]?[0-9][0-9.,: ]{0,39}[A-Za-z]{0,8}$";

pub struct Form<'a> {
    kind: &'a Kind,
    /// Of the value itself.
    schema: Value,
}

pub struct Found {
    /// As a local model would have written it.
    pub text: String,
    /// Where the numbers, words and strings lie in what the server wrote.
    pub spans: Vec<Range<usize>>,
}

impl<'a> Form<'a> {
    /// `None` for plain text. Bounds are left out, or the model would bend a value to fit.
    pub fn of(kind: &'a Kind) -> Option<Self> {
        let schema = match kind {
            Kind::Text | Kind::Bar(_) => return None,
            Kind::Pattern(pattern) => match pattern::portable(pattern.source()) {
                Some(pattern) => json!({"type": "string", "pattern": pattern}),
                None => json!({"type": "string"}),
            },
            Kind::Integer(_) => json!({"type": "integer"}),
            Kind::Number(_) => json!({"type": "number"}),
            Kind::Duration(_) => json!({"type": "string"}),
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
            Kind::Json(schema) => schema.loosened(),
        };
        Some(Self { kind, schema })
    }

    fn is_wrapped(&self) -> bool {
        self.schema["type"] != "object"
    }

    pub fn response_format(&self) -> Value {
        let mut schema = self.schema.clone();
        if self.is_wrapped() {
            // References count from the top.
            let shared =
                ["$defs", "definitions"].map(|key| Some((key, schema.as_object_mut()?.remove(key)?)));
            let absent = json!({"type": "null"});
            let field = match self.kind {
                Kind::Boolean => schema,
                Kind::Integer(_) | Kind::Number(_) => {
                    json!({"anyOf": [schema, {"type": "string", "pattern": NUMERAL}, absent]})
                }
                _ => json!({"anyOf": [schema, absent]}),
            };
            schema = json!({
                "type": "object",
                "properties": {FIELD: field},
                "required": [FIELD],
                "additionalProperties": false,
            });
            shared.into_iter().flatten().for_each(|(key, definitions)| schema[key] = definitions);
        }
        json!({"type": "json_schema", "json_schema": {"name": "reading", "strict": true, "schema": schema}})
    }

    /// A server holds the model to the schema, but does not show it.
    pub fn instruction(&self, model: &str) -> String {
        let wanted = match self.kind {
            Kind::Json(schema) if !self.is_wrapped() => {
                return format!(
                    "Answer in JSON that fits this schema, with null for what is not shown: {}",
                    schema.source()
                );
            }
            Kind::Json(schema) => {
                format!("null if nothing is shown, or else fits this schema: {}", schema.source())
            }
            Kind::Integer(_) | Kind::Number(_) => {
                "the number as a string, exactly as shown, or null if there is none.".to_owned()
            }
            Kind::Boolean => "true or false.".to_owned(),
            // Given a list of choices, it takes the first.
            Kind::Choice(_) if model.to_lowercase().contains("smolvlm") => {
                "the answer, or null if there is none.".to_owned()
            }
            Kind::Choice(choices) => format!("one of {}, or null if none fits.", json!(choices)),
            Kind::Duration(_) => {
                "the time as a string, exactly as shown, or null if there is none.".to_owned()
            }
            Kind::Text | Kind::Pattern(_) | Kind::Bar(_) => {
                "the exact text, or null if there is none.".to_owned()
            }
        };
        format!("Answer in JSON with the key \"{FIELD}\", which is {wanted}")
    }

    /// `None` for plain text, which is then read like a local model's. A server may ignore the
    /// schema, and its model may add a fence or a sentence. The error says what is wrong with the reply.
    pub fn read(&self, written: &str) -> Result<Option<Found>, &'static str> {
        let Some((json, place)) = self.find_json(written) else {
            return match self.kind {
                Kind::Pattern(_) if !self.kind.parse(written).is_null() => Ok(None),
                _ if written.contains('{') => Err("the reply's JSON is broken"),
                Kind::Boolean | Kind::Choice(_) => Ok(None),
                kind if kind.is_numeral() && has_digit(written) => Ok(None),
                _ if says_nothing(written.trim_end_matches('.')) => Ok(None),
                _ => Err("the reply holds neither JSON nor a value of the type"),
            };
        };
        let text = self.text_of(json).ok_or("the reply's JSON does not fit the schema")?;
        let spans =
            scalars(&written[place.clone()]).map(|span| place.start + span.start..place.start + span.end);
        Ok(Some(Found { text, spans: spans.collect() }))
    }

    /// The first whole JSON value in `written`, and where it lies.
    fn find_json(&self, written: &str) -> Option<(Value, Range<usize>)> {
        let is_json = matches!(self.kind, Kind::Json(_));
        let start = match written.find(|letter| letter == '{' || (is_json && letter == '[')) {
            Some(start) => start,
            None => written.strip_prefix("```").map_or(Some(0), |_| written.find('\n'))?,
        };
        let rest = written[start..].trim_end_matches('`');
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let json = values.next()?.ok()?;
        let length = values.byte_offset();
        // Alone, a number may be the start of a clock, or have been cut short.
        let is_closed = json.is_object() || json.is_array();
        let is_whole = is_closed || (rest[length..].trim().is_empty() && !(json.is_number() && start == 0));
        is_whole.then_some((json, start..start + length))
    }

    /// The value in `json` as a local model would have written it. `None` if it has another shape.
    fn text_of(&self, json: Value) -> Option<String> {
        let is_json = matches!(self.kind, Kind::Json(_));
        let value = match json {
            Value::Object(mut fields) if self.is_wrapped() => match fields.len() {
                1 if !is_json && !fields.contains_key("error") => fields.into_values().next()?,
                _ => fields.remove(FIELD).unwrap_or(Value::Object(fields)),
            },
            other => other,
        };
        match (self.kind, value) {
            (Kind::Json(_), Value::Null) => Some("null".to_owned()),
            (Kind::Json(_), value) => {
                let required = self.schema["required"].as_array().filter(|names| !names.is_empty());
                let has_field = required.is_none_or(|names| {
                    names.iter().filter_map(Value::as_str).any(|name| value.get(name).is_some())
                });
                Some(conform(&self.schema, value))
                    .filter(|value| has_field && !value.is_null())
                    .map(|value| value.to_string())
            }
            (_, Value::Null) => Some("none".to_owned()),
            (_, Value::String(text)) if says_nothing(&text) => Some(text.trim().to_owned()),
            (kind, Value::String(text)) if kind.is_numeral() && !has_digit(&text) => None,
            (_, Value::String(text)) => Some(text.trim().to_owned()),
            (Kind::Boolean | Kind::Choice(_), Value::Bool(boolean)) => Some(boolean.to_string()),
            (Kind::Boolean, _) => None,
            // With no exponent, which no screen shows and so no parser of ours reads.
            (_, Value::Number(number)) if number.is_f64() => Some(number.as_f64()?.to_string()),
            (_, Value::Number(number)) => Some(number.to_string()),
            _ => None,
        }
    }
}

fn has_digit(text: &str) -> bool {
    text.contains(char::is_numeric)
}

/// Every value in `json` that is neither a key nor made of others, without its quotes.
fn scalars(json: &str) -> impl Iterator<Item = Range<usize>> {
    static SCALAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""((?:[^"\\]|\\.)*)"(?<key>\s*:)?|([^\s"{}\[\],:]+)"#).expect("a valid pattern")
    });
    let values = SCALAR.captures_iter(json).filter(|found| found.name("key").is_none());
    values.filter_map(|found| Some(found.get(1).or(found.get(3))?.range()))
}

/// Makes null of whatever has the wrong type or is not listed, and gives an object its own fields.
fn conform(schema: &Value, value: Value) -> Value {
    if let Some(options) = schema["anyOf"].as_array() {
        let mut conformed = options.iter().map(|option| conform(option, value.clone()));
        let first = conformed.clone().find(|conformed| !conformed.is_null());
        return conformed.find(|conformed| *conformed == value).or(first).unwrap_or_default();
    }
    let is = |name: &Value| match name.as_str() {
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        Some(_) => value.is_null(),
        None => true,
    };
    let has_type = schema["type"].as_array().map_or(is(&schema["type"]), |names| names.iter().any(is));
    if !has_type || schema["enum"].as_array().is_some_and(|listed| !listed.contains(&value)) {
        return Value::Null;
    }
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.into_iter().map(|item| conform(&schema["items"], item)).collect(),
        (Value::Object(mut found), Some(fields)) if schema["additionalProperties"] == false => {
            let field = |(name, schema): (&String, _)| {
                (name.clone(), conform(schema, found.remove(name).unwrap_or_default()))
            };
            Value::Object(fields.iter().map(field).collect())
        }
        (value, _) => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_listed_for_any_model_that_does_not_just_take_the_first() {
        let kind = Kind::Choice(vec!["on".into(), "off".into()]);
        let lists = |model| Form::of(&kind).unwrap().instruction(model).contains(r#"["on","off"]"#);
        assert_eq!(["Qwen/Qwen3.5-4B", "ggml-org/SmolVLM-256M-Instruct-GGUF"].map(lists), [true, false]);
    }
}
