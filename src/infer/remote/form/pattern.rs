//! Each server has its own dialect of regular expression, and fails on what it does not know.

/// The pattern for a JSON schema, if it can be put in what all dialects share. Nothing in that can
/// match a quote, which would run on past the end of the JSON string.
pub fn portable(source: &str) -> Option<String> {
    let source = source.strip_prefix('^').unwrap_or(source);
    let source = source.strip_suffix('$').unwrap_or(source).replace("(?:", "(");
    if ["(?", "[^", "[]", "*?", "+?", "??", "}?", "--"].iter().any(|special| source.contains(special)) {
        return None;
    }
    let (mut pattern, mut in_class) = (String::new(), false);
    let mut letters = source.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match (letters.next()?, in_class) {
                ('d', false) => pattern += "[0-9]",
                ('d', true) => pattern += "0-9",
                (mark @ ('.' | '+' | '*' | '?' | '(' | ')' | '|' | '$'), false) => {
                    pattern.extend(['[', mark, ']'])
                }
                (mark @ ('.' | '+'), true) => pattern.push(mark),
                _ => return None,
            },
            '[' | ']' if in_class == (letter == ']') => {
                in_class = !in_class;
                pattern.push(letter);
            }
            // A range that starts at a mark may span the quote.
            '-' if in_class && pattern.ends_with(' ') && !letters.as_str().starts_with(']') => return None,
            '.' if in_class => pattern.push(letter),
            _ if letter.is_ascii_alphanumeric() || " :_-/,%#=+*?|(){}".contains(letter) => {
                pattern.push(letter)
            }
            _ => return None,
        }
    }
    Some(format!("^({pattern})$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_every_dialect_reads_alike_is_sent() {
        assert_eq!(portable(r"^\d{1,2}:\d\d$").unwrap(), "^([0-9]{1,2}:[0-9][0-9])$");
        assert_eq!(portable(r"v[\d.]+|(?:a|b)\.").unwrap(), "^(v[0-9.]+|(a|b)[.])$");
        for special in [".*", r"\w+", "(?i)on", "[^a]", "[[:alpha:]]", "[ -z]", "a+?", "é", r"5\$", "\""] {
            assert_eq!(portable(special), None, "{special}");
        }
    }
}
