//! A webhook's `headers`, whose values can come from the environment.
//!
//! No error quotes a value, or a name that is not valid, since either may hold a secret.

use std::env;

use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING};

use crate::{os::child, spec::KeyError};

/// Has no `Debug`, so that it reaches no log.
#[derive(Clone, Default, PartialEq)]
pub struct Headers(Vec<(HeaderName, Vec<Piece>)>);

#[derive(Clone, PartialEq)]
enum Piece {
    Text(String),
    Variable(String),
}

impl Headers {
    /// Also withholds each variable that is named from the programs that glanced starts.
    pub fn parse(typed: &toml::Value) -> Result<Self, KeyError> {
        let form = "needs a table of texts, such as { Authorization = \"Bearer ${TOKEN}\" }";
        let header = |(name, value): (&String, &toml::Value)| {
            let name = HeaderName::try_from(name).map_err(|_| "a name must be one word, with no colon")?;
            if [CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) {
                return Err(format!("glanced sets `{name}` itself"));
            }
            let pieces = pieces(value.as_str().ok_or(form)?).map_err(|why| format!("in `{name}`, {why}"))?;
            Ok((name, pieces))
        };
        let table = typed.as_table().ok_or_else(|| KeyError::new("headers", form))?;
        let headers = table.iter().map(header).collect::<Result<_, String>>();
        headers.map(Self).map_err(|why| KeyError::new("headers", why))
    }

    /// Fills in the variables. Parsing does not, as commands that post nothing read the config too.
    pub fn expand(&self) -> Result<HeaderMap, String> {
        let header = |(name, pieces): &(HeaderName, Vec<Piece>)| {
            let needs = |why| format!("the header `{name}` needs {why}");
            let text = pieces.iter().map(Piece::expand).collect::<Result<String, _>>().map_err(needs)?;
            let mut value = HeaderValue::try_from(text)
                .map_err(|_| needs("its variables to hold one line of text each".to_owned()))?;
            value.set_sensitive(true);
            Ok((name.clone(), value))
        };
        self.0.iter().map(header).collect()
    }
}

impl Piece {
    fn expand(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Variable(name) => match env::var(name).unwrap_or_default().trim() {
                "" => Err(format!("the variable {name}: set it in the daemon's environment, and restart")),
                value => Ok(value.to_owned()),
            },
        }
    }
}

fn pieces(mut rest: &str) -> Result<Vec<Piece>, &'static str> {
    HeaderValue::try_from(rest).map_err(|_| "the value must be one line of text")?;
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut pieces = Vec::new();
    while let Some((text, after)) = rest.split_once('$') {
        pieces.push(Piece::Text(text.to_owned()));
        if let Some(after) = after.strip_prefix('$') {
            pieces.push(Piece::Text("$".to_owned()));
            rest = after;
        } else {
            let variable = after.strip_prefix('{').and_then(|it| it.split_once('}'));
            let (name, after) = variable
                .filter(|(name, _)| is_name(name))
                .ok_or("write ${NAME} for a variable, or $$ for a dollar sign")?;
            child::withhold(name);
            pieces.push(Piece::Variable(name.to_owned()));
            rest = after;
        }
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}
