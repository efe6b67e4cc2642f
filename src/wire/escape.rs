//! Keeps text from the screen or a model from acting on a terminal.

use std::fmt::Write;

use serde_json::Value;

/// Spells out control characters, line breaks included.
pub fn one_line(text: &str) -> String {
    escape(text, is_control, |letter, escaped| escaped.extend(letter.escape_default()))
}

/// Spells out control characters, apart from line breaks and tabs.
pub fn paragraphs(text: &str) -> String {
    let unsafe_here = |letter| is_control(letter) && !matches!(letter, '\n' | '\t');
    escape(text, unsafe_here, |letter, escaped| escaped.extend(letter.escape_default()))
}

/// JSON itself only requires escapes below U+0020.
pub fn json_text(object: &Value) -> String {
    escape(&object.to_string(), is_control, |letter, escaped| {
        let _ = write!(escaped, "\\u{:04x}", u32::from(letter));
    })
}

/// Counts the marks that reverse the direction of all the text that follows.
fn is_control(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_it: impl Fn(char) -> bool, spell: impl Fn(char, &mut String)) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if needs_it(letter) { spell(letter, &mut escaped) } else { escaped.push(letter) }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é\n\t";

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(one_line(HOSTILE), r"a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é\n\t");
        assert_eq!(paragraphs(HOSTILE), format!("{}\n\t", r"a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é"));
    }

    #[test]
    fn json_holds_no_control_character_and_reads_back_the_same() {
        let object = json!({ "text": HOSTILE });
        let text = json_text(&object);
        assert!(!text.contains(is_control), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), object);
    }
}
