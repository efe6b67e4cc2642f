//! The keys that give an answer its type, for a watch or an ask.

use std::collections::HashSet;

use super::{
    RawWatch,
    error::{KeyError, one_of, within},
};
use crate::{
    limits,
    value::{Bounds, Finite, Kind, Pattern, Schema, Value},
};

impl RawWatch {
    pub fn kind(&self) -> Result<Kind, KeyError> {
        let names = ["text", "integer", "number", "boolean", "choice", "json"].map(|name| (name, name));
        let implied = if self.schema.is_some() { "json" } else { "text" };
        let name = one_of("type", self.kind.as_deref().unwrap_or(implied), &names)?;
        let owners: [(_, _, &[_]); 5] = [
            ("choices", !self.choices.is_empty(), &["choice"]),
            ("min", self.min.is_some(), &["integer", "number"]),
            ("max", self.max.is_some(), &["integer", "number"]),
            ("pattern", self.pattern.is_some(), &["text"]),
            ("schema", self.schema.is_some(), &["json"]),
        ];
        if let Some((key, _, types)) = owners.iter().find(|(_, set, types)| *set && !types.contains(&name)) {
            return Err(KeyError::new(key, format!("goes only with type = \"{}\"", types.join("\" or \""))));
        }
        match name {
            "integer" => self.bounds().map(Kind::Integer),
            "number" => self.bounds().map(Kind::Number),
            "boolean" => Ok(Kind::Boolean),
            "choice" => self.choices().map(Kind::Choice),
            "json" => self.schema().map(Kind::Json),
            _ => self.text(),
        }
    }

    pub fn min_confidence(&self) -> Result<Option<Finite>, KeyError> {
        let check = |share| {
            Finite::new(share)
                .filter(|_| (0.0..=1.0).contains(&share))
                .ok_or_else(|| KeyError::new("min_confidence", format!("must be from 0 to 1, not {share}")))
        };
        self.min_confidence.map(check).transpose()
    }

    fn text(&self) -> Result<Kind, KeyError> {
        match self.pattern.as_deref() {
            None => Ok(Kind::Text),
            Some("") => Err(KeyError::new("pattern", "is empty; leave it out to take any text")),
            Some(source) => {
                Pattern::new(source).map(Kind::Pattern).map_err(|why| KeyError::new("pattern", why))
            }
        }
    }

    fn bounds(&self) -> Result<Bounds, KeyError> {
        let finite = |key, bound: Option<f64>| {
            bound
                .map(|n| Finite::new(n).ok_or_else(|| KeyError::new(key, "must be a finite number")))
                .transpose()
        };
        match (self.min, self.max) {
            (Some(min), Some(max)) if min > max => {
                Err(KeyError::new("max", format!("{max} is below `min`, {min}")))
            }
            (min, max) => Ok(Bounds { min: finite("min", min)?, max: finite("max", max)? }),
        }
    }

    fn schema(&self) -> Result<Schema, KeyError> {
        let schema = match &self.schema {
            None => return Err(KeyError::new("schema", "type = \"json\" needs one")),
            Some(Value::String(source)) => Schema::new(source),
            Some(table) => Schema::new(&table.to_string()),
        };
        schema.map_err(|why| KeyError::new("schema", why))
    }

    fn choices(&self) -> Result<Vec<String>, KeyError> {
        let refuse = |problem: &str| Err(KeyError::new("choices", problem));
        within("choices", limits::CHOICES, self.choices.len())?;
        if self.choices.is_empty() {
            return refuse("type = \"choice\" needs a list such as choices = [\"on\", \"off\"]");
        }
        let mut seen = HashSet::new();
        for choice in &self.choices {
            within("choices", limits::CHOICE_BYTES, choice.len())?;
            if choice.trim().is_empty() {
                return refuse("one of them is empty");
            }
            if !seen.insert(choice.trim().to_lowercase()) {
                return refuse(&format!("{choice:?} is listed twice"));
            }
        }
        Ok(self.choices.iter().map(|choice| choice.trim().to_owned()).collect())
    }
}
