//! The form in which the names of windows and displays are compared.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

/// Makes texts equal that look alike: it evens out letter case, Unicode form, spaces, dashes, quotes,
/// invisible characters, and letters of other scripts that pass for Latin ones.
pub fn fold(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.nfkd().default_case_fold().nfkd() {
        match letter {
            // Unicode also counts "1" as a look-alike of "l", and "m" of "rn", which would match far too much.
            _ if letter.is_ascii() || letter.is_whitespace() => plain.push(letter),
            '\u{2010}'..='\u{2015}' => plain.push('-'),
            // The Turkish "İ" folds to an "i" with a second dot.
            '\u{307}' if plain.ends_with('i') => {}
            _ => match as_ascii(letter.to_string()).or_else(|| as_ascii(letter.to_uppercase().collect())) {
                Some(ascii) => plain.push_str(&ascii),
                None => plain.push(letter),
            },
        }
    }
    // A curly double quote has become two apostrophes.
    plain.split_whitespace().collect::<Vec<_>>().join(" ").replace("''", "\"").nfc().collect()
}

/// The ASCII that a letter can be taken for, in lower case. It is empty for an invisible character.
fn as_ascii(letter: String) -> Option<String> {
    Some(skeleton(&letter).collect::<String>().to_ascii_lowercase()).filter(|text| text.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_look_alike_are_equal() {
        for (one, other) in [
            ("Private Browsing", " private\u{a0}\tbrowsing "),
            ("privée", "PRIVE\u{301}E"),
            ("ПАРОЛИ", "пароли"),
            ("İŞ BANKASI", "iş bankası"),
            ("Straße", "STRASSE"),
            ("ΟΔΟΣ", "οδος"),
            ("Ｖａｕｌｔ ﬁle", "vault file"),
            ("\u{200e}Va\u{ad}u\u{200b}lt\u{2069}", "vault"),
            ("Microsoft\u{200b} Edge", "microsoft edge"),
            ("Bob’s “bank” — 1", "bob's \"bank\" - 1"),
            ("\u{41a}\u{435}\u{435}\u{420}ass", "KeePass"),
        ] {
            assert_eq!(fold(one), fold(other));
        }
    }

    #[test]
    fn texts_that_look_different_stay_so() {
        for (title, entry) in
            [("Hello", "10"), ("modem", "modern"), ("café", "cafe"), ("각", "가"), ("バ", "ハ")]
        {
            assert!(!fold(title).contains(&fold(entry)), "{title} holds {entry}");
        }
    }
}
