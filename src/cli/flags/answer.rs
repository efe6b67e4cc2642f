//! The flags that say what kind of answer is wanted.

use clap::Args;

use super::count::count;
use crate::{
    limits,
    proto::{self, value_type::Kind},
    spec::{Task, TypeName},
    value::Direction,
};

/// The type of an answer.
#[derive(Args)]
pub struct TypeFlags {
    /// Read the answer as a value of this type
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    kind: Option<TypeName>,
    /// The possible answers, with commas between them; implies --type choice
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    choices: Vec<String>,
    /// A smaller number or duration is null
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    min: Option<f64>,
    /// A larger number or duration is null
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max: Option<f64>,
    /// The decimal mark, . or , where the text could have either [default: learnt from the values]
    #[arg(long, value_name = "MARK")]
    decimal: Option<String>,
    /// The way in which a bar grows [default: found in the pixels]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    direction: Option<Direction>,
    /// The colour of a bar's filled part, such as '#00ff00' [default: found in the pixels]
    #[arg(long, value_name = "COLOR")]
    fill_color: Option<String>,
    /// A regular expression that the whole text must match; implies --type text
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// A JSON schema, for several fields at once; implies --type json
    #[arg(long, value_name = "JSON")]
    schema: Option<String>,
}

/// How a question is put and answered, for `ask` and for watches.
#[derive(Args)]
pub struct AnswerFlags {
    #[command(flatten)]
    pub kind: TypeFlags,
    /// Whether the answer is written in the picture [default: follows from the type and the question]
    #[arg(long, value_name = "TASK", ignore_case = true)]
    task: Option<Task>,
    /// From 0 to 1: a value with less confidence is null
    #[arg(long, value_name = "P")]
    pub min_confidence: Option<f64>,
    /// The most tokens in an answer [default: the daemon's]
    #[arg(long, value_name = "N", value_parser = count(limits::ANSWER_TOKENS))]
    pub max_tokens: Option<u32>,
    /// The most tokens that one view of a picture may cost [default: the model's]
    #[arg(long, value_name = "N", value_parser = count(limits::IMAGE_TOKENS))]
    image_tokens: Option<u32>,
    /// Whether a large picture is cut into tiles, or shrunk to one view [default: true]
    #[arg(long, value_name = "BOOL", ignore_case = true)]
    tiles: Option<bool>,
}

impl TypeFlags {
    /// Flags that name a type replace the old one. The others amend it.
    pub fn value_type(&self, old: Option<proto::ValueType>) -> Option<proto::ValueType> {
        let implied = [
            (!self.choices.is_empty()).then_some(TypeName::Choice),
            self.pattern.as_ref().map(|_| TypeName::Text),
            self.schema.as_ref().map(|_| TypeName::Json),
        ];
        let named = self.kind.or(implied.into_iter().flatten().next()).map(|kind| proto::ValueType {
            kind: Kind::from(kind).into(),
            choices: self.choices.clone(),
            pattern: self.pattern.clone().unwrap_or_default(),
            schema: self.schema.clone().unwrap_or_default(),
            ..proto::ValueType::default()
        });
        // Such flags with no type at all go to the daemon, which names the mistake.
        let base = named.clone().or(old.clone()).unwrap_or_default();
        let amended = proto::ValueType {
            min: self.min.or(base.min),
            max: self.max.or(base.max),
            decimal: self.decimal.clone().unwrap_or(base.decimal),
            direction: self
                .direction
                .map_or(base.direction, |it| proto::value_type::Direction::from(it).into()),
            fill_color: self.fill_color.clone().unwrap_or(base.fill_color),
            ..base
        };
        (named.or(old).is_some() || amended != proto::ValueType::default()).then_some(amended)
    }
}

impl AnswerFlags {
    pub fn task(&self, old: i32) -> i32 {
        self.task.map_or(old, |task| proto::Task::from(task).into())
    }

    pub fn detail(&self, old: proto::Detail) -> proto::Detail {
        proto::Detail {
            image_tokens: self.image_tokens.or(old.image_tokens),
            tiles: self.tiles.or(old.tiles),
        }
    }
}
