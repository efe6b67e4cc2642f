//! What to stream for a target.

use std::{collections::BTreeSet, sync::Arc};

use super::{Pane, Survey};
use crate::{
    capture::{Exclusions, Layout, State, Target, Unavailable, choose},
    picture::Rect,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub content: Content,
    /// The source's area in points, counted from its own corner.
    pub(super) bounds: Rect,
    pub(super) scale: u32,
    /// The parts of `bounds` where the user sees an excluded window, and a frame shows what lies under it.
    pub(super) excluded: Vec<Rect>,
    pub(super) layout: Arc<Layout>,
    /// Whether a window in a frame could become an excluded one by changing its title.
    pub(super) depends_on_titles: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Display(u32),
    /// A filter can name only windows that exist. By naming those that may be seen, it also keeps out
    /// a window that opens later, until a survey has judged it.
    DisplayWith(u32, BTreeSet<u32>),
    Window(u32),
}

/// What a target has meant so far, for [`choose::display`] and [`choose::window`].
#[derive(Default)]
pub(super) struct Pin {
    display: Option<String>,
    window: Option<u32>,
}

/// How well a running stream serves its target now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Good,
    /// It leaves out a window that has opened, but shows nothing that it must not.
    Incomplete,
    Wrong,
}

impl Plan {
    pub(super) fn new(
        survey: &Survey,
        target: &Target,
        exclusions: &Exclusions,
        pin: &mut Pin,
    ) -> Result<Self, Unavailable> {
        let plan = |content, layout: Layout, scale, excluded, depends_on_titles| {
            Ok(Self {
                content,
                bounds: layout.bounds,
                layout: Arc::new(layout),
                scale,
                excluded,
                depends_on_titles,
            })
        };
        if let Target::Window(text) = target {
            let pane = window(&survey.panes, text, exclusions, pin.window)?;
            pin.window = Some(pane.id);
            let (scale, by_title) = (survey.scale_at(pane.bounds), exclusions.depend_on_title(&pane.names));
            let bounds = pane.bounds.relative_to(pane.bounds);
            let layout = Layout::new(bounds, [(pane.names.clone(), bounds)]);
            return plan(Content::Window(pane.id), layout, scale, Vec::new(), by_title);
        }
        let name = choose::display(&survey.displays(), target, &mut pin.display)?.name.clone();
        let monitor = survey.monitors.iter().find(|monitor| monitor.name == name);
        let monitor = monitor.expect("each display is made from a monitor");
        let allowed = survey.panes.iter().filter(|pane| !exclusions.cover(&pane.names));
        let content = match exclusions.is_empty() {
            true => Content::Display(monitor.id),
            false => Content::DisplayWith(monitor.id, allowed.map(|pane| pane.id).collect()),
        };
        plan(
            content,
            survey.layout_in(monitor.bounds, exclusions),
            monitor.scale,
            survey.excluded_in(monitor.bounds, exclusions),
            !exclusions.is_empty(),
        )
    }

    /// The size of a frame, in pixels.
    pub fn size(&self) -> (u32, u32) {
        let frame = self.in_pixels(self.bounds);
        (frame.width, frame.height)
    }

    /// The pixels of a rect that lies within the bounds. Scales are whole numbers, so none is ever split.
    pub(super) fn in_pixels(&self, rect: Rect) -> Rect {
        let scale = self.scale;
        Rect {
            x: rect.x * scale as i32,
            y: rect.y * scale as i32,
            width: rect.width * scale,
            height: rect.height * scale,
        }
    }

    /// `wanted` is the plan that `survey` gives.
    pub(super) fn fit(&self, wanted: &Self, survey: &Survey) -> Fit {
        match (&self.content, &wanted.content) {
            _ if (self.bounds, self.scale) != (wanted.bounds, wanted.scale) => Fit::Wrong,
            (Content::DisplayWith(display, shown), Content::DisplayWith(same, allowed))
                if display == same =>
            {
                let fit = |pane: &Pane| match (shown.contains(&pane.id), allowed.contains(&pane.id)) {
                    (true, false) => Fit::Wrong,
                    (false, true) if pane.on_screen => Fit::Incomplete,
                    _ => Fit::Good,
                };
                survey.panes.iter().map(fit).max().unwrap_or(Fit::Good)
            }
            (running, wanted) if running == wanted => Fit::Good,
            _ => Fit::Wrong,
        }
    }
}

fn window<'a>(
    panes: &'a [Pane],
    text: &str,
    exclusions: &Exclusions,
    last: Option<u32>,
) -> Result<&'a Pane, Unavailable> {
    // An app's panels and menu bar items share its name, so they must not count as further matches.
    let pane = match choose::window(panes.iter().filter(|pane| pane.is_ordinary()), text, exclusions, last) {
        Err(why) if why.state == State::Gone => {
            choose::window(panes.iter().filter(|pane| pane.on_screen), text, exclusions, last)
        }
        chosen => chosen,
    }?;
    if !pane.on_screen || pane.bounds.width == 0 || pane.bounds.height == 0 {
        return Err(State::Hidden
            .because(format!("the window {text:?} is minimised or on another Space; bring it into view")));
    }
    Ok(pane)
}
