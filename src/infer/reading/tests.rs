use std::future::ready;

use image::{Rgb, RgbImage};
use serde_json::json;

use super::*;
use crate::{
    infer::{Origin, Progress},
    value::{Bounds, Finite},
};

fn number() -> Query {
    let crop = RgbImage::from_fn(40, 20, |x, _| Rgb([x as u8 * 6; 3]));
    Query { kind: Some(Kind::Integer(Bounds::default())), ..Query::about([crop.into()], "What number?") }
}

/// Reads through a backend that gives these texts and confidences at the first and second look.
async fn read(readings: &Readings, query: Query, looks: [(&str, f32); 2], flight: &Flight) -> Answer {
    let complete = |request: Request, flight: Flight| {
        let (text, confidence) = looks[usize::from(request.query.look == Look::Second)];
        flight.report("", text);
        ready(Ok(Answer {
            text: text.to_owned(),
            thoughts: String::new(),
            value: Value::Null,
            confidence: Some(confidence),
            stop: Stop::End,
            served_by: ServedBy::Model,
            work: Work { tiles: 1, tiles_encoded: 1, ..Work::default() },
        }))
    };
    readings.answer(Request::new(query, Origin::Watch), flight, complete).await.unwrap().0
}

async fn read_once(query: Query, looks: [(&str, f32); 2]) -> Answer {
    read(&Readings::new(Tally::default()), query, looks, &Flight::new().0).await
}

#[tokio::test]
async fn only_a_doubtful_reading_gets_a_second_look_and_the_surer_one_wins() {
    for (looks, value, tiles) in [
        ([("681", 0.99), ("68", 1.0)], 681, 1),
        ([("681", 0.4), ("68", 0.9)], 68, 2),
        ([("681", 0.7), ("68", 0.5)], 681, 2),
    ] {
        let answer = read_once(number(), looks).await;
        assert_eq!((answer.value, answer.work.tiles_encoded), (json!(value), tiles));
    }
}

#[tokio::test]
async fn text_that_a_second_look_replaces_is_never_streamed() {
    let (flight, mut answering) = Flight::new();
    let answer =
        read(&Readings::new(Tally::default()), number(), [("942", 0.4), ("94.", 0.9)], &flight).await;
    flight.land(Ok(answer));
    assert!(matches!(answering.next().await, Progress::Text(text) if text == "94"));
}

#[tokio::test]
async fn second_looks_keep_to_their_share() {
    let tally = Tally::default();
    let readings = Readings::new(tally.clone());
    for _ in 0..100 {
        read(&readings, number(), [("1", 0.4), ("1", 0.4)], &Flight::new().0).await;
    }
    assert_eq!(tally.read().second_looks, 31);
}

#[tokio::test]
async fn a_doubtful_crop_that_keeps_coming_back_gets_its_second_look_though_its_features_are_cached() {
    let readings = Readings::new(Tally::default());
    let doubtful = read(&readings, number(), [("1", 0.4), ("1", 0.4)], &Flight::new().0).await;
    let cached = Answer { work: Work { tiles: 1, ..Work::default() }, ..doubtful };
    let mut is_final = Vec::new();
    for _ in 0..3 {
        let (request, flight) = (Request::new(number(), Origin::Watch), Flight::new().0);
        is_final.push(readings.answer(request, &flight, |_, _| ready(Ok(cached.clone()))).await.unwrap().1);
    }
    assert_eq!(is_final, [false, false, true]);
}

#[tokio::test]
async fn a_reading_below_min_confidence_is_null_and_keeps_its_text() {
    let query = Query { min_confidence: Finite::new(0.6), ..number() };
    let doubted = read_once(query.clone(), [("7", 0.4), ("1", 0.5)]).await;
    assert_eq!((doubted.value, doubted.text.as_str()), (Value::Null, "1"));
    assert_eq!(read_once(query, [("7", 0.4), ("7", 0.9)]).await.value, 7);
}

#[test]
fn a_plain_lamp_goes_to_the_model_and_a_plain_counter_does_not() {
    let blank = |kind, question| {
        let lamp = RgbImage::from_pixel(8, 8, Rgb([0, 200, 0]));
        of_blank(&Query { kind: Some(kind), ..Query::about([lamp.into()], question) }).map(|it| it.value)
    };
    assert_eq!(blank(Kind::Boolean, "Is it green?"), None);
    assert_eq!(blank(Kind::Choice(vec!["Red".into(), "Green".into()]), "Which is it?"), None);
    assert_eq!(blank(Kind::Text, "What colour is it?"), None);
    assert_eq!(blank(Kind::Boolean, "Ist die Lampe rot?"), None);
    assert_eq!(blank(Kind::Integer(Bounds::default()), "What is the red number?"), Some(Value::Null));
}
