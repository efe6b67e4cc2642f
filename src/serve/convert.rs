//! The daemon's own types to and from their messages.

mod events;
mod model;
mod sources;
mod watches;

use std::time::Duration;

pub use self::{
    model::model,
    watches::{kind, min_confidence, watch_config},
};

/// To the microsecond.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
