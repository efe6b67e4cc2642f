//! A window system, as the watches see it.

use super::{exclusions::Exclusions, listing::Listing, source::Source, unavailable::Unavailable};
use crate::spec::Target;

/// Everything that one window system shows.
pub trait Screen: Send + Sync {
    fn list(&self) -> Result<Listing, Unavailable>;

    /// Neither blocks nor fails: a source finds its target, and finds it again, as it grabs.
    fn open(&self, target: &Target) -> Box<dyn Source>;

    /// Sets the windows that must never be seen, for open sources too. Until then it is the default list.
    fn exclude(&self, exclusions: &Exclusions);
}
