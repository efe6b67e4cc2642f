//! A JSON schema, for several fields at once.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use serde_json::{Map, json};

use super::{KindError, Value, grammar};
use crate::limits;

type Holds = fn(&f64, &f64) -> bool;

const BOUNDS: [(&str, Holds); 4] = [
    ("minimum", f64::ge),
    ("maximum", f64::le),
    ("exclusiveMinimum", f64::gt),
    ("exclusiveMaximum", f64::lt),
];

/// Kept as text, because the order of its properties is the order of the answer's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schema(Arc<str>);

impl Schema {
    pub fn new(source: &str) -> Result<Self, KindError> {
        limits::SCHEMA_BYTES.check(source.len())?;
        limits::SCHEMA_DEPTH.check(depth(source))?;
        let json: Value = serde_json::from_str(source)?;
        let schema = json.is_object().then(|| Self(json.to_string().into())).ok_or(KindError::NotAnObject)?;
        // As it was written too: a field that may be null would hide that it can be nothing else.
        grammar::check(TopLevelGrammar::from_json_schema(compact(json)))?;
        grammar::check(schema.grammar())?;
        Ok(schema)
    }

    pub fn source(&self) -> &str {
        &self.0
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    /// What the model is held to, for a server that builds its own grammar.
    pub fn loosened(&self) -> Value {
        let mut json = self.json();
        loosen(&mut json);
        json
    }

    pub(super) fn grammar(&self) -> TopLevelGrammar {
        let mut json = self.json();
        let or_null = if loosen(&mut json) { "" } else { " | \"null\"" };
        let json = compact(json);
        TopLevelGrammar::from_lark(format!("start: /[ \\n]{{1,2}}/? (value{or_null})\nvalue: %json {json}"))
    }

    pub(super) fn parse(&self, text: &str) -> Value {
        let mut value = serde_json::from_str(text).unwrap_or_default();
        enforce_bounds(&self.json(), &mut value);
        value
    }
}

/// With the white space fixed, all that lies between two values is forced.
fn compact(mut schema: Value) -> Value {
    schema["x-guidance"] =
        json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
    schema
}

/// Counted on the text, as the parser gives up on a deep one without saying how deep it is.
fn depth(json: &str) -> usize {
    let (mut level, mut deepest, mut quoted) = (0_usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, quoted) {
            (b'"', _) => quoted = !quoted,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => level += 1,
            (b']' | b'}', false) => level = level.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(level);
    }
    deepest
}

/// Lets the model write what it sees: every field, null for one that is absent, and a number that
/// is out of bounds. Returns whether the schema has fields.
fn loosen(schema: &mut Value) -> bool {
    let Some(schema) = schema.as_object_mut() else { return false };
    schema.retain(|key, _| BOUNDS.iter().all(|(bound, _)| key != bound));
    let combined = ["allOf", "anyOf", "oneOf", "$ref"].iter().any(|key| schema.contains_key(*key));
    let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return false };
    for field in fields.values_mut() {
        if !loosen(field) && field["type"] != "boolean" {
            *field = json!({"anyOf": [field.take(), {"type": "null"}]});
        }
    }
    let names: Vec<_> = fields.keys().cloned().collect();
    if !combined {
        schema.extend(Map::from_iter([
            ("type".to_owned(), "object".into()),
            ("required".to_owned(), names.into()),
            ("additionalProperties".to_owned(), false.into()),
        ]));
    }
    true
}

fn enforce_bounds(schema: &Value, value: &mut Value) {
    if let Some(number) = value.as_f64() {
        let holds =
            |(key, holds): &(&str, Holds)| schema[key].as_f64().is_none_or(|bound| holds(&number, &bound));
        if !BOUNDS.iter().all(holds) {
            *value = Value::Null;
        }
    }
    for (name, field) in value.as_object_mut().into_iter().flatten() {
        enforce_bounds(&schema["properties"][name], field);
    }
}
