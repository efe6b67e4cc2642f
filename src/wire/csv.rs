//! Readings as CSV in which a spreadsheet finds no formula.

use serde_json::Value;

use super::escape;

/// The keys of a reading's JSON.
pub const COLUMNS: [&str; 15] = [
    "id",
    "watch",
    "frame",
    "captured_at",
    "text",
    "value",
    "served_by",
    "latency_ms",
    "confidence",
    "stale",
    "truncated",
    "overtaken",
    "rect",
    "title",
    "app",
];

pub fn header(columns: &[&str]) -> String {
    columns.join(",") + "\n"
}

/// The line for one reading, from its JSON.
pub fn row(columns: &[&str], reading: &Value) -> String {
    let cells = columns.iter().map(|&column| match &reading[column] {
        Value::Null => String::new(),
        Value::Number(number) => number.to_string(),
        other => defuse(&crate::value::plain(other)),
    });
    let mut line = Vec::new();
    csv::Writer::from_writer(&mut line).write_record(cells).expect("a Vec takes any bytes");
    String::from_utf8_lossy(&line).into_owned()
}

/// Puts an apostrophe before whatever a spreadsheet could take for a formula. That can start in
/// mid-text, for one that splits cells at semicolons or tabs.
fn defuse(text: &str) -> String {
    let (mut safe, mut may_start_cell) = (String::new(), true);
    for letter in escape::paragraphs(text).chars() {
        if may_start_cell && "=+-@＝＋－＠".contains(letter) {
            safe.push('\'');
        }
        let leads = letter.is_whitespace() || letter == '"';
        may_start_cell = matches!(letter, ';' | '\t' | '\n') || may_start_cell && leads;
        safe.push(letter);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_starts_a_formula() {
        for (text, safe) in
            [("=1+1", "'=1+1"), (" @a", " '@a"), ("a;-1", "a;'-1"), ("a\n+1", "a\n'+1"), ("a - b", "a - b")]
        {
            assert_eq!(defuse(text), safe);
        }
    }
}
