//! One source's grabs, for as long as its connection lasts.

use std::{
    mem, thread,
    time::{Duration, Instant, SystemTime},
};

use x11rb::{
    connection::Connection,
    protocol::{Event, xproto::ConnectionExt as _},
};

use super::{
    canvas::Canvas,
    error::Error,
    fetch::Fetcher,
    geometry,
    server::Server,
    view::{Memory, View},
    windows,
};
use crate::{
    capture::{
        Grab, Placement, Region, Shot, State, Target, Unavailable, area, changes::Changes, choose::Exclusions,
    },
    picture::{Picture, Rect},
};

/// How often a grab starts again because windows changed under it.
const ATTEMPTS: usize = 5;
/// The time that a program gets to draw a part of its window that has just been exposed.
const REPAINT: Duration = Duration::from_millis(100);
/// An excluded window's pixels outlast it while it fades out, or until what lay below is redrawn.
const AFTERIMAGE: Duration = Duration::from_secs(1);
/// The bit that marks an event as sent by a client, not by the server.
const SYNTHETIC: u8 = 0x80;

pub struct Session {
    server: Server,
    target: Target,
    exclusions: Exclusions,
    /// `None` once an event has put it in doubt.
    view: Option<Result<View, Unavailable>>,
    /// The view to which `changes` applies.
    recorded: Option<View>,
    canvas: Option<Canvas>,
    changes: Changes,
    /// Where excluded windows lately were, each with the time until which it stays blank.
    afterimages: Vec<(Rect, Instant)>,
    pub fetcher: Fetcher,
}

/// What a batch of events held.
#[derive(Default)]
struct News {
    exposed: bool,
    mapped: bool,
}

impl Session {
    pub fn new(server: Server, target: Target) -> Self {
        Self {
            fetcher: Fetcher::new(&server),
            server,
            target,
            exclusions: Exclusions::default(),
            view: None,
            recorded: None,
            canvas: None,
            changes: Changes::new(),
            afterimages: Vec::new(),
        }
    }

    /// The server is never locked. A grab reads, checks that nothing moved meanwhile, and else retries.
    pub fn grab(
        &mut self,
        regions: &[Region],
        exclusions: Exclusions,
        memory: &mut Memory,
    ) -> Result<Grab, Error> {
        if exclusions != self.exclusions {
            (self.exclusions, self.view) = (exclusions, None);
        }
        for _ in 0..ATTEMPTS {
            match self.attempt(regions, memory) {
                Ok(Some(grab)) => return Ok(grab),
                Ok(None) => {}
                Err(Error::Refused(_)) => (self.view, self.changes) = (None, Changes::new()),
                Err(error) => return Err(error),
            }
        }
        let why =
            format!("windows changed during each of {ATTEMPTS} tries to read {}; let them rest", self.target);
        Err(State::Hidden.because(why).into())
    }

    fn attempt(&mut self, regions: &[Region], memory: &mut Memory) -> Result<Option<Grab>, Error> {
        let mut news = self.catch_up()?;
        let mut view = self.view(memory)?;
        if self.canvas.is_none() {
            self.canvas = Some(Canvas::attach(&self.server, view.window)?);
            self.changes = Changes::new();
            news = self.catch_up()?;
        }
        if news.exposed {
            thread::sleep(REPAINT);
            self.catch_up()?;
        }
        view = self.view(memory)?;
        if self.afterimages.extract_if(.., |(_, until)| *until <= Instant::now()).count() > 0 {
            self.changes = Changes::new();
        }
        let Some(canvas) = &self.canvas else { return Ok(None) };

        let (at, stamp) = (SystemTime::now(), self.changes.now());
        let plans: Vec<_> = regions.iter().map(|region| self.plan(region, &view, canvas)).collect();
        let groups = geometry::group(plans.iter().filter_map(|plan| plan.as_ref().ok().copied()));
        let mut images = Vec::new();
        if !groups.is_empty() {
            images = self.fetcher.fetch(&self.server, &view, canvas.redirected, &groups)?;
            let news = self.read_events()?;
            // A window may have come and gone, and left no trace but in these pixels.
            let intruder = news.mapped && self.sees_other_windows(&view);
            if intruder || news.exposed || self.view(memory)? != view || self.canvas.is_none() {
                return Ok(None);
            }
        }
        let blanks: Vec<_> = self.afterimages.iter().map(|(rect, _)| *rect).chain(view.excluded).collect();
        let pictures = images.into_iter().zip(groups).map(|(mut image, group)| {
            geometry::blank(&mut image, group, &blanks);
            (group, Picture::from(image))
        });
        let pictures: Vec<_> = pictures.collect();
        let shots = plans
            .into_iter()
            .map(|plan| plan.map_or_else(|shot| shot, |rect| cut(&pictures, rect, view.origin)));
        Ok(Some(Grab { at, stamp, shots: shots.collect() }))
    }

    /// The part of the view's window to fetch, or else the shot that needs no fetch.
    fn plan(&self, region: &Region, view: &View, canvas: &Canvas) -> Result<Rect, Shot> {
        let rect =
            geometry::shift(area::clip(region.rect, view.visible).map_err(Shot::Unavailable)?, view.origin);
        let hidden = |how| Shot::Unavailable(State::Hidden.because(format!("{} {how}", self.target)));
        if area::touches(rect, &view.covered) {
            Err(hidden("is covered, and this X server lacks Composite; raise the window"))
        } else if area::touches(rect, &canvas.unpainted) {
            Err(hidden("has not been drawn yet; check that its program responds"))
        } else if region.since.is_some_and(|since| self.changes.is_unchanged(rect, since)) {
            Err(Shot::Unchanged)
        } else {
            Ok(rect)
        }
    }

    fn sees_other_windows(&self, view: &View) -> bool {
        if view.window == self.server.root { !self.exclusions.is_empty() } else { !self.server.composite }
    }

    /// One round trip, which also proves that the server is alive and brings every earlier event.
    fn catch_up(&mut self) -> Result<News, Error> {
        let drawn = match self.canvas.as_ref().map(|canvas| canvas.take_damage(&self.server)).transpose() {
            Err(Error::Refused(_)) => self.drop_canvas().map(|()| None)?,
            drawn => drawn?.flatten(),
        };
        if drawn.is_none() {
            self.server.x.get_input_focus()?.reply()?;
        }
        let news = self.read_events()?;
        match (drawn, &mut self.canvas) {
            (Some(drawn), Some(canvas)) => {
                canvas.paint(&drawn);
                self.changes.record(drawn);
            }
            _ => self.changes = Changes::new(),
        }
        Ok(news)
    }

    fn read_events(&mut self) -> Result<News, Error> {
        let mut news = News::default();
        while let Some(event) = self.server.x.poll_for_event()? {
            match event {
                Event::DamageNotify(_) | Event::Error(_) | Event::MappingNotify(_) => {}
                Event::PropertyNotify(event) if !windows::properties(&self.server).contains(&event.atom) => {}
                Event::Expose(event) => {
                    let real = event.response_type & SYNTHETIC == 0;
                    news.exposed |= real && self.canvas.as_mut().is_some_and(|canvas| canvas.expose(&event));
                }
                // The next program to connect may get the same id for its window.
                Event::DestroyNotify(event)
                    if self.canvas.as_ref().is_some_and(|c| c.window == event.window) =>
                {
                    self.drop_canvas()?;
                }
                event => {
                    news.mapped |= matches!(event, Event::MapNotify(_));
                    self.view = None;
                }
            }
        }
        Ok(news)
    }

    /// Looks for the target again only if something has happened that could have moved it.
    fn view(&mut self, memory: &mut Memory) -> Result<View, Error> {
        if let Some(known) = &self.view {
            return Ok(known.clone()?);
        }
        let found = match View::find(&self.server, &self.target, &self.exclusions, memory) {
            Err(Error::Unavailable(why)) => Err(why),
            found => Ok(found?),
        };
        // A hidden window keeps its canvas, which then learns what is exposed when it returns.
        let kept = match &found {
            Ok(view) => Some(view.window),
            Err(why) => memory.window.filter(|_| why.state == State::Hidden),
        };
        match &mut self.canvas {
            Some(canvas) if Some(canvas.window) == kept => canvas.find_family(&self.server)?,
            _ => self.drop_canvas()?,
        }
        if self.recorded.as_ref() != found.as_ref().ok() {
            let before =
                mem::replace(&mut self.recorded, found.clone().ok()).map_or(Vec::new(), |v| v.excluded);
            self.afterimages.extend(before.into_iter().map(|rect| (rect, Instant::now() + AFTERIMAGE)));
            self.changes = Changes::new();
        }
        Ok(self.view.insert(found).clone()?)
    }

    fn drop_canvas(&mut self) -> Result<(), Error> {
        self.view = None;
        self.canvas.take().map_or(Ok(()), |canvas| canvas.detach(&self.server))
    }
}

fn cut(fetched: &[(Rect, Picture)], rect: Rect, source_origin: (i32, i32)) -> Shot {
    let mut holders = fetched.iter().filter(|(group, _)| group.intersect(rect) == Some(rect));
    let picture =
        holders.find_map(|(group, picture)| picture.crop(geometry::shift(rect, (-group.x, -group.y))));
    let placement = Placement::unscaled(geometry::shift(rect, (-source_origin.0, -source_origin.1)));
    Shot::Picture(picture.expect("every planned rect lies in a group"), placement)
}
