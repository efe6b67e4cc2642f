use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::*;

const ANY: Numeric = Numeric { min: None, max: None, decimal: None };

#[test]
fn numbers_are_read_as_screens_show_them() {
    let cases = [
        ("87", json!(87), json!(87.0)),
        ("0005450", json!(5450), json!(5450.0)),
        ("000", json!(0), json!(0.0)),
        ("94%", json!(94), json!(94.0)),
        ("+12 km/h", json!(12), json!(12.0)),
        ("−7", json!(-7), json!(-7.0)),
        ("-$1,250", json!(-1250), json!(-1250.0)),
        ("1 234 567", json!(1_234_567), json!(1_234_567.0)),
        ("1'234", json!(1234), json!(1234.0)),
        ("12,34,567", json!(1_234_567), json!(1_234_567.0)),
        ("1.234.567", json!(1_234_567), json!(1_234_567.0)),
        ("1.250", json!(1250), json!(1.25)),
        ("0,125", json!(null), json!(0.125)),
        ("1,234.5", json!(null), json!(1234.5)),
        ("1.234,5", json!(null), json!(1234.5)),
        ("12.0", json!(12), json!(12.0)),
        (".5", json!(null), json!(0.5)),
        ("12/30", json!(12), json!(12.0)),
        ("87 5000", json!(87), json!(87.0)),
        ("1:23", json!(null), json!(null)),
        ("1.2.3", json!(null), json!(null)),
        ("99999999999999999999", json!(null), json!(1e20)),
        ("none", json!(null), json!(null)),
        ("12.5K", json!(12_500), json!(12_500.0)),
        ("1.2345k gold", json!(null), json!(1234.5)),
        ("1.250M", json!(1_250_000), json!(1_250_000.0)),
        ("2,5 B", json!(2_500_000_000u64), json!(2.5e9)),
        ("3.5万", json!(35_000), json!(35_000.0)),
        ("1亿2000万", json!(120_000_000), json!(1.2e8)),
        ("512 MB", json!(512), json!(512.0)),
        ("512 B", json!(512), json!(512.0)),
        ("1,250K", json!(1_250_000), json!(1_250_000.0)),
        ("1 234 567km", json!(1_234_567), json!(1_234_567.0)),
        (&format!("1{}", "兆".repeat(6000)), json!(null), json!(null)),
        ("16ms", json!(16), json!(16.0)),
        ("3m", json!(3), json!(3.0)),
        ("40 m²", json!(40), json!(40.0)),
        ("– 12", json!(-12), json!(-12.0)),
        ("HP —4", json!(-4), json!(-4.0)),
        ("WAVE-5", json!(5), json!(5.0)),
        ("Lv.12", json!(12), json!(12.0)),
        ("x3", json!(3), json!(3.0)),
        ("１２", json!(12), json!(12.0)),
        ("87  100", json!(87), json!(87.0)),
        ("A02150", json!(null), json!(null)),
        ("1S0", json!(null), json!(null)),
        ("---", json!(null), json!(null)),
    ];
    for (text, integer, number) in cases {
        assert_eq!(
            (Kind::Integer(ANY).parse(text), Kind::Number(ANY).parse(text)),
            (integer, number),
            "{text}"
        );
    }
}

#[test]
fn any_integer_survives_any_separator() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let integer = random.random::<i64>() >> random.random_range(1..64);
        let digits = integer.unsigned_abs().to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        for separator in ["", ",", ".", " ", "'"] {
            let text = format!("{}{}.", if integer < 0 { "-" } else { "" }, groups.join(separator));
            assert_eq!(Kind::Integer(ANY).parse(&text), integer, "{text}");
        }
    }
}

#[test]
fn a_number_written_in_any_locale_reads_back() {
    use DecimalMark::{Comma, Point};
    let mut random = StdRng::seed_from_u64(2);
    let locales = [
        (",", Point),
        ("", Point),
        ("’", Point),
        (".", Comma),
        ("", Comma),
        (" ", Comma),
        ("\u{202f}", Comma),
    ];
    let signs = [
        ("", 1.0),
        ("+", 1.0),
        ("$", 1.0),
        ("-", -1.0),
        ("− ", -1.0),
        ("–", -1.0),
        ("-€", -1.0),
        ("£-", -1.0),
    ];
    let units = [("", 0), ("%", 0), (" km/h", 0), (" MB", 0), (" €", 0), (" K", 3), (" M", 6), ("万", 4)];
    for _ in 0..3000 {
        let whole = (random.random::<u32>() >> random.random_range(0..32)).to_string();
        let fraction = &format!("{:04}", random.random_range(0..10_000))[..random.random_range(0..5)];
        let (separator, mark) = *locales.choose(&mut random).unwrap();
        let (&(sign, factor), &(unit, power)) =
            signs.choose(&mut random).zip(units.choose(&mut random)).unwrap();
        let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        let point = if fraction.is_empty() { String::new() } else { mark.as_char().to_string() };
        let text = format!("{sign}{}{point}{fraction}{unit}", groups.join(separator));
        let number = factor * format!("{whole}.{fraction}e{power}").parse::<f64>().unwrap();

        assert_eq!(Kind::Number(ANY).or_decimal(Some(mark)).parse(&text), number, "{text}");
        if let Some(shown) = DecimalMark::shown_by(&text) {
            assert_eq!((shown, Kind::Number(ANY).parse(&text)), (mark, json!(number)), "{text}");
        }
    }
}

#[test]
fn a_duration_is_read_in_seconds() {
    let cases = [
        ("1:02:03", 3723.0),
        ("12:30", 750.0),
        ("59.9", 59.9),
        ("1,500ms", 1.5),
        ("1:23,45", 83.45),
        ("1'23\"45", 83.45),
        ("-0:05", -5.0),
        ("Time: 2m05s", 125.0),
        ("1h 30", 5400.0),
        ("1:30h", 5400.0),
        ("2 days, 00:00:01", 172_801.0),
        ("250 ms", 0.25),
        ("0:45 / 3:10", 45.0),
    ];
    for (text, seconds) in cases {
        assert_eq!(Kind::Duration(ANY).parse(text), seconds, "{text}");
    }
    for text in ["1:75", "1:2", "--:--", "12:30 PM", ":30", "12:", "1:02:03:04", "2 days, 3:04", "none"] {
        assert_eq!(Kind::Duration(ANY).parse(text), Value::Null, "{text}");
    }
}

#[test]
fn a_number_out_of_bounds_is_null() {
    let kind = Kind::Integer(Numeric { min: Finite::new(0.0), max: Finite::new(100.0), decimal: None });
    assert_eq!(json!(["-1", "0", "100", "101"].map(|text| kind.parse(text))), json!([null, 0, 100, null]));
}

#[test]
fn a_choice_is_not_found_inside_another() {
    let kind = Kind::Choice(["RAD", "GRAD", "on", "on hold"].map(String::from).into());
    let values = ["Grad", "rad", "On hold", "none", "radio"].map(|text| kind.parse(text));
    assert_eq!(json!(values), json!(["GRAD", "RAD", "on hold", null, null]));
}

#[test]
fn a_choice_that_is_denied_or_one_of_two_is_not_chosen() {
    let kind = Kind::Choice(["passed", "failed", "not started"].map(String::from).into());
    for text in ["not passed", "It hasn't passed.", "passed or failed", "I cannot tell if it failed"] {
        assert!(kind.parse(text).is_null() && kind.is_evaded_by(text), "{text}");
    }
    let values =
        ["It has not passed: it failed.", "Not started", "The build passed."].map(|text| kind.parse(text));
    assert_eq!(json!(values), json!(["failed", "not started", "passed"]));
}

#[test]
fn a_choice_is_found_in_each_spelling_that_its_grammar_allows() {
    let choices = ["Kapalı", "Açık", "Straße", "İptal", "no signal", "signal"].map(String::from);
    let kind = Kind::Choice(choices.to_vec());
    for choice in choices {
        for text in [choice.clone(), choice.to_uppercase(), choice.to_lowercase()] {
            assert_eq!(kind.parse(&text), choice, "{text}");
        }
    }
}

#[test]
fn false_needs_a_no() {
    let said = ["No", "false", "No, it is off.", "**Yes**", "It is recording, so yes.", "none", ""];
    assert_eq!(
        json!(said.map(|text| Kind::Boolean.parse(text))),
        json!([false, false, false, true, true, null, null])
    );
    for text in ["Ja", "I cannot see the image.", "No image was given", "That is not true", "Yes. No."] {
        assert!(Kind::Boolean.parse(text).is_null() && Kind::Boolean.is_evaded_by(text), "{text}");
    }
}

#[test]
fn text_that_was_read_out_comes_bare() {
    let cases = [
        (r#"The text reads "GAME OVER"."#, "GAME OVER"),
        (r#""It has finished.""#, "It has finished."),
        (r#"It says: "Press "A" now""#, r#"Press "A" now"#),
        (r#"The text reads "cut sho"#, "cut sho"),
        (r#"cannot open "a.txt""#, r#"cannot open "a.txt""#),
        ("The text reads:\n```\n\"Hi\"\nthere.", "\"Hi\"\nthere."),
        ("The text reads:\n```", ""),
        (r#""None""#, "None"),
        ("None.", ""),
    ];
    for (text, bare) in cases {
        assert_eq!(Kind::Text.bare(text), bare);
    }
}

#[test]
fn a_pattern_covers_the_whole_text_with_or_without_anchors() {
    for source in [r"\d+:\d\d", r"^\d+:\d\d$", r"\d+[:/]\d\d|\$"] {
        let kind = Kind::Pattern(Pattern::new(source).unwrap());
        assert_eq!(
            json!(["1:05", "1:055", "none"].map(|text| kind.parse(text))),
            json!(["1:05", null, null])
        );
    }
}

#[test]
fn a_bad_pattern_or_schema_is_refused_with_no_model() {
    for source in ["(", "a)(b", r"\bword", "(a{1000}){1000}", &"a".repeat(1025)] {
        assert!(Pattern::new(source).is_err(), "{source}");
    }
    let deep = format!("{}{{}}{}", r#"{"items":"#.repeat(16), "}".repeat(16));
    let cases = [
        ("{", "is not JSON"),
        ("[]", "must be a JSON object"),
        (r#"{"type": "float"}"#, "float"),
        (r#"{"$ref": "other.json"}"#, "other.json"),
        (r#"{"type": "integer", "minimum": 2, "maximum": 1}"#, "minimum"),
        (&deep, "levels of nesting in a schema: 17,"),
        (&"[".repeat(5000), "levels of nesting in a schema: 5000,"),
        (&" ".repeat(20_000), "bytes in a schema"),
    ];
    for (source, cause) in cases {
        let message = Schema::new(source).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn brackets_in_strings_or_side_by_side_are_no_nesting() {
    let brackets = "[{".repeat(20);
    let schema = json!({"title": "\\", "description": format!("\"{brackets}"), "enum": vec![[brackets]; 20]});
    Schema::new(&schema.to_string()).unwrap();
}

#[test]
fn a_field_out_of_bounds_is_null_and_so_is_half_an_object() {
    let schema = json!({"properties": {"a": {"type": "integer", "maximum": 9}, "b": {"minimum": 0}}});
    let kind = Kind::Json(Schema::new(&schema.to_string()).unwrap());
    assert_eq!(kind.parse(r#"{"a": 10, "b": 0}"#), json!({"a": null, "b": 0}));
    assert_eq!(kind.parse(r#"{"a": 1"#), Value::Null);
}
