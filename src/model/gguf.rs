//! The GGUF container: a bounded reader of its header and a streaming writer.

mod file;
mod ggml_type;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};

pub use self::file::GgufFile;
pub use self::ggml_type::{GgmlType, to_f32};
pub use self::write::Writer;

const MAGIC: [u8; 4] = *b"GGUF";
const ALIGNMENT: u32 = 32;

/// GGUF's codes for the types of metadata values.
mod code {
    pub const U16: u32 = 2;
    pub const U32: u32 = 4;
    pub const I32: u32 = 5;
    pub const F32: u32 = 6;
    pub const BOOL: u32 = 7;
    pub const TEXT: u32 = 8;
    pub const ARRAY: u32 = 9;
}

/// A file's metadata and tensor list, without the tensors' data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub values: BTreeMap<String, Value>,
    pub tensors: Vec<TensorInfo>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    U16(u16),
    U32(u32),
    I32(i32),
    F32(f32),
    Bool(bool),
    Text(String),
    /// An array of `i32`. Arrays of `u32` and of `bool` are also read as this.
    Integers(Vec<i32>),
    Reals(Vec<f32>),
    Texts(Vec<String>),
    /// A value of a type that glanced never needs.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    pub name: String,
    /// The shape in row-major order, as in safetensors. The file stores it in reverse.
    pub shape: Vec<u64>,
    pub kind: GgmlType,
}

impl Header {
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.values.insert(key.into(), value.into());
    }

    /// Returns `None` if the key is absent, and an error if its value has another type.
    pub fn optional<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        match self.values.get(key).map(T::from_value) {
            Some(None) => bail!("its key {key} has the wrong type"),
            found => Ok(found.flatten()),
        }
    }

    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| anyhow!("it lacks the key {key}"))
    }

    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        self.tensors.iter().find(|tensor| tensor.name == name)
    }
}

pub trait FromValue<'a>: Sized {
    fn from_value(value: &'a Value) -> Option<Self>;
}

macro_rules! conversions {
    ($($variant:ident: $owned:ty => $read:ty, |$inner:ident| $view:expr;)*) => {$(
        impl From<$owned> for Value {
            fn from(value: $owned) -> Self {
                Self::$variant(value)
            }
        }

        impl<'a> FromValue<'a> for $read {
            fn from_value(value: &'a Value) -> Option<Self> {
                if let Value::$variant($inner) = value { Some($view) } else { None }
            }
        }
    )*};
}

conversions! {
    U32: u32 => u32, |value| *value;
    I32: i32 => i32, |value| *value;
    F32: f32 => f32, |value| *value;
    Bool: bool => bool, |value| *value;
    Text: String => &'a str, |value| value;
    Integers: Vec<i32> => &'a [i32], |value| value;
    Reals: Vec<f32> => &'a [f32], |value| value;
    Texts: Vec<String> => &'a [String], |value| value;
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
