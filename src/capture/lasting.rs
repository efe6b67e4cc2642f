//! A value for `window` that means one window now, and is likely to go on meaning it when its title changes.

use super::{
    Exclusions, Listing,
    choose::{self, Candidate},
    names::Names,
};
use crate::picture::Rect;

const SEPARATORS: [&str; 9] = [" - ", " – ", " — ", "|", ": ", "(", ")", "[", "]"];
/// A shorter part of a title would match too much.
const LEAST_LETTERS: usize = 3;

struct Listed(Names, u32, Rect);

impl Candidate for Listed {
    fn names(&self) -> &Names {
        &self.0
    }

    fn place(&self) -> (u32, Rect) {
        (self.1, self.2)
    }
}

impl Listing {
    /// One for each window. It is `None` for a window that no text can name.
    pub fn lasting_matches(&self) -> Vec<Option<String>> {
        let windows = self.windows.iter();
        let windows: Vec<_> = windows
            .map(|it| Listed(Names { title: it.title.clone(), apps: vec![it.app.clone()] }, it.id, it.bounds))
            .collect();
        let name = |window: &Listed| {
            let texts = [stem(&window.0.title), window.0.app(), window.0.title.trim()];
            texts.into_iter().filter(|text| !text.is_empty()).find_map(|text| {
                let rivals = choose::best_fits(windows.iter(), text, &Exclusions::none()).ok()?;
                let place = 1 + rivals.iter().position(|rival| rival.1 == window.1)?;
                Some(if rivals.len() == 1 {
                    text.to_owned()
                } else {
                    format!("{text} [{place} of {}]", rivals.len())
                })
            })
        };
        windows.iter().map(name).collect()
    }
}

/// The part of a title that has no digit, since a frame rate, a score or a version changes.
fn stem(title: &str) -> &str {
    let has_digit = |text: &str| text.contains(char::is_numeric);
    if !has_digit(title) {
        return title.trim();
    }
    let split =
        |parts: Vec<_>, separator| parts.into_iter().flat_map(|part: &str| part.split(separator)).collect();
    let parts: Vec<&str> = SEPARATORS.into_iter().fold(vec![title], split);
    let whole_parts = parts.iter().copied().filter(|part| !has_digit(part));
    let pieces = parts.iter().flat_map(|part| part.split(char::is_numeric));
    let mut candidates =
        whole_parts.chain(pieces).map(|part| part.trim_matches(|c: char| !c.is_alphabetic()));
    candidates.find(|part| part.chars().count() >= LEAST_LETTERS).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::{Window, testing::rect};

    #[test]
    fn a_match_leaves_out_what_changes_and_numbers_namesakes() {
        let cases = [
            ("Doom - 60 FPS", "Doom [2 of 2]"),
            ("(3) Inbox | Mail", "Inbox"),
            ("Quake 2 - 144 fps", "Quake"),
            ("12:30", "App3"),
            ("notes.txt - Editor", "notes.txt - Editor"),
            ("Doom - 59 FPS", "Doom [1 of 2]"),
        ];
        let window = |(id, (title, _)): (u32, &(&str, _))| {
            let bounds = rect([-(id as i32), 0, 1, 1]);
            Window { id, title: title.to_string(), app: format!("App{id}"), bounds, visible: true }
        };
        let listing = Listing { windows: (0..).zip(&cases).map(window).collect(), ..Listing::default() };
        assert_eq!(listing.lasting_matches(), cases.map(|(_, lasting)| Some(lasting.to_owned())));
    }
}
