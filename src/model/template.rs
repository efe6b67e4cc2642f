//! The model's own chat template, rendered as transformers renders it.

use minijinja::{Environment, Error, ErrorKind, Value, context, syntax::SyntaxConfig};
use regex::Regex;

use super::{ModelError, Role};

const NAME: &str = "chat template";
/// The most instructions that a template may run. Real ones need a few hundred for each message.
const FUEL: u64 = 20_000_000;

pub struct Template(Environment<'static>);

pub enum Content {
    Text(String),
    Image,
}

impl Template {
    pub fn new(source: &str, [start, end]: [&str; 2]) -> Result<Self, ModelError> {
        let unusable = |error| ModelError::Unusable(format!("the model's chat template is broken: {error}"));
        // `generation` blocks only mark text for training. An `if` keeps their effect on white space.
        let generation = Regex::new(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})").expect("a valid pattern");
        let source = generation.replace_all(source, |tag: &regex::Captures<'_>| {
            format!("{}{}{}", &tag[1], if tag.get(2).is_some() { "endif" } else { "if true" }, &tag[3])
        });
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(unusable)?,
        );
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<Value, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_global("bos_token", start.to_owned());
        environment.add_global("eos_token", end.to_owned());
        environment.add_template_owned(NAME, source.into_owned()).map_err(unusable)?;
        Ok(Self(environment))
    }

    /// Renders the prompt up to the start of the reply. Unless `may_think` is set, it turns thinking off.
    pub fn render(&self, messages: Vec<(Role, Vec<Content>)>, may_think: bool) -> Result<String, Error> {
        let part = |content| match content {
            Content::Text(text) => context! { type => "text", text => text },
            Content::Image => context! { type => "image" },
        };
        let messages: Value = messages
            .into_iter()
            .map(|(role, parts)| {
                context! { role => role.name(), content => parts.into_iter().map(part).collect::<Value>() }
            })
            .collect();
        let template = self.0.get_template(NAME)?;
        match may_think {
            true => template.render(context! { messages, add_generation_prompt => true }),
            false => template
                .render(context! { messages, add_generation_prompt => true, enable_thinking => false }),
        }
    }
}
