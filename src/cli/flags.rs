//! Flags that several commands take.

mod answer;
mod config;
mod count;
mod watch;

pub use self::{
    answer::{AnswerFlags, TypeFlags},
    config::{ConfigFlags, ModelFlags},
    count::count,
    watch::{RegionFlags, WatchFlags, WatchName, WatchRect, watch_rect},
};
