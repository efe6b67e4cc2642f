//! Where a target's pixels are, and which of them may be handed on.

use x11rb::protocol::xproto::{Visualid, Window};

use super::{
    error::Error,
    server::Server,
    windows::{Client, Role, Windows},
};
use crate::{
    capture::{Exclusions, Layout, State, Target, choose},
    picture::Rect,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// The window that is read. For a display it is the root.
    pub window: Window,
    pub visual: Visualid,
    pub border: u16,
    /// The source's top left corner in `window`.
    pub origin: (i32, i32),
    /// The area that can be read, counted from `origin`.
    pub visible: Rect,
    /// The parts of `window` that cannot be read, because other windows lie over them.
    pub covered: Vec<Rect>,
}

/// What a source remembers of its target from one look to the next.
#[derive(Default)]
pub struct Memory {
    display: Option<String>,
    pub window: Option<Window>,
}

impl View {
    pub fn find(
        server: &Server,
        windows: &Windows,
        target: &Target,
        exclusions: &Exclusions,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        match target {
            Target::Window(text) => Self::of_window(server, windows, text, exclusions, memory),
            _ => Self::of_display(server, target, memory),
        }
    }

    /// The windows that this view shows.
    pub fn layout(&self, server: &Server, windows: &Windows, exclusions: &Exclusions) -> Layout {
        let is_display = self.window == server.root;
        let is_shown = |client: &&Client| match is_display {
            true => client.role == Role::Ordinary && client.visible && !exclusions.cover(&client.names),
            false => client.id == self.window,
        };
        let placed = |client: &Client| {
            let corner = if is_display { self.origin } else { (client.bounds.x, client.bounds.y) };
            (client.names.clone(), client.bounds.shift((-corner.0, -corner.1)))
        };
        Layout::new(self.visible, windows.clients.iter().rev().filter(is_shown).map(placed))
    }

    fn of_display(server: &Server, target: &Target, memory: &mut Memory) -> Result<Self, Error> {
        if server.xwayland {
            return Err(State::Unsupported.because("XWayland has no picture of a display").into());
        }
        let bounds = choose::display(&server.displays()?, target, &mut memory.display)?.bounds;
        let visible = bounds.intersect(server.desktop()?).ok_or_else(|| {
            State::Gone.because(format!("{target} lies outside the desktop; arrange it with `xrandr`"))
        })?;
        Ok(Self {
            window: server.root,
            visual: server.root_visual,
            border: 0,
            origin: (bounds.x, bounds.y),
            visible: visible.relative_to(bounds),
            covered: Vec::new(),
        })
    }

    fn of_window(
        server: &Server,
        Windows { clients, frames, .. }: &Windows,
        text: &str,
        exclusions: &Exclusions,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let among = |test: &dyn Fn(&Client) -> bool| {
            choose::window(clients.iter().filter(|c| test(c)), text, exclusions, memory.window)
        };
        // A program's menus and tooltips share its name, so they must not count as further matches.
        let client = match among(&|c| c.role == Role::Ordinary) {
            Err(why) if why.state == State::Gone => {
                among(&|c| c.role == Role::Popup || Some(c.id) == memory.window)
            }
            chosen => chosen,
        };
        let client = client?;
        memory.window = Some(client.id);
        let hidden = |how| State::Hidden.because(format!("the window {text:?} is {how}; bring it into view"));
        if !client.visible {
            return Err(hidden("minimised or on another desktop").into());
        }
        let inwards = |rect: Rect| rect.relative_to(client.bounds);
        let (mut visible, mut covered) = (client.bounds, Vec::new());
        if !server.composite {
            visible = visible.intersect(server.desktop()?).ok_or_else(|| hidden("off the screen"))?;
            let above = frames[client.layer + 1..].iter().flatten();
            covered.extend(above.filter_map(|frame| frame.intersect(visible)).map(inwards));
        }
        Ok(Self {
            window: client.id,
            visual: client.visual,
            border: client.border,
            origin: (0, 0),
            visible: inwards(visible),
            covered,
        })
    }
}
