//! ScreenCaptureKit's rects and errors as glanced's own.

use std::env;

use screencapturekit::prelude::{CGRect, SCError};

use crate::capture::{
    State, Unavailable,
    streamed::{self, Area},
};

pub fn area(CGRect { origin, size }: CGRect) -> Area {
    Area([origin.x, origin.y, size.width, size.height])
}

pub fn denied() -> Unavailable {
    streamed::denied(&env::current_exe().unwrap_or_default(), env::var("TERM_PROGRAM").ok().as_deref())
}

pub fn failed(error: &SCError) -> Unavailable {
    State::Disconnected.because(format!("ScreenCaptureKit failed: {error}; glanced keeps trying"))
}
