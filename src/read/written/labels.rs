//! The values in a line, each with the words of that line which name it.

use super::{
    candidates,
    fields::{self, Field},
    terms::{self, Terms},
};
use crate::{ocr::Line, value::Kind};

/// These marks end one value's words, and begin the next one's.
const SEPARATORS: [char; 5] = [',', ';', '|', '·', '•'];

/// A field whose label holds the words on both sides of it.
#[derive(Clone, Debug)]
pub(super) struct Labelled {
    pub field: Field,
    /// Whether some of those words stand before it.
    pub has_prefix: bool,
    /// Whether those before it name something else, as in `AMMO 9 HEALTH`. A heading that ends in a colon does not.
    pub has_other_name: bool,
}

/// The value that a search has found, by which it is known in the crops that follow.
#[derive(Clone, Debug)]
pub struct Pin {
    pub(super) field: Field,
    /// Whether the left and the right edge of the crop could cut the value, as an edge of the source cannot.
    pub(super) open_edges: [bool; 2],
}

impl Pin {
    /// The one field that has the pinned label. Without a label, it must have the same place among as many.
    pub(super) fn select(&self, lines: &[Line], kind: &Kind, terms: &Terms) -> Option<Field> {
        let all = lines.iter().enumerate().flat_map(|(line, text)| {
            values(text, kind, terms).into_iter().map(move |it| Field { line, ..it.field })
        });
        let has_words = self.field.label.contains(char::is_alphabetic);
        let mut same = all.filter(|field| {
            terms::is_same_label(&field.label, &self.field.label)
                && (has_words || field.place == self.field.place)
        });
        same.next().filter(|_| same.next().is_none())
    }
}

pub(super) fn values(line: &Line, kind: &Kind, terms: &Terms) -> Vec<Labelled> {
    let lines = std::slice::from_ref(line);
    let text = |range| fields::text(line, range);
    let mut found = match kind {
        Kind::Pattern(_) | Kind::Choice(_) => {
            fields::matches(lines, kind, |it| candidates::parse(it, kind).value)
        }
        _ => fields::numbers(lines, kind, false),
    };
    // The number in "Core 2: 45" is part of a name.
    found.retain(|Field { characters, .. }| {
        text(characters.end..characters.end + 1) != ":" && !terms.has_number(&text(characters.clone()))
    });
    if *kind == Kind::Text {
        let entries = fields::entries(lines);
        let is_named = |it: &Field| has_word(&text(0..it.characters.start));
        if entries.iter().any(is_named) && found.len() < 2 || !found.first().is_some_and(is_named) {
            found = entries;
        }
    }

    let starts = found.iter().map(|field| field.characters.start).chain([line.characters.len()]);
    let ends = [0].into_iter().chain(found.iter().map(|field| field.characters.end));
    let gaps: Vec<_> = ends.zip(starts).map(|(from, to)| text(from..to)).collect();
    let (leads, trails) =
        (has_word(&gaps[0]), gaps[found.len()].chars().filter(|c| c.is_alphabetic()).count());
    let split = |at: usize| match gaps[at].as_str() {
        gap if at == 0 => ("", gap),
        gap if at == found.len() => (gap, ""),
        gap if let Some(parts) = gap.split_once(SEPARATORS) => parts,
        gap if gap.trim_end().ends_with([':', '=']) => ("", gap),
        gap if !leads && trails > 0 => (gap, ""),
        // With words at both ends of the line, those between two values could belong to either.
        _ if trails > 3 => ("", ""),
        gap => ("", gap),
    };
    let label = |(at, field): (usize, &Field)| {
        let (before, after) = (split(at).1, split(at + 1).0);
        let unit = unit(&text(field.characters.clone()), kind);
        let label = format!("{before} {unit}{after}").trim().to_lowercase();
        let lead = terms.fit(before);
        Labelled {
            has_other_name: lead.shared == 0 && lead.others > 0 && !before.trim_end().ends_with(':'),
            field: Field { label, place: (at, found.len()), ..field.clone() },
            has_prefix: has_word(before),
        }
    };
    found.iter().enumerate().map(label).collect()
}

/// The start of a unit that touches a number, as in `60FPS`. An ordinal's ending changes with the value, and is none.
fn unit(value: &str, kind: &Kind) -> String {
    let letters = &value[value.trim_end_matches(char::is_alphabetic).len()..];
    let is_ordinal = ["st", "nd", "rd", "th"].contains(&letters.to_lowercase().as_str());
    match kind {
        _ if value.ends_with('%') => "% ".to_owned(),
        Kind::Integer(_) | Kind::Number(_) if has_word(letters) && !is_ordinal => letters.to_owned(),
        _ => String::new(),
    }
}

/// A lone letter is more often an icon or a sign than a word.
pub(super) fn has_word(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic()).any(|word| word.chars().count() > 1 || !word.is_ascii())
}
