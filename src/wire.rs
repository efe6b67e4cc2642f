//! The daemon's own types as clients see them: to and from protobuf messages, and from those to JSON.

mod events;
pub mod json;
mod model;
mod sources;
mod status;
mod watch;

pub use self::events::live;
