//! The windows that must never be seen, and what that means for a region that they lie over.

mod defaults;

use std::collections::BTreeSet;

use super::{State, Unavailable, area, fold::fold, names::Names};
use crate::picture::Rect;

/// The user's `exclude` entries and, unless it is turned off, the default list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exclusions {
    /// Folded parts of titles or app names.
    entries: BTreeSet<String>,
    defaults: bool,
    pub(super) unfiltered: Unfiltered,
}

/// What becomes of a display from which excluded windows cannot be kept out, with the strictest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unfiltered {
    Refuse,
    /// The user picks a window in place of the main display.
    OfferWindows,
    Allow,
}

#[derive(Debug, thiserror::Error)]
#[error("an empty name would match every window")]
pub struct BlankEntry;

/// The default list alone.
impl Default for Exclusions {
    fn default() -> Self {
        Self { entries: BTreeSet::new(), defaults: true, unfiltered: Unfiltered::Refuse }
    }
}

impl Exclusions {
    pub fn new(entries: &[impl AsRef<str>], defaults: bool) -> Result<Self, BlankEntry> {
        let entries: BTreeSet<_> = entries.iter().map(|entry| fold(entry.as_ref())).collect();
        if entries.contains("") { Err(BlankEntry) } else { Ok(Self { entries, defaults, ..Self::default() }) }
    }

    pub(super) fn none() -> Self {
        Self { defaults: false, ..Self::default() }
    }

    pub fn where_unfiltered(self, unfiltered: Unfiltered) -> Self {
        Self { unfiltered, ..self }
    }

    /// Excludes whatever either does.
    pub fn union(&self, other: &Self) -> Self {
        Self {
            entries: &self.entries | &other.entries,
            defaults: self.defaults || other.defaults,
            unfiltered: self.unfiltered.min(other.unfiltered),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.defaults
    }

    pub(super) fn cover(&self, names: &Names) -> bool {
        let names = names.folded();
        let is_listed = |name: &String| self.entries.iter().any(|entry| name.contains(entry));
        is_listed(&names.title)
            || names.apps.iter().any(is_listed)
            || self.defaults && defaults::cover(&names)
    }

    /// Whether a new title could make this window an excluded one.
    #[cfg(any(target_os = "macos", test))]
    pub(super) fn depend_on_title(&self, names: &Names) -> bool {
        !self.entries.is_empty() || self.defaults && defaults::depend_on_title(&names.folded())
    }
}

/// Refuses a region that excluded windows lie over. A rect is refused if they touch it, since part of a
/// value reads as another value. A whole display is refused only if nothing else is left of it.
pub(super) fn check_region(seen: Rect, is_whole: bool, excluded: &[Rect]) -> Result<(), Unavailable> {
    let place = match is_whole {
        true if area::subtract(vec![seen], excluded).is_empty() => "all of the display",
        false if area::touches(seen, excluded) => "the rect",
        _ => return Ok(()),
    };
    Err(State::Excluded.because(format!(
        "an excluded window overlaps {place}; move or minimise that window, or watch another with `window`"
    )))
}
