//! Which display or window a target means.

use super::{Display, Exclusions, State, Target, Unavailable, fold::fold, names::Names};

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

/// The one window that fits `text` best.
pub fn window<'a, W: AsRef<Names>>(
    windows: impl IntoIterator<Item = &'a W>,
    text: &str,
    exclusions: &Exclusions,
) -> Result<&'a W, Unavailable> {
    let folded = fold(text);
    let fits: Vec<_> = windows.into_iter().filter_map(|w| Some((fit(w.as_ref(), &folded)?, w))).collect();
    let Some(best) = fits.iter().map(|(fit, _)| *fit).max() else {
        return Err(State::Gone.because(format!(
            "no window has {text:?} in its title or app name; open it, or see `glanced sources`"
        )));
    };
    // Excluding comes after ranking, or the watch would slip to a window that fits less well.
    let allowed = fits.into_iter().filter(|(fit, w)| *fit == best && !exclusions.cover(w.as_ref()));
    match allowed.map(|(_, window)| window).collect::<Vec<_>>()[..] {
        [] => Err(State::Excluded.because(format!(
            "the window {text:?} is excluded; to watch it, take it off `exclude`, or set \
             `default_exclude = false` if it is a password manager or a private window"
        ))),
        [only] => Ok(only),
        ref rivals => {
            let mut titles: Vec<_> = rivals.iter().map(|w| format!("{:?}", w.as_ref().title)).collect();
            titles.sort();
            titles.truncate(RIVALS_NAMED);
            Err(State::Ambiguous.because(format!(
                "{} windows match {text:?}, such as {}; set `window` to more of one title",
                rivals.len(),
                titles.join(", ")
            )))
        }
    }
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
        (None, Target::Window(_)) => false,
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
    use crate::picture::Rect;

    impl AsRef<Names> for Names {
        fn as_ref(&self) -> &Names {
            self
        }
    }

    fn choose(text: &str, excluded: &[&str]) -> Result<String, State> {
        let windows =
            [("Doom", "crispy"), ("Doom wiki", "Firefox"), ("Straße", "Maps"), ("firefox bugs", "Mail")]
                .map(|(title, app)| Names { title: title.into(), apps: vec![app.into()] });
        let chosen = window(&windows, text, &Exclusions::new(excluded, true).unwrap());
        chosen.map(|names| names.title.clone()).map_err(|why| why.state)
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
