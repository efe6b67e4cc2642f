//! A mutation fuzzer for the parsers. Each target is a test whose name starts with `fuzz_`.

mod mutate;

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

pub use self::mutate::rounds;
use crate::{
    config::Config,
    value::{Kind, Numeric, Pattern, Schema},
};

/// Feeds mutated samples to `parse`, which returns whether it accepted one. Any panic fails the test.
pub fn run(quick: u64, samples: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8]) -> bool) {
    assert!(samples.iter().all(|sample| parse(sample.as_ref())), "a sound sample was refused");
    let (mut taken, mut refused) = (0, 0);
    for (seed, mut random) in rounds(quick) {
        let input = mutate::mutate(samples[seed as usize % samples.len()].as_ref(), &mut random);
        match catch_unwind(AssertUnwindSafe(|| parse(&input))) {
            Ok(true) => taken += 1,
            Ok(false) => refused += 1,
            Err(_) => {
                panic!("FUZZ_SEED={seed} repeats this: {}", input[..input.len().min(2000)].escape_ascii())
            }
        }
    }
    println!("{taken} taken, {refused} refused");
    assert!(refused > 0, "no damage was noticed");
}

#[test]
fn fuzz_config() {
    let read = |page| fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let manual = ["config", "history", "triggers"].map(read).concat();
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    run(1000, &examples, |file| {
        let parsed = Config::parse(&String::from_utf8_lossy(file), Path::new("/glanced/config.toml"));
        parsed.map_err(|error| assert!(error.to_string().contains("config.toml"), "{error}")).is_ok()
    });
}

const SCHEMA: &str = r#"{"properties": {"hp": {"type": "integer", "minimum": 0, "maximum": 100},
    "tags": {"type": "array", "items": {"enum": ["a", 1]}, "maxItems": 3}, "at": {"properties": {"x": true}}}}"#;

#[test]
fn fuzz_answers() {
    let kinds = [
        Kind::Text,
        Kind::Boolean,
        Kind::Number(Numeric::default()),
        Kind::Choice(vec!["İ".into(), "on".into()]),
        Kind::Pattern(Pattern::new(r"\d+:\d\d").unwrap()),
        Kind::Json(Schema::new(SCHEMA).unwrap()),
    ];
    let answers = ["1,234,567", "It reads \"−1 024\".", "87% on", "$12", r#"{"hp": 7, "at": {"x": 1}}"#];
    run(1000, &answers, |answer| {
        let answer = String::from_utf8_lossy(answer);
        for kind in &kinds {
            assert!(answer.contains(kind.bare(&answer)));
            kind.parse(&answer);
        }
        Kind::Integer(Numeric::default()).parse(&answer).is_i64() || answer.starts_with('{')
    });
}

#[test]
fn fuzz_schemas_and_patterns() {
    run(50, &[SCHEMA, r"^\d{1,2}:[0-5]\d( [AP]M)?$"], |source| {
        let source = String::from_utf8_lossy(source);
        Schema::new(&source).is_ok() || Pattern::new(&source).is_ok()
    });
}
