//! Chooses the crops of one watch that need a reading, and says what changed in each.

use tokio::time::Instant;

use super::{
    focus::{Focus, Picked},
    gate::{Admitted, Boxes, Gate, ReadFeedback},
};
use crate::{
    capture::Crop,
    ocr::Ocr,
    picture::{Picture, Rect},
    spec::{self, GateMode, Place, Scene, WatchSpec},
};

/// The most rects in a `changed` event. The last one then covers all the smaller changes.
const MOST_RECTS: usize = 16;

/// A crop to read.
pub(super) struct Chosen {
    pub picture: Picture,
    pub feedback: ReadFeedback,
    /// In points from the source's corner.
    pub changes: Vec<Rect>,
    pub place: Place,
    pub scene: Option<Scene>,
}

pub(super) enum ChangeFilter {
    /// The gate, with the last picture that it let through.
    Whole(Box<Gate>, Option<Picture>),
    Focused(Focus),
}

impl ChangeFilter {
    pub fn new(spec: &WatchSpec) -> Self {
        match spec.focus {
            spec::Focus::All => Self::Whole(Box::new(Gate::new(spec)), None),
            spec::Focus::Changes => Self::Focused(Focus::default()),
        }
    }

    /// The crop to read, or `None` if the last reading still holds.
    pub fn choose(
        &mut self,
        spec: &WatchSpec,
        seen: Crop,
        now: Instant,
        ocr: Option<&Ocr>,
    ) -> Option<Chosen> {
        let (part, picture, mut changes, feedback) = match self {
            Self::Whole(gate, last) => {
                gate.is_noisy = seen.layout.is_noisy && spec.gate == GateMode::Auto;
                let Admitted { crop, feedback } = gate.admit(&seen.picture, seen.placement, now)?;
                let changes =
                    last.replace(seen.picture.clone()).map(|last| seen.picture.changes_since(&last, 0));
                let changes: Vec<_> = changes.into_iter().flatten().map(|change| change.rect).collect();
                (
                    seen.clone(),
                    crop,
                    if changes.is_empty() { vec![seen.picture.bounds()] } else { changes },
                    feedback,
                )
            }
            Self::Focused(focus) => {
                let ignored = Boxes::place(&spec.ignore, spec.rect, &seen.picture, seen.placement);
                // A lamp that changes its colour has the same words as before.
                let ocr = ocr.filter(|_| !spec.question.is_about_color);
                let Picked { rect, changes, feedback } = focus.pick(&seen, ignored.rects(), ocr)?;
                let part = seen.part(seen.placement.to_points(rect))?;
                (part.clone(), part.picture, changes, feedback)
            }
        };
        let rest = changes.split_off(changes.len().min(MOST_RECTS - 1));
        changes.extend(rest.into_iter().reduce(Rect::hull));
        let (title, app) = part.title_and_app();
        let rect = (spec.finds_rect || spec.focus == spec::Focus::Changes).then(|| part.rect());
        Some(Chosen {
            picture,
            feedback,
            changes: changes.into_iter().map(|rect| seen.placement.to_points(rect)).collect(),
            place: Place { rect, title, app },
            scene: spec.is_whole().then(|| part.scene()),
        })
    }

    /// Lets the next crop through, whatever it shows.
    pub fn forget(&mut self) {
        match self {
            Self::Whole(gate, last) => {
                gate.forget();
                *last = None;
            }
            Self::Focused(focus) => *focus = Focus::default(),
        }
    }

    /// Whether a crop might be chosen even if no pixel has changed.
    pub fn wants_pixels(&self, now: Instant) -> bool {
        match self {
            Self::Whole(gate, _) => gate.wants_pixels(now),
            Self::Focused(focus) => focus.has_backlog,
        }
    }
}
