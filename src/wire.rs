//! The daemon's own types as clients see them: to and from protobuf messages, and from those to JSON and CSV.

pub mod csv;
pub mod escape;
mod events;
pub mod json;
mod model;
mod sources;
mod status;
mod watch;

pub use self::events::live;
