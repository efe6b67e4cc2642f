//! Questions in, answers out: the answer cache, and behind it the model.

mod answer;
mod error;
mod request;
mod settings;
mod status;

pub use self::{answer::*, error::*, request::*, settings::*, status::*};
