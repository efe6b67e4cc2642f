//! Which display or window a target means, and which windows are excluded.

use super::{Display, State, Target, Unavailable};

/// How many rival windows a message names.
const RIVALS_NAMED: usize = 5;

/// What a user may call a window.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub title: String,
    /// The name that is shown comes first; the others are such as an X11 instance or a bundle id.
    pub apps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Part,
    WholeApp,
    WholeTitle,
}

impl Names {
    pub fn app(&self) -> &str {
        self.apps.first().map_or("", String::as_str)
    }

    fn fit(&self, folded: &str) -> Option<Fit> {
        let fit = |name: &str, whole| {
            let name = fold(name);
            if name == folded { Some(whole) } else { name.contains(folded).then_some(Fit::Part) }
        };
        let best_app = self.apps.iter().filter_map(|app| fit(app, Fit::WholeApp)).max();
        fit(&self.title, Fit::WholeTitle).max(best_app)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exclusions(Vec<String>);

impl Exclusions {
    /// Blank entries are dropped: each would be a part of every name.
    pub fn new(windows: &[String]) -> Self {
        Self(windows.iter().map(|text| fold(text)).filter(|text| !text.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cover(&self, names: &Names) -> bool {
        self.0.iter().any(|text| names.fit(text).is_some())
    }
}

/// The one window that fits `text` best.
pub fn window<'a, W: AsRef<Names>>(
    windows: impl IntoIterator<Item = &'a W>,
    text: &str,
    exclusions: &Exclusions,
) -> Result<&'a W, Unavailable> {
    let folded = fold(text);
    let fits: Vec<_> = windows.into_iter().filter_map(|w| Some((w.as_ref().fit(&folded)?, w))).collect();
    let Some(best) = fits.iter().map(|(fit, _)| *fit).max() else {
        return Err(State::Gone.because(format!(
            "no window has {text:?} in its title or app name; open it, or see `glanced sources`"
        )));
    };
    // Excluding comes after ranking, or the watch would slip to a window that fits less well.
    let allowed = fits.into_iter().filter(|(fit, w)| *fit == best && !exclusions.cover(w.as_ref()));
    match allowed.map(|(_, window)| window).collect::<Vec<_>>()[..] {
        [] => Err(State::Excluded
            .because(format!("the window {text:?} is excluded; take it off `exclude` to watch it"))),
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

/// Goes through upper case, so that "ß" equals "SS" and a final sigma equals any other.
fn fold(text: &str) -> String {
    text.trim().chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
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
        let excluded: Vec<_> = excluded.iter().map(|text| text.to_string()).collect();
        let chosen = window(&windows, text, &Exclusions::new(&excluded));
        chosen.map(|names| names.title.clone()).map_err(|why| why.state)
    }

    #[test]
    fn a_part_matches_in_any_case_and_a_whole_name_wins() {
        assert_eq!(choose("WIKI", &[]).unwrap(), "Doom wiki");
        assert_eq!(choose("STRASSE", &[]).unwrap(), "Straße");
        assert_eq!(choose("doom", &[]).unwrap(), "Doom");
        assert_eq!(choose("firefox", &[]).unwrap(), "Doom wiki");
        assert_eq!(choose("doo", &[]), Err(State::Ambiguous));
        assert_eq!(choose("quake", &[]), Err(State::Gone));
    }

    #[test]
    fn an_excluded_window_is_no_target_and_none_takes_its_place() {
        assert_eq!(choose("doom", &["CRISP"]), Err(State::Excluded));
        assert_eq!(choose("doo", &["crisp"]).unwrap(), "Doom wiki");
        assert_eq!(choose("doom", &["", " "]).unwrap(), "Doom");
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
