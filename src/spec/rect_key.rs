//! The `rect` key, which is four numbers or "auto".

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor, value::SeqAccessDeserializer},
};

use super::error::KeyError;
use crate::picture::Rect;

#[derive(Clone, Debug, PartialEq)]
pub enum RectKey {
    /// The value is found from the question.
    Auto,
    /// x, y, width and height, unchecked.
    Numbers(Vec<i64>),
}

/// It is written out because an untagged enum would not say which number is wrong.
impl<'de> Deserialize<'de> for RectKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(RectVisitor)
    }
}

struct RectVisitor;

impl<'de> Visitor<'de> for RectVisitor {
    type Value = RectKey;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("[x, y, width, height] or \"auto\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<RectKey, E> {
        let is_auto = text.trim().eq_ignore_ascii_case("auto");
        is_auto.then_some(RectKey::Auto).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, numbers: A) -> Result<RectKey, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(numbers)).map(RectKey::Numbers)
    }
}

/// Checks the four numbers of a rect.
pub fn checked_rect(key: &'static str, numbers: &[i64]) -> Result<Rect, KeyError> {
    let &[x, y, width, height] = numbers else {
        return Err(KeyError::new(
            key,
            format!("needs [x, y, width, height], not {} numbers", numbers.len()),
        ));
    };
    if width < 1 || height < 1 {
        return Err(KeyError::new(key, format!("{numbers:?} is empty; width and height must be at least 1")));
    }
    let fit = |n| i32::try_from(n).map_err(|_| KeyError::new(key, format!("{n} lies beyond any screen")));
    Ok(Rect {
        x: fit(x)?,
        y: fit(y)?,
        width: fit(width)?.unsigned_abs(),
        height: fit(height)?.unsigned_abs(),
    })
}
