//! The plain types of a watch, a condition and a reading, with their checks.
//!
//! The config file, gRPC, the flags and the page each fill in [`WatchKeys`], so that all of them pass
//! the same checks and get the same messages.

mod condition;
mod error;
mod keys;
mod kind;
mod question;
mod reading;
mod rect_key;
mod scene;
mod task;
mod time;
mod video;
mod watch;

pub use self::{
    condition::{Condition, ConditionKeys},
    error::{KeyError, advice, count, near_miss, one_of, parse_variant, within},
    keys::{DisplayKey, WatchKeys},
    kind::{TypeKeys, TypeName},
    question::Question,
    reading::{Place, Reading, ServedBy, shortest_decimal},
    rect_key::{RectKey, checked_rect},
    scene::Scene,
    task::Task,
    time::{milliseconds, parse_time, timestamp},
    video::{StreamUrl, Video},
    watch::{Detail, EVERY, Focus, GateMode, Target, WatchSpec},
};
