//! One try at a grab of one target.
//!
//! The server is never locked. A try reads, checks that nothing moved meanwhile, and else is discarded.

use std::{
    mem,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use super::{
    canvas::{Canvas, Lease},
    error::Error,
    geometry,
    recent::Recent,
    session::Session,
    view::{Memory, View},
    windows::Windows,
};
use crate::{
    capture::{Grab, Layout, Placement, Region, Shot, State, Target, Unavailable, area, exclusions},
    picture::{Picture, Rect},
};

pub struct Grabber {
    pub target: Target,
    pub memory: Memory,
    pub lease: Option<Lease>,
    /// How long a rect with no DAMAGE report counts as unchanged.
    trust_damage: Duration,
    /// Where the target was found, and in which scan.
    found: Option<(Weak<Windows>, Result<View, Unavailable>)>,
    layout: Arc<Layout>,
    recent: Recent,
    /// The view and the masks to which `recent` applies.
    scene: Option<(View, Vec<Rect>)>,
}

pub enum Outcome {
    Done(Grab),
    /// The program should get some time to draw.
    Wait,
    /// Windows changed during the try.
    Retry,
}

impl Grabber {
    pub fn new(target: Target, trust_damage: Duration) -> Self {
        let (memory, layout, recent) = Default::default();
        Self { target, memory, lease: None, trust_damage, found: None, layout, recent, scene: None }
    }

    pub fn attempt(
        &mut self,
        session: &mut Session,
        regions: &[Region],
        waited: bool,
    ) -> Result<Outcome, Error> {
        match self.read(session, regions, waited) {
            Err(Error::Refused(_)) => {
                session.forget_windows();
                self.scene = None;
                Ok(Outcome::Retry)
            }
            outcome => outcome,
        }
    }

    fn read(&mut self, session: &mut Session, regions: &[Region], waited: bool) -> Result<Outcome, Error> {
        let mut redrawing = session.catch_up(self.lease.as_deref().copied())?;
        let lease = self.view(session).and_then(|view| session.lease(view.window))?;
        if !self.lease.replace(lease.clone()).is_some_and(|old| Arc::ptr_eq(&old, &lease)) {
            redrawing = session.catch_up(Some(*lease))?;
        }
        let scene = self.scene(session)?;
        let (view, masks) = &scene;
        let Some(canvas) = session.canvases.get_mut(&view.window).filter(|_| view.window == *lease) else {
            return Ok(Outcome::Retry);
        };
        if mem::take(&mut canvas.exposed) && !waited || redrawing {
            return Ok(Outcome::Wait);
        }
        if self.scene.as_ref() != Some(&scene) {
            (self.scene, self.recent) = (Some(scene.clone()), Recent::default());
        }

        let (at, stamp) = (SystemTime::now(), canvas.changes.advance());
        let plans: Vec<_> = regions.iter().map(|region| self.plan(region, view, masks, canvas)).collect();
        let groups = geometry::group(plans.iter().filter_map(|plan| plan.as_ref().ok().copied()));
        let mut images = Vec::new();
        if !groups.is_empty() {
            images = session.fetcher.fetch(&session.server, view, canvas.redirected_at.is_some(), &groups)?;
            // A window may have come and gone, or moved there and back, and left no trace but in these pixels.
            let intruder = session.read_events()? && sees_other_windows(session, view);
            let exposed = session.canvases.get(&view.window).is_none_or(|canvas| canvas.exposed);
            if intruder || exposed || self.scene(session)? != scene {
                return Ok(Outcome::Retry);
            }
        }
        let pictures = images.into_iter().zip(groups).map(|(mut image, group)| {
            geometry::blank(&mut image, group, masks);
            (group, Picture::from(image))
        });
        let pictures: Vec<_> = pictures.collect();
        let shots = plans.into_iter().zip(regions).map(|(plan, region)| {
            let rect = match plan {
                Ok(rect) => rect,
                Err(shot) => return shot,
            };
            let picture = cut(&pictures, rect);
            self.recent.store(rect, &picture, stamp);
            if region.since.is_some_and(|since| self.recent.confirmed_ago(rect, since).is_some()) {
                return Shot::Unchanged;
            }
            Shot::Picture(picture, Placement::unscaled(rect.shift((-view.origin.0, -view.origin.1))))
        });
        let shots = shots.collect();
        self.recent.drop_old();
        Ok(Outcome::Done(Grab { at, stamp, shots, layout: self.layout.clone() }))
    }

    /// The part of the view's window to fetch, or else the shot that needs no fetch.
    fn plan(&self, region: &Region, view: &View, masks: &[Rect], canvas: &Canvas) -> Result<Rect, Shot> {
        let rect = area::clip(region.rect, view.visible).map_err(Shot::Unavailable)?.shift(view.origin);
        exclusions::check_region(rect, region.rect.is_none(), masks).map_err(Shot::Unavailable)?;
        let hidden = |how| Shot::Unavailable(State::Hidden.because(format!("{} {how}", self.target)));
        let is_unchanged = |since| {
            canvas.changes.is_unchanged(rect, since)
                && self.recent.confirmed_ago(rect, since).is_some_and(|ago| ago < self.trust_damage)
        };
        if area::touches(rect, &view.covered) {
            Err(hidden("is covered, and this X server lacks Composite or DAMAGE; raise the window"))
        } else if area::touches(rect, &canvas.unpainted) {
            Err(hidden("has not been drawn yet; check that its program responds"))
        } else if region.since.is_some_and(is_unchanged) {
            Err(Shot::Unchanged)
        } else {
            Ok(rect)
        }
    }

    /// The view, and the parts of its window that show excluded windows.
    fn scene(&mut self, session: &mut Session) -> Result<(View, Vec<Rect>), Error> {
        let view = self.view(session)?;
        let masks = if view.window == session.server.root { session.masks.rects() } else { Vec::new() };
        Ok((view, masks))
    }

    /// Looks for the target again only if something has happened that could have moved it.
    fn view(&mut self, session: &mut Session) -> Result<View, Error> {
        let windows = session.windows()?;
        let scan = Arc::downgrade(&windows);
        if let Some((_, known)) = self.found.as_ref().filter(|(last, _)| last.ptr_eq(&scan)) {
            return Ok(known.clone()?);
        }
        let found = match View::find(
            &session.server,
            &windows,
            &self.target,
            &session.exclusions,
            &mut self.memory,
        ) {
            Err(Error::Unavailable(why)) => Err(why),
            found => Ok(found?),
        };
        // A hidden window keeps its canvas, which then learns what is exposed when it returns.
        let kept = match &found {
            Ok(view) => Some(view.window),
            Err(why) => self.memory.window.filter(|_| why.state == State::Hidden),
        };
        if self.lease.take_if(|lease| Some(**lease) != kept).is_some() {
            session.release_unused()?;
        }
        if let Some(canvas) = kept.and_then(|window| session.canvases.get_mut(&window)) {
            canvas.find_family(&session.server)?;
        }
        if let Ok(view) = &found {
            self.layout = Arc::new(view.layout(&session.server, &windows, &session.exclusions));
        }
        self.found = Some((scan, found.clone()));
        Ok(found?)
    }
}

fn sees_other_windows(session: &Session, view: &View) -> bool {
    if view.window == session.server.root {
        !session.exclusions.is_empty()
    } else {
        !session.server.composite
    }
}

fn cut(fetched: &[(Rect, Picture)], rect: Rect) -> Picture {
    let mut holders = fetched.iter().filter(|(group, _)| group.intersect(rect) == Some(rect));
    let picture = holders.find_map(|(group, picture)| picture.crop(rect.relative_to(*group)));
    picture.expect("every planned rect lies in a group")
}
