//! What is known of the desktop for as long as a connection lasts, kept up to date from its events.

use std::{collections::HashMap, sync::Arc};

use x11rb::{
    connection::{Connection, SequenceNumber},
    protocol::{
        Event,
        xproto::{ConnectionExt as _, Window},
    },
};

use super::{
    canvas::{Canvas, Lease},
    error::Error,
    fetch::Fetcher,
    masks::Masks,
    server::Server,
    windows::{self, Windows},
};
use crate::capture::Exclusions;

/// The bit that marks an event as sent by a client, not by the server.
const SYNTHETIC: u8 = 0x80;

pub struct Session {
    pub server: Server,
    pub fetcher: Fetcher,
    pub exclusions: Exclusions,
    /// The masks as of the last call of [`Self::windows`].
    pub masks: Masks,
    pub canvases: HashMap<Window, Canvas>,
    /// The last scan, or `None` once an event may have made it out of date.
    windows: Option<Arc<Windows>>,
    /// The sequence number of the last event that rearranged windows. The exposures that it caused
    /// have the same one, which tells them from those that a program asks for in order to redraw.
    rearranged_at: Option<SequenceNumber>,
}

impl Session {
    pub fn new(server: Server) -> Self {
        Self {
            fetcher: Fetcher::new(&server),
            server,
            exclusions: Exclusions::default(),
            masks: Masks::default(),
            canvases: HashMap::new(),
            windows: None,
            rearranged_at: None,
        }
    }

    pub fn exclude(&mut self, exclusions: Exclusions) {
        if exclusions != self.exclusions {
            (self.exclusions, self.windows) = (exclusions, None);
        }
    }

    /// The same scan is returned until something happens that could have changed a window or display.
    pub fn windows(&mut self) -> Result<Arc<Windows>, Error> {
        if let Some(known) = &self.windows {
            return Ok(known.clone());
        }
        let windows = Windows::scan(&self.server)?;
        self.masks.update(&windows, &self.exclusions);
        Ok(self.windows.insert(Arc::new(windows)).clone())
    }

    pub fn forget_windows(&mut self) {
        self.windows = None;
    }

    /// Keeps a window readable for as long as the lease is held.
    pub fn lease(&mut self, window: Window) -> Result<Lease, Error> {
        if !self.canvases.contains_key(&window) {
            self.canvases.insert(window, Canvas::attach(&self.server, window)?);
        }
        Ok(self.canvases[&window].lease.clone())
    }

    pub fn release_unused(&mut self) -> Result<(), Error> {
        let mut unused = self.canvases.extract_if(|_, canvas| Arc::strong_count(&canvas.lease) == 1);
        unused.try_for_each(|(_, canvas)| canvas.detach(&self.server))
    }

    /// Learns what has happened on the desktop, and what was drawn in `window`. It takes one round trip,
    /// which also proves that the server is alive. Returns whether the window was asked to redraw.
    pub fn catch_up(&mut self, window: Option<Window>) -> Result<bool, Error> {
        let canvas = window.and_then(|window| self.canvases.get(&window));
        let drawn = match (canvas.map(|canvas| canvas.take_damage(&self.server)).transpose(), window) {
            (Err(Error::Refused(_)), Some(window)) => self.drop_canvas(window).map(|()| None)?,
            (drawn, _) => drawn?.flatten(),
        };
        if drawn.is_none() {
            self.server.x.get_input_focus()?.reply()?;
        }
        self.read_events()?;
        self.masks.expire();
        let canvas = window.and_then(|window| self.canvases.get_mut(&window));
        canvas.map_or(Ok(false), |canvas| canvas.record(&self.server, drawn))
    }

    /// Handles the events that have arrived, and returns whether a window was mapped or an excluded one moved.
    pub fn read_events(&mut self) -> Result<bool, Error> {
        let (mut intruded, mut vanished, mut refilled) = (false, false, Vec::new());
        while let Some((event, sequence)) = self.server.x.poll_for_event_with_sequence()? {
            match event {
                Event::DamageNotify(_) | Event::Error(_) | Event::MappingNotify(_) => {}
                Event::PropertyNotify(event) if !windows::properties(&self.server).contains(&event.atom) => {}
                Event::PropertyNotify(_) => self.windows = None,
                Event::Expose(event) if event.response_type & SYNTHETIC != 0 => {}
                Event::Expose(event) => {
                    for (&window, canvas) in &mut self.canvases {
                        let causes = [self.rearranged_at, canvas.redirected_at];
                        if canvas.expose(&event) && causes.contains(&Some(sequence)) {
                            refilled.push(window);
                        }
                    }
                }
                event => {
                    (self.windows, self.rearranged_at) = (None, Some(sequence));
                    match event {
                        Event::MapNotify(_) => intruded = true,
                        Event::ConfigureNotify(event) => intruded |= self.masks.has_frame(event.window),
                        Event::UnmapNotify(event) => vanished |= !self.canvases.contains_key(&event.window),
                        // The next program to connect may get the same id for its window.
                        Event::DestroyNotify(event) => self.drop_canvas(event.window)?,
                        _ => {}
                    }
                }
            }
        }
        if !refilled.is_empty() && !self.exclusions.is_empty() {
            self.windows()?;
            // A window that has vanished may have been an excluded one that no scan saw.
            if vanished || !self.masks.rects().is_empty() {
                let canvases = self.canvases.iter_mut().filter(|(window, _)| refilled.contains(window));
                canvases.for_each(|(_, canvas)| canvas.may_hold_excluded = true);
            }
        }
        Ok(intruded)
    }

    fn drop_canvas(&mut self, window: Window) -> Result<(), Error> {
        self.windows = None;
        self.canvases.remove(&window).map_or(Ok(()), |canvas| canvas.detach(&self.server))
    }
}
