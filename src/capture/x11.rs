//! Capture from an X server.

mod address;
mod canvas;
mod error;
mod fetch;
mod geometry;
mod grabber;
mod link;
mod masks;
mod pixels;
mod recent;
mod server;
mod session;
mod shared_memory;
mod socket;
mod source;
#[cfg(test)]
mod tests;
mod view;
mod windows;

use std::{env, sync::Arc, time::Duration};

use parking_lot::Mutex;

use self::{
    address::Address,
    error::Error,
    geometry::{rect, rects},
    grabber::Grabber,
    link::Link,
    session::Session,
    source::X11Source,
    windows::Role,
};
use super::{Exclusions, Listing, Screen, Source, Target, Unavailable, Window};

/// How long the server may take over one reply before it counts as stalled.
const TIMEOUT: Duration = Duration::from_secs(5);
/// How long a rect in which DAMAGE reports nothing goes without a fetch.
const TRUST_DAMAGE: Duration = Duration::from_secs(5);

pub struct X11Screen {
    link: Arc<Mutex<Link>>,
    trust_damage: Duration,
    exclusions: Arc<Mutex<Exclusions>>,
}

impl X11Screen {
    pub fn from_environment() -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let wayland = variable("WAYLAND_DISPLAY").is_some();
        Self::at(Address { display: variable("DISPLAY"), wayland, timeout: TIMEOUT }, TRUST_DAMAGE)
    }

    fn at(address: Address, trust_damage: Duration) -> Self {
        Self { link: Arc::new(Mutex::new(Link::new(address))), trust_damage, exclusions: Arc::default() }
    }

    fn source(&self, target: &Target) -> X11Source {
        X11Source::new(
            self.link.clone(),
            self.exclusions.clone(),
            Grabber::new(target.clone(), self.trust_damage),
        )
    }

    fn survey(session: &mut Session) -> Result<Listing, Error> {
        session.catch_up(None)?;
        let scan = session.windows()?;
        let Session { server, exclusions, .. } = session;
        let windows = scan
            .clients
            .iter()
            .filter(|client| client.role != Role::Withdrawn && !exclusions.cover(&client.names));
        let windows = windows.map(|client| Window {
            id: client.id,
            app: client.names.app().to_owned(),
            title: client.names.title.clone(),
            bounds: client.bounds,
            visible: client.visible,
        });
        let notes = [
            (
                !server.composite,
                "this X server lacks Composite or DAMAGE, so a covered window cannot be read",
            ),
            (!server.damage, "this X server lacks DAMAGE, so a still screen is fetched like a moving one"),
            (!server.shared_memory, "this X server cannot share memory, so pixels come over its socket"),
        ];
        Ok(Listing {
            displays: if server.xwayland { Vec::new() } else { server.displays()? },
            windows: windows.collect(),
            notes: notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).collect(),
            ..Listing::default()
        })
    }
}

impl Screen for X11Screen {
    fn list(&self) -> Result<Listing, Unavailable> {
        let mut link = self.link.lock();
        let exclusions = self.exclusions.lock().clone();
        let listing = link.run(exclusions, Self::survey);
        link.release_unused();
        listing
    }

    fn open(&self, target: &Target) -> Box<dyn Source> {
        Box::new(self.source(target))
    }

    fn exclude(&self, exclusions: &Exclusions) {
        *self.exclusions.lock() = exclusions.clone();
    }

    fn is_under_wayland(&self) -> bool {
        self.link.lock().is_under_wayland
    }
}
