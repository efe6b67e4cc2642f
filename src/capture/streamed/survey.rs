//! The displays and windows of one moment.

use crate::{
    capture::{Display, Exclusions, Layout, Listing, Window, area, choose::Candidate, names::Names},
    picture::Rect,
};

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub monitors: Vec<Monitor>,
    /// The windows. Those on screen are in order from front to back.
    pub panes: Vec<Pane>,
}

#[derive(Clone, Debug)]
pub struct Monitor {
    pub id: u32,
    /// A unique name, which unlike the id stays the same when the display is plugged in again.
    pub name: String,
    /// Its area in points. The main display's corner is the origin, so another's may be negative.
    pub bounds: Rect,
    pub scale: u32,
    pub main: bool,
}

/// Any window, the menu bar, the wallpaper and tooltips included.
#[derive(Clone, Debug)]
pub struct Pane {
    pub id: u32,
    pub names: Names,
    pub bounds: Rect,
    pub on_screen: bool,
    /// The window level, which is 0 for documents.
    pub layer: i32,
}

impl Candidate for Pane {
    fn names(&self) -> &Names {
        &self.names
    }

    fn place(&self) -> (u32, Rect) {
        (self.id, self.bounds)
    }
}

impl Pane {
    /// Whether users would call it a window. Apps keep many untitled ones that are never shown.
    pub(super) fn is_ordinary(&self) -> bool {
        self.layer == 0 && !self.names.title.is_empty()
    }
}

impl Survey {
    /// The main display is number 1, and the others follow from left to right.
    pub(super) fn displays(&self) -> Vec<Display> {
        let mut monitors: Vec<_> = self.monitors.iter().collect();
        monitors.sort_by_key(|monitor| (!monitor.main, monitor.bounds.x, monitor.bounds.y));
        let display = |(number, monitor): (u32, &Monitor)| Display {
            number,
            name: monitor.name.clone(),
            bounds: monitor.bounds,
            main: monitor.main,
        };
        (1..).zip(monitors).map(display).collect()
    }

    /// A window is drawn at the scale of the display that holds most of it.
    pub(super) fn scale_at(&self, bounds: Rect) -> u32 {
        let shared = |monitor: &&Monitor| {
            let part = monitor.bounds.intersect(bounds);
            (part.map(|part| u64::from(part.width) * u64::from(part.height)), monitor.main)
        };
        self.monitors.iter().max_by_key(shared).map_or(1, |monitor| monitor.scale)
    }

    /// Where excluded windows show in `bounds`, counted from its corner. Only a document hides one: the
    /// other layers have transparent windows as large as a display.
    pub(super) fn excluded_in(&self, bounds: Rect, exclusions: &Exclusions) -> Vec<Rect> {
        let (mut excluded, mut in_front) = (Vec::new(), Vec::new());
        for pane in self.panes.iter().filter(|pane| pane.on_screen) {
            let Some(part) = pane.bounds.intersect(bounds) else { continue };
            let part = part.relative_to(bounds);
            if exclusions.cover(&pane.names) {
                excluded.extend(area::subtract(vec![part], &in_front));
            } else if pane.layer == 0 {
                in_front.push(part);
            }
        }
        excluded
    }

    /// The documents that a display with these bounds shows.
    pub(super) fn layout_in(&self, bounds: Rect, exclusions: &Exclusions) -> Layout {
        let shown =
            self.panes.iter().filter(|it| it.on_screen && it.layer == 0 && !exclusions.cover(&it.names));
        let placed = shown.map(|pane| (pane.names.clone(), pane.bounds.relative_to(bounds)));
        Layout::new(bounds.relative_to(bounds), placed)
    }

    pub(super) fn listing(&self, exclusions: &Exclusions) -> Listing {
        let worth_listing = |pane: &&Pane| pane.is_ordinary() || pane.layer == 0 && pane.on_screen;
        let panes = self.panes.iter().filter(worth_listing).filter(|pane| !exclusions.cover(&pane.names));
        let windows = panes.map(|pane| Window {
            id: pane.id,
            title: pane.names.title.clone(),
            app: pane.names.app().to_owned(),
            bounds: pane.bounds,
            visible: pane.on_screen,
        });
        Listing { displays: self.displays(), windows: windows.collect(), ..Listing::default() }
    }
}
