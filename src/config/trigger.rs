//! `[[trigger]]`

use std::{path::Path, time::Duration};

use reqwest::Url;
use serde::Deserialize;

use super::{locate::Table, values};
use crate::{
    limits,
    sink::{Action, Headers, TriggerConfig, Webhook},
    spec::{ConditionKeys, KeyError, WatchSpec, within},
    value::Value,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [[trigger]]")]
pub(super) struct RawTrigger {
    watch: String,
    above: Option<f64>,
    below: Option<f64>,
    equals: Option<RawEquals>,
    matches: Option<String>,
    hold: Option<String>,
    cooldown: Option<String>,
    run: Option<Vec<String>>,
    post: Option<String>,
    notify: bool,
    /// Any value, since serde's error for one of the wrong type would quote it.
    headers: Option<toml::Value>,
    retries: Option<usize>,
    timeout: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, a number, true or false")]
enum RawEquals {
    Boolean(bool),
    Number(serde_json::Number),
    Text(String),
}

pub(super) fn resolve_all(
    raw: Vec<RawTrigger>,
    watches: &[WatchSpec],
    config: &Path,
) -> Result<Vec<TriggerConfig>, (Table, KeyError)> {
    let resolve = |index: usize, raw: RawTrigger| {
        limits::TRIGGERS.check(index + 1).map_err(|over| KeyError::new("trigger", over))?;
        raw.resolve(watches, config)
    };
    let placed = |(index, raw)| resolve(index, raw).map_err(|error| (Table::Nth("trigger", index), error));
    raw.into_iter().enumerate().map(placed).collect()
}

impl RawTrigger {
    fn resolve(self, watches: &[WatchSpec], config: &Path) -> Result<TriggerConfig, KeyError> {
        let watch = values::watch(&self.watch, watches)?;
        let action = self.action(config)?;
        let equals = self.equals.map(|equals| match equals {
            RawEquals::Boolean(boolean) => Value::Bool(boolean),
            RawEquals::Number(number) => Value::Number(number),
            RawEquals::Text(text) => Value::String(text),
        });
        let condition = ConditionKeys { above: self.above, below: self.below, equals, matches: self.matches };
        Ok(TriggerConfig {
            watch: watch.name.clone(),
            condition: condition.resolve(&watch.question.kind)?,
            hold: values::time("hold", self.hold.as_deref(), Duration::ZERO)?,
            cooldown: values::time("cooldown", self.cooldown.as_deref(), Duration::ZERO)?,
            action,
            timeout: values::nonzero("timeout", values::time("timeout", self.timeout.as_deref(), TIMEOUT)?)?,
        })
    }

    fn action(&self, config: &Path) -> Result<Action, KeyError> {
        match (self.run.as_deref(), &self.post) {
            (Some(_), _) | (_, Some(_)) if self.notify => {
                Err(KeyError::new("notify", "a trigger has one of `run`, `post` and `notify`"))
            }
            (Some(_), Some(_)) => Err(KeyError::new("post", "a trigger has `run` or `post`, not both")),
            (_, None) if self.headers.is_some() => Err(KeyError::new("headers", "goes only with `post`")),
            (_, None) if self.retries.is_some() => Err(KeyError::new("retries", "goes only with `post`")),
            (None, None) if self.notify => Ok(Action::Notify),
            (Some([program, args @ ..]), None) if !program.trim().is_empty() => Ok(Action::Run {
                // A bare name is looked up in PATH.
                program: if program.contains('/') {
                    values::file("run", program, config)?
                } else {
                    program.into()
                },
                args: args.to_vec(),
                folder: config.with_file_name(""),
            }),
            (_, None) => Err(KeyError::new(
                "run",
                "every trigger needs a program, as in run = [\"say\", \"low health\"], or a URL in `post`",
            )),
            (None, Some(url)) => self.webhook(url).map(Action::Post),
        }
    }

    fn webhook(&self, url: &str) -> Result<Webhook, KeyError> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| KeyError::new("post", "needs a URL that starts with http:// or https://"))?;
        let headers = self.headers.as_ref().map(Headers::parse).transpose()?.unwrap_or_default();
        let retries = self.retries.unwrap_or(RETRIES);
        within("retries", limits::REMOTE_RETRIES, retries)?;
        Ok(Webhook { url, headers, retries })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn a_mistake_in_a_header_is_named_and_its_text_is_not_quoted() {
        for (keys, cause) in [
            ("post = 'http://a'\nheaders = 'Bearer s3cret'", "needs a table"),
            ("post = 'http://a'\nheaders = { A = ['s3cret'] }", "needs a table"),
            ("post = 'http://a'\nheaders = { 'A: s3cret' = '' }", "no colon"),
            ("post = 'http://a'\nheaders = { A = \"s3cret\\n\" }", "one line"),
            ("post = 'http://a'\nheaders = { A = '$s3cret' }", "write ${NAME}"),
            ("post = 'http://a'\nheaders = { A = '${s3cret=}' }", "write ${NAME}"),
            ("post = 'http://a'\nheaders = { Content-Length = '1' }", "itself"),
            ("run = ['a']\nheaders = { A = 's3cret' }", "with `post`"),
            ("run = ['a']\nretries = 1", "with `post`"),
            ("post = 'http://a'\nretries = 11", "the limit is 10"),
        ] {
            let text = format!("[[watch]]\nname = 'a'\nask = 'b'\n[[trigger]]\nwatch = 'a'\n{keys}");
            let error = Config::parse(&text, "/c.toml".as_ref()).unwrap_err().to_string();
            assert!(error.contains(":7: ") && error.contains(cause) && !error.contains("s3cret"), "{error}");
        }
    }
}
