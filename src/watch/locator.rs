//! `rect = "auto"`: searches a source for a watch's value, and notices when it is no longer there.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{RemoteHandle, Shared},
};
use tokio::{runtime::Handle, time::Instant};

use crate::{
    capture::{Crop, Layout, Placement},
    infer::{InferError, Origin},
    picture::{Picture, Rect},
    read::{Found, Memory, Request, ValueReader},
    spec::WatchSpec,
};

/// The least and the most time between searches. The least also lets a window that was resized redraw.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(10);
/// Searches in vain take no more than one part in this many of the time.
const REST: u32 = 4;

/// A search that is running. It ends when its last clone is dropped.
pub(super) type Search = Shared<RemoteHandle<Result<Option<Arc<Found>>, InferError>>>;

pub(super) struct Locator {
    spec: Arc<WatchSpec>,
    reader: Arc<dyn ValueReader>,
    memory: Memory,
    runtime: Handle,
    stage: Stage,
    wait: Duration,
    /// Once a label has named the value, no other value can pass for it by the model's choice.
    was_named: bool,
    /// The picture in which the last search found nothing.
    searched: Option<Picture>,
}

enum Stage {
    /// The next search starts at this time on the source's clock, or at once.
    Lost(Option<Instant>),
    Searching {
        search: Search,
        whole: Crop,
        since: Instant,
    },
    Found {
        found: Arc<Found>,
        placement: Placement,
        bounds: Rect,
    },
}

impl Locator {
    pub fn new(spec: Arc<WatchSpec>, reader: Arc<dyn ValueReader>, memory: Memory, runtime: Handle) -> Self {
        let (stage, wait) = (Stage::Lost(None), FIRST_WAIT);
        Self { spec, reader, memory, runtime, stage, wait, was_named: false, searched: None }
    }

    /// Takes the outcome of a search that has ended. An error comes with the time until the next one.
    pub fn advance(&mut self, now: Instant) -> Result<(), (InferError, Duration)> {
        let Stage::Searching { search, whole, since } = &self.stage else { return Ok(()) };
        match search.clone().now_or_never() {
            None => {}
            Some(Ok(Some(found))) => {
                self.was_named |= found.is_named;
                self.stage = Stage::Found { found, placement: whole.placement, bounds: whole.layout.bounds };
                self.searched = None;
            }
            Some(Ok(None)) => {
                self.searched = Some(whole.picture.clone());
                let rest = now.saturating_duration_since(*since).saturating_sub(self.spec.every) * (REST - 1);
                self.stage = Stage::Lost(Some(now + self.wait.max(rest)));
                self.wait = (2 * self.wait).min(LONGEST_WAIT);
            }
            Some(Err(error)) => {
                self.stage = Stage::Lost(Some(now + WAIT_AFTER_ERROR));
                return Err((error, WAIT_AFTER_ERROR));
            }
        }
        Ok(())
    }

    /// The part of the source that holds the value, in points.
    pub fn rect(&self) -> Option<Rect> {
        let Stage::Found { found, placement, .. } = &self.stage else { return None };
        Some(placement.to_points(found.site.crop))
    }

    /// The same, with the value's label.
    pub fn region(&self) -> Option<Rect> {
        let Stage::Found { found, placement, .. } = &self.stage else { return None };
        let label = found.site.anchor.as_ref().map_or(found.site.crop, |anchor| anchor.rect);
        Some(placement.to_points(found.site.crop.hull(label)))
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.stage, Stage::Searching { .. })
    }

    pub fn wants_search(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Lost(at) if at.is_none_or(|at| at <= now))
    }

    /// Starts to search a picture of the whole source, unless the last search has seen it.
    pub fn search(&mut self, whole: Crop, now: Instant) -> Option<Search> {
        if self.searched.as_ref() == Some(&whole.picture) {
            self.stage = Stage::Lost(Some(now + FIRST_WAIT));
            return None;
        }
        let request = Request::of_watch(&self.spec, whole.picture.clone(), Origin::Watch);
        let found = self.reader.find(
            Request { scene: Some(whole.scene()), ..request },
            &self.memory,
            !self.was_named,
        );
        let (work, search) = found.map(|found| found.map(|found| found.map(Arc::new))).remote_handle();
        self.runtime.spawn(work);
        let search = search.shared();
        self.stage = Stage::Searching { search: search.clone(), whole, since: now };
        Some(search)
    }

    /// Whether the source has another size than the one in which the value was found.
    pub fn was_resized(&self, layout: &Layout) -> bool {
        matches!(self.stage, Stage::Found { bounds, .. } if bounds != layout.bounds)
    }

    /// The value's part of a picture of [`Self::region`], if its label is still beside it.
    pub fn value_in(&mut self, region: &Crop) -> Option<Crop> {
        let Stage::Found { found, placement, .. } = &self.stage else { return None };
        if let Some(anchor) = &found.site.anchor {
            let label = region.part(placement.to_points(anchor.rect))?;
            anchor.holds(&*self.reader.ocr()?, &label.picture).then_some(())?;
        }
        self.wait = FIRST_WAIT;
        region.part(self.rect()?)
    }

    /// Gives up the place, and any search for one.
    pub fn lose(&mut self, now: Instant) {
        if !matches!(self.stage, Stage::Lost(_)) {
            self.stage = Stage::Lost(Some(now + FIRST_WAIT));
        }
    }
}
