//! The latest picture of each rect, against which a source checks what DAMAGE says.
//!
//! Some drivers draw without reporting damage, so a rect that seems still is fetched now and then.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{
    capture::Stamp,
    picture::{Picture, Rect},
};

/// How long a picture is kept for a rect that is no longer fetched.
const KEEP: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Recent(HashMap<Rect, Entry>);

struct Entry {
    picture: Picture,
    /// The first grab that gave this picture.
    first: Stamp,
    fetched: Instant,
}

impl Recent {
    /// How long ago a fetch last gave the picture that the grab `since` did, unless a later one gave another.
    pub fn confirmed_ago(&self, rect: Rect, since: Stamp) -> Option<Duration> {
        self.0.get(&rect).filter(|entry| entry.first <= since).map(|entry| entry.fetched.elapsed())
    }

    pub fn store(&mut self, rect: Rect, picture: &Picture, stamp: Stamp) {
        let same = self.0.get(&rect).filter(|entry| entry.picture.rgb() == picture.rgb());
        let (picture, first) = same.map_or((picture, stamp), |entry| (&entry.picture, entry.first));
        self.0.insert(rect, Entry { picture: picture.clone(), first, fetched: Instant::now() });
    }

    pub fn drop_old(&mut self) {
        self.0.retain(|_, entry| entry.fetched.elapsed() < KEEP);
    }
}
