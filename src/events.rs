//! The event bus: each watch's state and freshness, and the delivery of its events.
//!
//! A running watch changes its [`WatchState`] through a [`Publisher`]. Each change makes an [`Event`],
//! which goes to every [`Subscription`] and [`SinkQueue`].

mod bus;
mod event;
mod frame;
mod inbox;
mod settle;
mod sink_queue;
mod state;
mod status;
mod subscription;

#[cfg(test)]
pub use self::subscription::BACKLOG;
pub use self::{
    bus::{Bus, Publisher},
    event::{Event, Freshness, Snapshot},
    frame::FrameInfo,
    sink_queue::SinkQueue,
    state::WatchState,
    status::{CaptureState, WatchCounters, WatchError, WatchStatus},
    subscription::{HEARTBEAT, Subscription},
};
