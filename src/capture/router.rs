//! Gives each target to the back end that can capture it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    Exclusions, Grab, Listing, Region, Screen, Shot, Source, State, Target, Unavailable, Unfiltered,
};

/// What stands for the main display when the user picks a window in its place.
const ANY_WINDOW: &str = "the built-in watch";
const UNFILTERED: &str = "Wayland does not say which windows a display shows, so excluded ones, such as a password \
    manager, cannot be kept out; watch a `window`, or put `allow_unfiltered = true` at the top of the config";

/// The back end for all of a Wayland desktop that is not an X11 window.
pub trait Picker: Screen {
    /// Notes that a window was found among those of X11.
    fn mark_as_x11(&self, target: &Target);

    /// If a window was ever so found, the advice for when it is missing. The user is then not asked to pick it.
    fn was_x11(&self, target: &Target) -> Option<String>;
}

pub struct Router {
    /// The window system: X11 or macOS.
    system: Arc<dyn Screen>,
    picker: Option<Arc<dyn Picker>>,
    video: Box<dyn Screen>,
    exclusions: Arc<Mutex<Exclusions>>,
}

impl Router {
    pub fn new(
        system: impl Screen + 'static,
        picker: Option<Arc<dyn Picker>>,
        video: impl Screen + 'static,
    ) -> Self {
        Self { system: Arc::new(system), picker, video: Box::new(video), exclusions: Arc::default() }
    }
}

impl Screen for Router {
    fn list(&self) -> Result<Listing, Unavailable> {
        let (listed, devices) = (self.system.list(), self.video.list()?.devices);
        let picker = self.picker.as_ref().filter(|_| self.system.is_under_wayland());
        let mut listing = match listed {
            Ok(listing) => listing,
            Err(_) if picker.is_some() => Listing::default(),
            Err(why) if why.state == State::PermissionDenied || devices.is_empty() => return Err(why),
            Err(why) => Listing { notes: vec![why.message], ..Listing::default() },
        };
        if let Some(picker) = picker {
            listing.notes.extend(picker.list()?.notes);
        }
        Ok(Listing { devices, has_picker: picker.is_some(), ..listing })
    }

    fn open(&self, target: &Target) -> Box<dyn Source> {
        match &self.picker {
            _ if target.is_video() => self.video.open(target),
            None => self.system.open(target),
            Some(picker) => Box::new(RoutedSource {
                target: target.clone(),
                system: (self.system.clone(), self.system.open(target)),
                picker: picker.clone(),
                picked: None,
                is_sharing: false,
                is_marked: false,
                exclusions: self.exclusions.clone(),
                every: None,
            }),
        }
    }

    fn exclude(&self, exclusions: &Exclusions) {
        *self.exclusions.lock() = exclusions.clone();
        self.system.exclude(exclusions);
    }
}

/// A source that tries X11 first, and under Wayland turns to the picker for what X11 does not have.
struct RoutedSource {
    target: Target,
    system: (Arc<dyn Screen>, Box<dyn Source>),
    picker: Arc<dyn Picker>,
    /// The picker's source, with the target for which it was opened.
    picked: Option<(Target, Box<dyn Source>)>,
    /// While the user's pick is shown, no X11 window that happens to match takes its place.
    is_sharing: bool,
    is_marked: bool,
    exclusions: Arc<Mutex<Exclusions>>,
    every: Option<Duration>,
}

impl RoutedSource {
    /// The system's grab, unless the picker is to be tried.
    fn grab_from_system(&mut self, regions: &[Region]) -> Option<Grab> {
        let (screen, source) = &mut self.system;
        let grab = source.grab(regions);
        if !screen.is_under_wayland() {
            return Some(grab);
        }
        match why_none(&grab) {
            Some(why) if self.target.is_display() && why.state != State::Stalled => None,
            Some(why) if matches!(why.state, State::Gone | State::Unsupported | State::Disconnected) => {
                let advice = self.picker.was_x11(&self.target)?;
                Some(Grab::unavailable(regions, why.state.because(format!("{why}; {advice}"))))
            }
            Some(_) => Some(grab),
            None => {
                if !std::mem::replace(&mut self.is_marked, true) {
                    self.picker.mark_as_x11(&self.target);
                }
                Some(grab)
            }
        }
    }

    /// What the picker may be asked for. `exclude` holds from each reload on, so this is decided at every grab.
    fn allowed_target(&self) -> Result<Target, Unavailable> {
        let exclusions = self.exclusions.lock();
        let is_safe =
            !self.target.is_display() || self.picker.traits().honours_exclude || exclusions.is_empty();
        match exclusions.unfiltered {
            _ if is_safe => Ok(self.target.clone()),
            Unfiltered::Allow => Ok(self.target.clone()),
            Unfiltered::OfferWindows if self.target == Target::MainDisplay => {
                Ok(Target::Window(ANY_WINDOW.to_owned()))
            }
            _ => Err(State::Unsupported.because(UNFILTERED)),
        }
    }
}

impl Source for RoutedSource {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        if !self.is_sharing
            && let Some(grab) = self.grab_from_system(regions)
        {
            self.picked = None;
            return grab;
        }
        let target = self.allowed_target();
        self.picked.take_if(|(opened, _)| target.as_ref() != Ok(opened));
        let grab = target.map(|target| {
            let (_, source) = self.picked.get_or_insert_with(|| {
                let mut source = self.picker.open(&target);
                source.pace(self.every);
                (target, source)
            });
            source.grab(regions)
        });
        let grab = grab.unwrap_or_else(|why| Grab::unavailable(regions, why));
        self.is_sharing =
            why_none(&grab).is_none_or(|why| matches!(why.state, State::Outside | State::Hidden));
        if self.is_sharing {
            // X11's events would pile up unread.
            self.system.1.pace(None);
        }
        grab
    }

    fn pace(&mut self, every: Option<Duration>) {
        self.every = every;
        self.system.1.pace(every);
        self.picked.iter_mut().for_each(|(_, source)| source.pace(every));
    }
}

fn why_none(grab: &Grab) -> Option<&Unavailable> {
    if let Some(Shot::Unavailable(why)) = grab.shots.first() { Some(why) } else { None }
}
