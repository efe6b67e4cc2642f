//! Tests of the stages after recognition, on lines whose probabilities are given.

use serde_json::json;

use super::{
    candidates::Candidates, doubt::Decoded, fields::Field, reader::SURE, selection::Selection, view::View, *,
};
use crate::{
    ocr::{Line, Step},
    picture::Rect,
    read::Answer,
    spec::{Question, ServedBy},
    value::{Kind, Numeric, Pattern, Value},
};

const NUMBER: Kind = Kind::Number(Numeric { min: None, max: None, decimal: None });

fn reader(question: &str, kind: Kind) -> WrittenReader {
    WrittenReader::new(&Question::new(question, kind), Lessons::default())
}

/// A line in a font of one width. `[38]` is a glyph that is 3 with probability 0.6, and otherwise 8.
fn line(text: &str) -> Line {
    let glyphs = text.split(['[', ']']).enumerate().flat_map(|(at, part)| match at % 2 {
        0 => part.chars().map(|c| Step::new(0.0, [(c, 1.0)])).collect(),
        _ => vec![Step::new(0.0, part.chars().zip([0.6, 0.4]))],
    });
    let steps: Vec<_> = glyphs.flat_map(|glyph| [Step::new(1.0, []), glyph, Step::new(1.0, [])]).collect();
    Line::new(Rect { x: 0, y: 0, width: 4 * steps.len() as u32, height: 20 }, steps)
}

/// The fields that the reader would decode, if it recognised this text.
fn options(reader: &mut WrittenReader, text: &str) -> Vec<Decoded> {
    let lines: Vec<_> = text.lines().map(line).collect();
    let fields = match reader.selector.select(&lines) {
        Selection::One(field) => vec![field],
        Selection::Absent => Vec::new(),
        Selection::Several(fields) => fields,
    };
    let decode = |field: Field| Decoded {
        candidates: Candidates::of(&field, &lines, &reader.kind),
        line: lines[field.line].clone().into(),
        band: lines[field.line].rect,
        view: View::Color,
        field,
    };
    fields.into_iter().map(decode).collect()
}

/// The value that goes out with no model call, if any.
fn sure(reader: &mut WrittenReader, text: &str) -> Value {
    let [only] = &options(reader, text)[..] else { return Value::Null };
    only.candidates
        .best()
        .filter(|best| best.confidence >= SURE)
        .map_or(Value::Null, |best| best.value.clone())
}

fn weighed(reader: &mut WrittenReader, text: &str, answer: &str, confidence: f32) -> Value {
    let doubt = Doubt {
        options: options(reader, text),
        is_blank: text == " ",
        crop: image::RgbImage::new(4000, 20).into(),
    };
    let answer = Answer::certain(answer.to_owned(), reader.kind.parse(answer), ServedBy::Model);
    reader
        .weigh(&doubt, &Answer { confidence: Some(confidence), ..answer })
        .map_or(Value::Null, |verdict| verdict.value)
}

#[test]
fn a_number_is_found_among_labels_units_and_look_alikes() {
    let cases = [
        ("SC0RE 2000", 2000.0),
        ("SCORE:1[O0]0", 100.0),
        ("CLEARED: O%", 0.0),
        ("Lv12", 12.0),
        ("×106", 106.0),
        ("x3", 3.0),
        ("94 km/h", 94.0),
        ("94/200", 94.0),
        ("-$1,250.50", -1250.5),
        ("WAVE-5", 5.0),
        ("１２", 12.0),
        ("[0O][0O]7", 7.0),
    ];
    for (text, value) in cases {
        assert_eq!(sure(&mut reader("What number is shown?", NUMBER), text), json!(value), "{text}");
    }
    for text in [
        "OK",
        "OFF",
        "MAX",
        "SO",
        "1[38]",
        "1S0",
        "12\u{FFFD}",
        "\u{FFFD}12",
        "1:23",
        "87 100",
        "10[¢4]",
        "[£1]20",
    ] {
        assert_eq!(sure(&mut reader("What number is shown?", NUMBER), text), Value::Null, "{text}");
    }
}

#[test]
fn a_number_reaches_the_parser_whole() {
    for text in ["12.5K", "- 5", "−7.5", "A02150", "1:05", "1'250", ".5", "3万", "512MB"] {
        let found: Vec<_> =
            numerals::find(&format!("HP {text}"), false).into_iter().map(|at| (at.start, at.len())).collect();
        assert_eq!(found, [(3, text.chars().count())], "{text}");
    }
}

#[test]
fn the_question_picks_the_field() {
    let duration = Kind::Duration(Numeric::default());
    let pattern = |source| Kind::Pattern(Pattern::new(source).unwrap());
    let cases = [
        ("What is the MP?", NUMBER, "HP 87 MP 30", json!(30.0)),
        ("What is the MP?", NUMBER, "87 HP 30 MP", json!(30.0)),
        ("What is the score?", NUMBER, "High score 900\nScore 20", json!(20.0)),
        ("What is the second number?", NUMBER, "Load: 2.51 2.26 2.69", json!(2.26)),
        ("What time is shown?", Kind::Text, "Uptime: 00:29:24", json!("00:29:24")),
        ("What time is shown?", Kind::Text, "12:30 PM", json!("12:30 PM")),
        ("What is the name?", Kind::Text, "Class: Mage\nName: Ann Lee", json!("Ann Lee")),
        ("What does it say?", Kind::Text, "Error: disk\nis full", json!("Error: disk is full")),
        ("What is the max HP?", NUMBER, "HP 87/100", json!(100.0)),
        ("What is the first number?", NUMBER, "120, 340", json!(120.0)),
        ("How much gold?", NUMBER, "Gold 12.5 K", json!(12500.0)),
        ("How much time is left?", duration.clone(), "Time left 1h 30m", json!(5400.0)),
        ("How long?", duration.clone(), "5 min", json!(300.0)),
        ("How long?", duration.clone(), "Ping 250 ms", json!(0.25)),
        ("How long?", duration, "12:30 PM", Value::Null),
        ("Which lap?", pattern(r"\d/\d"), "LAP 2 / 3", json!("2/3")),
        ("Which code?", pattern(r"[A-Z]{2}\d\d"), "Code AB12", json!("AB12")),
        ("Which mode?", Kind::Choice(vec!["RAD".into(), "GRAD".into()]), "Mode grad", json!("GRAD")),
    ];
    for (question, kind, text, value) in cases {
        assert_eq!(sure(&mut reader(question, kind), text), value, "{question} {text}");
    }
}

#[test]
fn one_answer_from_the_model_picks_the_field_until_the_layout_changes() {
    let reader = &mut reader("How much mana is left?", NUMBER);
    assert_eq!(sure(reader, "HP 87 MP 30"), Value::Null);
    assert_eq!(weighed(reader, "HP 87 MP 30", "55", 0.99), Value::Null);
    assert_eq!(weighed(reader, "HP 30 MP 30", "30", 0.9), json!(30.0));
    assert_eq!(sure(reader, "HP 87 MP 30"), Value::Null, "equal values point at neither field");
    assert_eq!(weighed(reader, "HP 87 MP 30", "30", 0.9), json!(30.0));
    assert_eq!(sure(reader, "HP 9 MP 120"), json!(120.0));
    assert_eq!(sure(reader, "MP 4 XP 1 HP 9"), json!(4.0));
    assert_eq!(sure(reader, "Gold 5 Keys 2"), Value::Null);
}

#[test]
fn a_number_under_another_label_is_not_the_one_that_was_asked_for() {
    let reader = &mut reader("What is the MP?", NUMBER);
    assert_eq!(
        ["MP 30", "Gold 87", "MP 31"].map(|text| sure(reader, text)),
        [json!(30.0), Value::Null, json!(31.0)]
    );
}

#[test]
fn the_model_says_whether_digits_with_gaps_are_one_number() {
    let reader = &mut reader("What number is shown?", NUMBER);
    assert_eq!(weighed(reader, "4 2 7", "427", 0.9), json!(427.0));
    assert_eq!(sure(reader, "1 3 2 1"), json!(1321.0));
}

#[test]
fn two_opinions_settle_a_doubt_or_leave_it_null() {
    let cases = [
        ("1[38]", "13", 0.4, json!(13.0)),
        ("1[38]", "18", 0.8, json!(18.0)),
        ("1[38]", "70", 0.7, Value::Null),
        ("1[38]", "none", 0.9, Value::Null),
        ("\u{FFFD}\u{FFFD}", "70", 0.9, json!(70.0)),
        ("\u{FFFD}\u{FFFD}", "70", 0.5, Value::Null),
        (" ", "1", 0.8, Value::Null),
        ("MAX", "100", 0.9, Value::Null),
    ];
    for (text, answer, confidence, value) in cases {
        let reader = &mut reader("What number is shown?", NUMBER);
        assert_eq!(weighed(reader, text, answer, confidence), value, "{text} {answer} {confidence}");
    }
}

#[test]
fn a_padded_number_that_comes_up_short_is_hidden_unless_it_stays_short() {
    let mut padding = numerals::Padding::default();
    ["00120", "00150", "12000"].iter().for_each(|text| padding.note(text));
    assert!(padding.is_short("001") && !padding.is_short("00200"));
    ["7", "7", "7", "8"].iter().for_each(|text| padding.note(text));
    assert!(padding.is_short("9"));
    padding.note("9");
    assert!(!padding.is_short("10"));
}
