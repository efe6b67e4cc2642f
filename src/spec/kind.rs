//! The keys that give an answer its type, for a watch or an ask.

use std::collections::HashSet;

use super::error::{KeyError, color, one_of, within};
use crate::{
    limits,
    value::{Bar, DecimalMark, Direction, Finite, Kind, Numeric, Pattern, Schema, Value},
};

/// The values of the `type` key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum TypeName {
    Text,
    Integer,
    Number,
    Duration,
    Bar,
    Boolean,
    Choice,
    Json,
}

/// The `type` key and those that refine it, unchecked.
#[derive(Default)]
pub struct TypeKeys {
    pub name: Option<TypeName>,
    pub choices: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// "." or ",".
    pub decimal: Option<String>,
    pub direction: Option<Direction>,
    pub fill_color: Option<String>,
    pub pattern: Option<String>,
    /// A table, or a string of JSON.
    pub schema: Option<Value>,
}

impl TypeKeys {
    /// Refuses a key that does not go with the type.
    pub fn resolve(&self) -> Result<Kind, KeyError> {
        let name = self.name.unwrap_or(if self.schema.is_some() { TypeName::Json } else { TypeName::Text });
        let is_numeric = matches!(name, TypeName::Integer | TypeName::Number);
        let has_bounds = is_numeric || name == TypeName::Duration;
        let misplaced = [
            ("choices", !self.choices.is_empty() && name != TypeName::Choice, "\"choice\""),
            ("min", self.min.is_some() && !has_bounds, "\"integer\", \"number\" or \"duration\""),
            ("max", self.max.is_some() && !has_bounds, "\"integer\", \"number\" or \"duration\""),
            ("decimal", self.decimal.is_some() && !is_numeric, "\"integer\" or \"number\""),
            ("direction", self.direction.is_some() && name != TypeName::Bar, "\"bar\""),
            ("fill_color", self.fill_color.is_some() && name != TypeName::Bar, "\"bar\""),
            ("pattern", self.pattern.is_some() && name != TypeName::Text, "\"text\""),
            ("schema", self.schema.is_some() && name != TypeName::Json, "\"json\""),
        ];
        if let Some((key, _, types)) = misplaced.iter().find(|(_, is_misplaced, _)| *is_misplaced) {
            return Err(KeyError::new(key, format!("goes only with type = {types}")));
        }
        match name {
            TypeName::Text => self.text(),
            TypeName::Integer => self.numeric().map(Kind::Integer),
            TypeName::Number => self.numeric().map(Kind::Number),
            TypeName::Duration => self.numeric().map(Kind::Duration),
            TypeName::Bar => {
                let fill_color =
                    self.fill_color.as_deref().map(|text| color("fill_color", text)).transpose()?;
                Ok(Kind::Bar(Bar { direction: self.direction, fill_color }))
            }
            TypeName::Boolean => Ok(Kind::Boolean),
            TypeName::Choice => self.choices().map(Kind::Choice),
            TypeName::Json => self.schema().map(Kind::Json),
        }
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

    fn numeric(&self) -> Result<Numeric, KeyError> {
        let finite = |key, bound: Option<f64>| {
            bound
                .map(|n| Finite::new(n).ok_or_else(|| KeyError::new(key, "must be a finite number")))
                .transpose()
        };
        let marks = [(".", DecimalMark::Point), (",", DecimalMark::Comma)];
        let decimal = self.decimal.as_deref().map(|mark| one_of("decimal", mark, &marks)).transpose()?;
        match (self.min, self.max) {
            (Some(min), Some(max)) if min > max => {
                Err(KeyError::new("max", format!("{max} is below `min`, {min}")))
            }
            (min, max) => Ok(Numeric { min: finite("min", min)?, max: finite("max", max)?, decimal }),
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
            if !seen.insert(caseless::default_case_fold_str(choice.trim())) {
                return refuse(&format!("{choice:?} is listed twice"));
            }
        }
        Ok(self.choices.iter().map(|choice| choice.trim().to_owned()).collect())
    }
}
