//! Displays, windows and devices as messages.

use crate::{
    capture::{Device, Display, Listing, Window},
    picture::Rect,
    proto,
    spec::{DisplayKey, KeyError, Target, WatchKeys, checked_rect},
};

impl From<Listing> for proto::Sources {
    fn from(Listing { displays, windows, devices, has_picker, notes }: Listing) -> Self {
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
        let devices =
            devices.into_iter().map(|Device { video, name }| proto::Device { video, name }).collect();
        Self { displays: displays.collect(), windows: windows.collect(), devices, has_picker, notes }
    }
}

impl From<Rect> for proto::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x, y, width, height }
    }
}

impl From<proto::Rect> for Rect {
    fn from(proto::Rect { x, y, width, height }: proto::Rect) -> Self {
        Self { x, y, width, height }
    }
}

impl proto::Region {
    /// The source and the rect, after the checks that a watch's keys get.
    pub(crate) fn resolve(self) -> Result<(Target, Option<Rect>), KeyError> {
        let keys = proto::watch::Source::keys(self.source.map(Into::into));
        let rect = self.rect.map(|rect| checked_rect("rect", &Rect::from(rect).numbers()));
        Ok((keys.target()?, rect.transpose()?))
    }
}

impl From<proto::region::Source> for proto::watch::Source {
    fn from(source: proto::region::Source) -> Self {
        match source {
            proto::region::Source::Window(text) => Self::Window(text),
            proto::region::Source::DisplayNumber(number) => Self::DisplayNumber(number),
            proto::region::Source::DisplayName(name) => Self::DisplayName(name),
            proto::region::Source::Video(video) => Self::Video(video),
        }
    }
}

impl proto::watch::Source {
    /// The keys that name a source.
    pub(super) fn keys(source: Option<Self>) -> WatchKeys {
        let (window, display) = match source {
            Some(Self::Window(window)) => (Some(window), None),
            Some(Self::DisplayNumber(number)) => (None, Some(DisplayKey::Number(number))),
            Some(Self::DisplayName(name)) => (None, Some(DisplayKey::Name(name))),
            Some(Self::Video(video)) => return WatchKeys { video: Some(video), ..WatchKeys::default() },
            None => (None, None),
        };
        WatchKeys { window, display, ..WatchKeys::default() }
    }
}
