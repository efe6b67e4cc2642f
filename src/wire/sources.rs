//! Displays and windows as messages.

use crate::{
    capture::{Display, Listing, Window},
    picture::Rect,
    proto,
};

impl From<Listing> for proto::Sources {
    fn from(Listing { displays, windows, notes }: Listing) -> Self {
        let displays = displays.into_iter().map(|Display { number, name, bounds, main }| proto::Display {
            number,
            name,
            bounds: Some(bounds.into()),
            main,
        });
        let windows = windows.into_iter().map(|Window { id, title, app, bounds, visible }| proto::Window {
            id: id.into(),
            title,
            app,
            bounds: Some(bounds.into()),
            visible,
        });
        Self { displays: displays.collect(), windows: windows.collect(), notes }
    }
}

impl From<Rect> for proto::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x, y, width, height }
    }
}
