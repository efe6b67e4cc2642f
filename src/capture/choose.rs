//! Which display or window a target means.

use super::{Display, Exclusions, State, Target, Unavailable, fold::fold, names::Names};
use crate::picture::Rect;

/// The most matching windows that a message names.
const RIVALS_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Part,
    WholeApp,
    WholeTitle,
}

fn fit(names: &Names, folded: &str) -> Option<Fit> {
    let names = names.folded();
    let fit = |name: &str, whole| {
        if name == folded { Some(whole) } else { name.contains(folded).then_some(Fit::Part) }
    };
    let best_app = names.apps.iter().filter_map(|app| fit(app, Fit::WholeApp)).max();
    fit(&names.title, Fit::WholeTitle).max(best_app)
}

/// A window, as far as choosing one goes.
pub trait Candidate {
    fn names(&self) -> &Names;

    /// The window system's number for it, and its place on the desktop.
    fn place(&self) -> (u32, Rect);
}

/// The one window that `text` means. `last` is the id of the one that it meant before.
///
/// Text such as "Doom [2 of 3]" means the second from the left, while three windows match "Doom". After that
/// it means the same window, wherever that moves and whichever of the others close.
pub fn window<'a, W: Candidate>(
    windows: impl Iterator<Item = &'a W> + Clone,
    text: &str,
    exclusions: &Exclusions,
    last: Option<u32>,
) -> Result<&'a W, Unavailable> {
    let (rivals, wanted) = match (best_fits(windows.clone(), text, exclusions), numbered(text)) {
        (Err(why), Some((name, wanted))) if why.state == State::Gone => {
            (best_fits(windows, name, exclusions)?, Some(wanted))
        }
        (rivals, _) => (rivals?, None),
    };
    let count = rivals.len();
    match (&rivals[..], wanted) {
        (&[only], None) => Ok(only),
        (_, Some(_)) if let Some(same) = rivals.iter().find(|it| Some(it.place().0) == last) => Ok(same),
        (_, Some((place, of))) if of == count => Ok(rivals[place - 1]),
        (_, Some((_, of))) => Err(if count < of { State::Gone } else { State::Ambiguous }
            .because(format!("{text:?} needs {of} matching windows to choose from, and there are {count}"))),
        (_, None) => {
            let titles: Vec<_> =
                rivals.iter().take(RIVALS_NAMED).map(|it| format!("{:?}", it.names().title)).collect();
            Err(State::Ambiguous.because(format!(
                "{count} windows match {text:?}, such as {}; set `window` to more of one title, or to \"{text} [1 of {count}]\" \
                 for the leftmost",
                titles.join(", ")
            )))
        }
    }
}

/// The windows that fit `text` best, from left to right.
pub fn best_fits<'a, W: Candidate>(
    windows: impl Iterator<Item = &'a W>,
    text: &str,
    exclusions: &Exclusions,
) -> Result<Vec<&'a W>, Unavailable> {
    let folded = fold(text);
    let fits: Vec<_> = windows.filter_map(|w| Some((fit(w.names(), &folded)?, w))).collect();
    let Some(best) = fits.iter().map(|(fit, _)| *fit).max() else {
        return Err(State::Gone.because(format!(
            "no window has {text:?} in its title or app name; open it, or see `glanced sources`"
        )));
    };
    // Excluding comes after ranking, or the watch would slip to a window that fits less well.
    let allowed = fits.into_iter().filter(|(fit, w)| *fit == best && !exclusions.cover(w.names()));
    let mut allowed: Vec<_> = allowed.map(|(_, window)| window).collect();
    allowed.sort_by_key(|window| (window.place().1.x, window.place().1.y, window.place().0));
    if allowed.is_empty() {
        return Err(State::Excluded.because(format!(
            "the window {text:?} is excluded; to watch it, take it off `exclude`, or set \
             `default_exclude = false` if it is a password manager or a private window"
        )));
    }
    Ok(allowed)
}

/// Splits "Doom [2 of 3]" into its name and its two numbers.
fn numbered(text: &str) -> Option<(&str, (usize, usize))> {
    let (name, numbers) = text.strip_suffix(']')?.rsplit_once(" [")?;
    let (place, of) = numbers.split_once(" of ")?;
    let (place, of) = (place.parse().ok()?, of.parse().ok()?);
    (1..=of).contains(&place).then_some((name, (place, of)))
}

/// The display that a target means. `pin` keeps the name of the first one found: numbers shift when
/// a display is unplugged, and a watch must not move to another.
pub fn display<'a>(
    displays: &'a [Display],
    target: &Target,
    pin: &mut Option<String>,
) -> Result<&'a Display, Unavailable> {
    let found = displays.iter().find(|display| match (&*pin, target) {
        (Some(name), _) => display.name == *name,
        (None, Target::MainDisplay) => display.main,
        (None, Target::DisplayNumber(number)) => display.number == *number,
        (None, Target::DisplayName(name)) => fold(&display.name) == fold(name),
        (None, Target::Window(_) | Target::Video(_)) => false,
    });
    let Some(display) = found else {
        let wanted = pin.clone().map_or_else(|| target.clone(), Target::DisplayName);
        let others: Vec<_> = displays.iter().map(|d| format!("{} ({:?})", d.number, d.name)).collect();
        let or_else = if others.is_empty() {
            String::new()
        } else {
            format!(", or set `display` to {}", others.join(" or "))
        };
        return Err(State::Gone.because(format!("{wanted} is not connected; plug it in{or_else}")));
    };
    pin.get_or_insert_with(|| display.name.clone());
    Ok(display)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::rect;

    struct Placed(Names, u32, i32);

    impl Candidate for Placed {
        fn names(&self) -> &Names {
            &self.0
        }

        fn place(&self) -> (u32, Rect) {
            (self.1, rect([self.2, 0, 1, 1]))
        }
    }

    #[test]
    fn one_of_two_namesakes_is_chosen_by_its_place_and_never_replaced_by_the_other() {
        let choose = |places: &[(u32, i32)], last| {
            let named = |&(id, x)| Placed(Names { title: "Doom".into(), apps: Vec::new() }, id, x);
            let windows: Vec<_> = places.iter().map(named).collect();
            window(windows.iter(), "doom [1 of 2]", &Exclusions::default(), last)
                .map(|it| it.1)
                .map_err(|why| why.state)
        };
        assert_eq!(choose(&[(7, 500), (8, 0)], None), Ok(8));
        assert_eq!(choose(&[(7, 500), (8, 900)], Some(8)), Ok(8));
        assert_eq!(choose(&[(8, 900)], Some(8)), Ok(8));
        assert_eq!(choose(&[(7, 500)], Some(8)), Err(State::Gone));
        assert_eq!(choose(&[(7, 500), (8, 0), (9, 1)], None), Err(State::Ambiguous));
    }

    fn choose(text: &str, excluded: &[&str]) -> Result<String, State> {
        let windows =
            [("Doom", "crispy"), ("Doom wiki", "Firefox"), ("Straße", "Maps"), ("firefox bugs", "Mail")]
                .map(|(title, app)| Placed(Names { title: title.into(), apps: vec![app.into()] }, 0, 0));
        let chosen = window(windows.iter(), text, &Exclusions::new(excluded, true).unwrap(), None);
        chosen.map(|window| window.0.title.clone()).map_err(|why| why.state)
    }

    #[test]
    fn a_part_matches_in_any_case_and_a_whole_name_wins() {
        assert_eq!(choose("WIKI", &[]).unwrap(), "Doom wiki");
        assert_eq!(choose("STRASSE", &[]).unwrap(), "Straße");
        assert_eq!(choose("doom", &[]).unwrap(), "Doom");
        assert_eq!(choose("doom\u{a0}wiki", &[]).unwrap(), "Doom wiki");
        assert_eq!(choose("firefox", &[]).unwrap(), "Doom wiki");
        assert_eq!(choose("doo", &[]), Err(State::Ambiguous));
        assert_eq!(choose("quake", &[]), Err(State::Gone));
    }

    #[test]
    fn an_excluded_window_is_no_target_and_none_takes_its_place() {
        assert_eq!(choose("doom", &["CRISP"]), Err(State::Excluded));
        assert_eq!(choose("doo", &["crisp"]).unwrap(), "Doom wiki");
    }

    #[test]
    fn an_unplugged_display_is_not_replaced_by_the_next() {
        let plugged = |names: &[&str]| -> Vec<Display> {
            let bounds = Rect { x: 0, y: 0, width: 1, height: 1 };
            let display = |(number, name): (u32, &&str)| Display {
                number,
                name: name.to_string(),
                bounds,
                main: number == 1,
            };
            (1..).zip(names).map(display).collect()
        };
        let (all, fewer) = (plugged(&["eDP", "DP-1", "DP-2"]), plugged(&["eDP", "DP-2"]));
        assert_eq!(display(&all, &Target::MainDisplay, &mut None).unwrap().name, "eDP");
        assert_eq!(display(&all, &Target::DisplayName("dp-2".into()), &mut None).unwrap().number, 3);

        let (second, mut pin) = (Target::DisplayNumber(2), None);
        assert_eq!(display(&all, &second, &mut pin).unwrap().name, "DP-1");
        assert_eq!(display(&fewer, &second, &mut pin).unwrap_err().state, State::Gone);
        assert_eq!(display(&all, &second, &mut pin).unwrap().name, "DP-1");
    }
}
