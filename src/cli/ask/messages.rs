//! Conversations in OpenAI's JSON form.

use anyhow::{Context, Result, bail};
use data_url::DataUrl;
use serde::Deserialize;
use serde_json::Value;

use crate::proto::{self, Image, Role};

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`image_url` must be a URL, or an object with `url`")]
enum ImageUrl {
    Object { url: String },
    Bare(String),
}

/// Reads an array of messages, or an object that holds one as `messages`.
pub fn parse(file: &[u8]) -> Result<Vec<proto::Message>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(file);
    if malformed || text.contains('\0') {
        bail!("it is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8");
    }
    let messages = match serde_json::from_str(&text).context("it is not JSON")? {
        Value::Object(mut object) => object.remove("messages").unwrap_or_default(),
        other => other,
    };
    let Value::Array(messages) = messages else {
        bail!("it must hold an array of messages, or an object with one as `messages`");
    };
    if messages.is_empty() {
        bail!("it holds no messages");
    }
    let numbered = messages.into_iter().zip(1..);
    numbered.map(|(json, number)| message(json).with_context(|| format!("message {number}"))).collect()
}

fn message(json: Value) -> Result<proto::Message> {
    let Message { role, content } = serde_json::from_value(json)?;
    let role = match role.to_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => bail!("the role {role:?} is none of system, user and assistant"),
    };
    let parts = match content {
        Value::String(text) => vec![text.into()],
        Value::Array(parts) => parts.into_iter().map(part).collect::<Result<_>>()?,
        _ => bail!("`content` must be a string or an array of parts"),
    };
    Ok(proto::Message { role: role.into(), parts })
}

fn part(json: Value) -> Result<proto::Part> {
    Ok(match serde_json::from_value(json)? {
        Part::Text { text } => text.into(),
        Part::ImageUrl { image_url: ImageUrl::Object { url } | ImageUrl::Bare(url) } => {
            let url = DataUrl::process(&url)
                .context("an image must be a `data:` URL, as glanced fetches nothing")?;
            Image::from_file(url.decode_to_vec().context("an image's base64 is damaged")?.0).into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHAT: &str = r#"[
        {"role": "system", "content": "Sé breve."},
        {"role": "user", "content": [
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AQID", "detail": "low"}},
            {"type": "text", "text": "What is it?"}
        ]}
    ]"#;

    #[test]
    fn every_way_of_saving_a_conversation_reads_the_same() {
        let user_parts = vec![Image::from_file(vec![1, 2, 3]).into(), "What is it?".to_owned().into()];
        let expected = [
            proto::Message { role: Role::System.into(), parts: vec!["Sé breve.".to_owned().into()] },
            proto::Message { role: Role::User.into(), parts: user_parts },
        ];
        let windows = format!("\u{feff}{}", CHAT.replace('\n', "\r\n"));
        let files: [Vec<u8>; 5] = [
            CHAT.into(),
            format!(r#"{{"model": "any", "messages": {CHAT}}}"#).into(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            windows.into(),
        ];
        for file in files {
            assert_eq!(parse(&file).unwrap(), expected);
        }
    }

    #[test]
    fn fuzz_messages() {
        crate::fuzz::run(2000, &[CHAT], |file| parse(file).is_ok());
    }

    #[test]
    fn a_fault_is_named() {
        let faults: [(&[u8], &str); 7] = [
            (b"[{\"role\": \"user\", \"content\": \"caf\xe9\"}]", "save it as UTF-8"),
            (b"[\0]\0", "save it as UTF-8"),
            (b"[\n{]", "line 2"),
            (br#"{"prompt": "hi"}"#, "`messages`"),
            (br#"[{"role": "tool", "content": ""}]"#, "message 1: the role \"tool\""),
            (br#"[{"role": "user", "content": [{"type": "input_audio"}]}]"#, "input_audio"),
            (
                br#"[{"role": "user", "content": [{"type": "image_url", "image_url": "cat.png"}]}]"#,
                "`data:` URL",
            ),
        ];
        for (file, named) in faults {
            let message = format!("{:#}", parse(file).unwrap_err());
            assert!(message.contains(named), "{message}");
        }
    }
}
