//! Fills the files in `launchd/` and `systemd/`.

/// A line with `@KEY@` in it is written once for each value of that key. Values come escaped, and are
/// not searched for keys.
pub fn fill(template: &str, values: &[(&str, Vec<String>)]) -> String {
    let of = |key: &str| {
        &values.iter().find(|(known, _)| *known == key).expect("the template's keys have values").1
    };
    let mut filled = String::new();
    for line in template.split_inclusive('\n') {
        let parts: Vec<_> = line.split('@').collect();
        for row in 0..parts.get(1).map_or(1, |key| of(key).len()) {
            let parts = parts.iter().enumerate();
            filled.extend(parts.map(|(index, &part)| if index % 2 == 0 { part } else { &of(part)[row] }));
        }
    }
    filled
}
