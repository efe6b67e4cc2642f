//! Displays and windows of a Wayland desktop, through the ScreenCast portal and PipeWire.

mod consent;
mod pipewire;
mod pod;
mod receiver;
mod session;

use std::{sync::Arc, thread, time::Duration};

use tokio::{runtime, sync::oneshot};

use self::consent::Consent;
use super::{
    Listing, Screen, Source, State, Target, Traits, Unavailable,
    feed::End,
    pushed::{Feed, PushedSource},
    router::Picker,
};

const NOTE: &str = "Wayland lists neither its displays nor its own windows; give a watch any `window` name, and the \
    desktop asks you once which window is meant";

pub struct Portal;

impl Screen for Portal {
    fn list(&self) -> Result<Listing, Unavailable> {
        Ok(Listing { notes: vec![NOTE.to_owned()], ..Listing::default() })
    }

    fn open(&self, target: &Target) -> Box<dyn Source> {
        let (connecting, target) = (format!("asking the desktop for the {target}"), target.clone());
        let start = move |interval, feed| Box::new(start(target.clone(), interval, feed)) as Box<dyn Send>;
        Box::new(PushedSource::new(self.traits(), connecting, Box::new(start)))
    }

    fn traits(&self) -> Traits {
        Traits { honours_exclude: false, silence_is_stall: false, is_noisy: false }
    }
}

impl Picker for Portal {
    fn mark_as_x11(&self, target: &Target) {
        _ = Consent::of(target).and_then(|consent| consent.mark_as_x11());
    }

    fn was_x11(&self, target: &Target) -> Option<String> {
        let mark = Consent::of(target).ok()?.x11_mark();
        mark.exists()
            .then(|| format!("it was an X11 window, so to pick a Wayland one, delete {}", mark.display()))
    }
}

/// Shares on a thread of its own, until the result is dropped.
fn start(target: Target, interval: Duration, feed: Arc<Feed>) -> oneshot::Sender<()> {
    let (stop, stopped) = oneshot::channel();
    let share = {
        let feed = feed.clone();
        async move {
            tokio::select! {
                end = session::share(&target, interval, &feed) => feed.end(end),
                _ = stopped => {}
            }
        }
    };
    let spawned = runtime::Builder::new_current_thread().enable_time().build().and_then(|runtime| {
        thread::Builder::new().name("portal".to_owned()).spawn(move || runtime.block_on(share))
    });
    if let Err(cause) = spawned {
        feed.end(End::Failed(State::Disconnected.because(format!("cannot start a thread: {cause}"))));
    }
    stop
}
