//! How well a label on the screen names what an English question asks for.

use std::sync::LazyLock;

use regex::Regex;

/// Words of a question that name nothing.
const FILLERS: &str = "a am amount an and any are at be been by can count current currently did display \
    displayed do does far for from game get going got had has have here how i in is it its left many me much my \
    now number of on our read reading remain remaining right s say says screen show showing shown shows so tell \
    that the there this to value was we were what which window with you your";
/// Words that make a label name another value than it does without them.
const QUALIFIERS: &str = "high low max min average total target goal next last previous used free limit enemy \
    opponent bonus peak par needed";
/// Each group is words for one thing, and its first word stands for them all.
const SYNONYMS: [&str; 18] = [
    "high hi highest best top record",
    "max maximum",
    "min minimum",
    "average avg mean",
    "score points pts",
    "health hp hitpoints",
    "mana mp",
    "experience xp exp",
    "ammo ammunition bullets",
    "armor armour",
    "level lv lvl",
    "money cash funds",
    "speed fast velocity kmh kph mph",
    "temperature hot warm",
    "length long",
    "memory ram",
    "time timer clock",
    "percent percentage %",
];
/// A label with more words than this beyond the question's is prose.
const MOST_OTHER_WORDS: usize = 2;
/// A question's terms are bits of a `u32`.
const MOST_TERMS: usize = 32;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\p{L}+(?:[01]\p{L}+)*|\d+|%").expect("a valid pattern"));

/// The words of a question that say what is wanted.
pub(super) struct Terms {
    words: Vec<String>,
    /// The bits of the words that a label may lack.
    optional: u32,
}

/// How a label compares with a question.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fit {
    /// A bit for each term that the label has.
    pub shared: u32,
    /// How many words the label has beyond those.
    pub others: usize,
    /// Whether the label names the value, and leaves nothing open.
    pub is_full: bool,
    /// Whether the label plainly names something else.
    pub is_foreign: bool,
}

impl Terms {
    pub fn of(question: &str) -> Self {
        let all = vocabulary(question);
        // In "How many coins have I collected?" the verb is not expected on the screen.
        let is_personal = all.iter().any(|word| ["i", "my", "we"].contains(&word.as_str()));
        let telling: Vec<_> = all.iter().filter(|word| !is_among(word, FILLERS)).take(MOST_TERMS).collect();
        let is_optional = |word: &str| {
            stem(word) == "percent"
                || is_personal && (word.ends_with("ed") || word.ends_with("ing")) && word != "speed"
        };
        Self {
            optional: bits(&telling, |word| is_optional(word)),
            words: telling.into_iter().map(|it| stem(it)).collect(),
        }
    }

    /// Whether the question names nothing, as "What number is shown?" does.
    pub fn are_none(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether the question has this number in it, which is then part of a name.
    pub fn has_number(&self, text: &str) -> bool {
        self.words
            .iter()
            .any(|word| is_number(word) && word == text.trim_matches(|c: char| !c.is_ascii_digit()))
    }

    pub fn fit(&self, label: &str) -> Fit {
        let words: Vec<_> =
            vocabulary(label).iter().filter(|word| !is_among(word, FILLERS)).map(|it| stem(it)).collect();
        let shared = bits(&self.words, |term| words.iter().any(|word| is_same(word, term)));
        let others = words.iter().filter(|word| !self.words.iter().any(|term| is_same(word, term)));
        let others: Vec<_> = others.filter(|word| word.chars().count() > 1 && *word != "percent").collect();
        let lacking = bits(&self.words, |_| true) & !shared;
        let lacks_number = lacking & bits(&self.words, |term| is_number(term)) != 0;
        let is_qualified = others.iter().any(|word| QUALIFIERS.split(' ').any(|it| stem(it) == **word));
        let is_foreign =
            lacks_number || others.len() > MOST_OTHER_WORDS || lacking != 0 && !others.is_empty();
        let is_full = shared != 0 && lacking & !self.optional == 0 && !is_qualified && !is_foreign;
        Fit { shared, others: others.len(), is_full, is_foreign }
    }
}

/// Whether two readings are of one label. Its digits must be the same, and a long one may have a wrong letter.
pub(super) fn is_same_label(a: &str, b: &str) -> bool {
    let (a, b) = (split(a), split(b));
    let is_lone = |word: &&String| word.chars().count() == 1;
    // A lone letter is often an icon, but not where both labels end in one, as "Zone A" and "Zone B" do.
    if a.last().filter(is_lone).zip(b.last().filter(is_lone)).is_some_and(|(a, b)| a != b) {
        return false;
    }
    let parts = |words: Vec<String>| -> (String, String) {
        words.into_iter().filter(|word| is_number(word) || !is_lone(&word)).partition(|word| is_number(word))
    };
    let ((a_digits, a), (b_digits, b)) = (parts(a), parts(b));
    let is_misread = a.len() >= 5 && a.len() == b.len() && strsim::levenshtein(&a, &b) == 1;
    // A wrong first letter is all that tells "CPU load" from "GPU load".
    a_digits == b_digits && (a == b || is_misread && a.chars().next() == b.chars().next())
}

fn bits<T>(items: &[T], test: impl Fn(&T) -> bool) -> u32 {
    items.iter().enumerate().map(|(at, item)| u32::from(test(item)) << at).sum()
}

/// The words of a text in lower case. A 0 or a 1 inside a word is taken for the letter that it resembles.
fn split(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let mend =
        |word: &str| if is_number(word) { word.to_owned() } else { word.replace('0', "o").replace('1', "i") };
    WORD.find_iter(&text).map(|word| mend(word.as_str())).collect()
}

/// The words of a text, with compounds spelt as `SYNONYMS` has them.
fn vocabulary(text: &str) -> Vec<String> {
    split(
        &text
            .to_lowercase()
            .replace("km/h", "kmh")
            .replace("hiscore", "hi score")
            .replace("highscore", "high score"),
    )
}

fn stem(word: &str) -> String {
    if let Some(group) = SYNONYMS.iter().find(|group| is_among(word, group)) {
        return group.split(' ').next().unwrap_or(word).to_owned();
    }
    let mut stems = ["ing", "ed", "s"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    stems.rfind(|stem| stem.len() >= 3).unwrap_or(word).to_owned()
}

/// Whether a label's word is a term, an abbreviation of it, or a long one with a wrong letter.
fn is_same(word: &str, term: &str) -> bool {
    let is_shortened = word.len() >= 3 && term.starts_with(word)
        || term.len() >= 4 && word.len() <= term.len() + 1 && word.starts_with(term);
    word == term || !is_number(term) && (is_shortened || is_same_label(word, term) && term.len() >= 5)
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_names_a_value_only_if_it_leaves_nothing_open() {
        for (question, label, is_full) in [
            ("What is my health?", "HP", true),
            ("What is the score?", "SC0RE:", true),
            ("What is the score?", "HI-SCORE", false),
            ("What is the high score?", "HISCORE", true),
            ("What is the high score?", "Score", false),
            ("How many coins have I collected?", "Coins", true),
            ("How many tests failed?", "Tests", false),
            ("How many tests failed?", "Tests passed", false),
            ("What is the CPU temperature?", "CPU temp", true),
            ("What is the CPU temperature?", "GPU temperature", false),
            ("What is the load of core 2?", "Core 2 load", true),
            ("What is the load of core 2?", "Core 1 load", false),
            ("What is the score?", "press any key to save your score", false),
        ] {
            assert_eq!(Terms::of(question).fit(label).is_full, is_full, "{question} {label}");
        }
    }

    #[test]
    fn labels_that_differ_in_a_digit_or_a_word_are_not_one() {
        assert!(is_same_label("Requests:", "requesls") && is_same_label("km/h", "km"));
        for (a, b) in [
            ("CPU load", "GPU load"),
            ("Core 1", "Core 2"),
            ("Score", "Hi score"),
            ("HP", "MP"),
            ("Zone A", "Zone B"),
        ] {
            assert!(!is_same_label(a, b), "{a} {b}");
        }
    }
}
