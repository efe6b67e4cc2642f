//! Second looks: a doubtful crop is shown to the model again, at another scale and contrast.

use parking_lot::Mutex;

use super::answer::Answer;
use crate::{
    infer::{Attempt, Query, Request, Work},
    value::Kind,
};

/// A value below this confidence gets a second look.
const DOUBTFUL: f32 = 0.8;
/// Text has more tokens to be unsure of, so its limit is lower.
const DOUBTFUL_TEXT: f32 = 0.6;
/// Second looks add at most this share to the runs of the vision tower.
const SHARE_PERCENT: u32 = 30;
/// The credit at the start, in hundredths of a tower run. It pays for one second look.
const FIRST_CREDIT: u32 = 100;
/// The credit is capped, so that an idle hour cannot fund a burst of second looks.
const MOST_CREDIT: u32 = 1600;

/// The request for a second look, if the first answer calls for one.
pub fn request(request: &Request, first: &Answer) -> Option<Request> {
    let query = &request.query;
    let least = if query.question.as_ref()?.kind == Kind::Text { DOUBTFUL_TEXT } else { DOUBTFUL };
    let is_wanted = query.wants_value() && first.is_below(least) && query.pictures().any(Attempt::can_vary);
    is_wanted.then(|| Request {
        query: Query { attempt: Attempt::SecondLook, ..query.clone() },
        ..request.clone()
    })
}

/// A token bucket that first looks fill and second looks drain.
pub struct SecondLookBudget {
    credit: Mutex<u32>,
}

impl SecondLookBudget {
    pub fn new() -> Self {
        Self { credit: Mutex::new(FIRST_CREDIT) }
    }

    /// A crop whose features are cached earns credit too. Otherwise a doubtful one that keeps coming
    /// back would never get its second look.
    pub fn earn(&self, first: Work) {
        let mut credit = self.credit.lock();
        *credit = (*credit + first.tiles_encoded.max(1) * SHARE_PERCENT).min(MOST_CREDIT);
    }

    /// Pays for another look as large as the first, and returns false if the credit is too low.
    pub fn spend(&self, first: Work) -> bool {
        let mut credit = self.credit.lock();
        credit.checked_sub(first.tiles.max(1) * 100).map(|left| *credit = left).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recurring_crop_earns_its_second_look_though_its_features_are_cached() {
        let (budget, cached) = (SecondLookBudget::new(), Work { tiles: 1, ..Work::default() });
        let looks = [(); 4].map(|()| {
            budget.earn(cached);
            budget.spend(cached)
        });
        assert_eq!(looks, [true, false, false, true]);
    }
}
