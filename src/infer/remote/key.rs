//! The server's API key.

use std::{env, fs::File, io::Read, path::Path};

use reqwest::RequestBuilder;

use crate::{
    infer::{InferError, RemoteError},
    limits,
};

pub const VARIABLE: &str = "GLANCED_API_KEY";

/// Has no `Debug`, so that it reaches no log.
#[derive(Default)]
pub struct Key(Option<String>);

impl Key {
    /// The variable wins over the file. `OPENAI_API_KEY` is not read: it is meant for one server.
    pub fn find(file: Option<&Path>) -> Result<Self, InferError> {
        let refuse = |why| InferError::from(RemoteError::Refused(why));
        let mut key = env::var_os(VARIABLE).unwrap_or_default().into_encoded_bytes();
        if let Some(file) = file.filter(|_| key.trim_ascii().is_empty()) {
            File::open(file)
                .and_then(|file| file.take(limits::SECRET_BYTES.most as u64 + 1).read_to_end(&mut key))
                .map_err(|error| refuse(format!("cannot read the key in {}: {error}", file.display())))?;
        }
        limits::SECRET_BYTES.check(key.len()).map_err(|over| refuse(over.to_string()))?;
        let key = key.trim_ascii();
        if !key.iter().all(u8::is_ascii_graphic) {
            return Err(refuse(format!("the key in {VARIABLE} or `key_file` must be one word of ASCII")));
        }
        Ok(Self((!key.is_empty()).then(|| String::from_utf8_lossy(key).into_owned())))
    }

    pub fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        self.0.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn hide_in(&self, text: &str) -> String {
        self.0.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}
