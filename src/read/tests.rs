//! Reading, on a model whose replies are scripted.

mod typed;

use futures::{StreamExt, stream, stream::BoxStream};
use image::{Rgb, RgbImage};
use serde_json::json;

use super::{model::Model, *};
use crate::{
    infer::{self, Attempt, Completion, Infer, Origin, Query, Stop, Work},
    model::EngineKind,
    ocr::OcrChoice,
    spec::{Question, ServedBy},
    testing::tiny,
    value::{Kind, Numeric, Value},
};

/// The text and confidence of the first and the second look. It caches nothing.
struct Script([(&'static str, f32); 2]);

impl Model for Script {
    fn complete(&self, request: Request) -> BoxStream<'static, infer::Progress> {
        let (text, confidence) = self.0[usize::from(request.query.attempt == Attempt::SecondLook)];
        let completion = Completion {
            text: text.to_owned(),
            thoughts: String::new(),
            confidence: Some(confidence),
            stop: Stop::End,
            served_by: ServedBy::Model,
            work: Work { tiles: 1, tiles_encoded: 1, ..Work::default() },
        };
        stream::iter([infer::Progress::Text(text.to_owned()), infer::Progress::Done(Ok(completion))]).boxed()
    }

    fn cached(&self, _: Request) -> Option<Completion> {
        None
    }
}

fn number(min_confidence: Option<f64>) -> Request {
    let crop = RgbImage::from_fn(40, 20, |x, _| Rgb([x as u8 * 6; 3]));
    let question = Question::new("What number?", Kind::Integer(Numeric::default()));
    Request::new(
        Query::typed([crop.into()], question.with_min_confidence(min_confidence).unwrap()),
        Origin::Watch,
    )
}

async fn read_once(request: Request, looks: [(&'static str, f32); 2]) -> Answer {
    Reader::new(Script(looks), &OcrChoice::Off).answer(request).await.unwrap()
}

#[tokio::test]
async fn only_a_doubtful_reading_gets_a_second_look_and_the_surer_one_wins() {
    for (looks, value, tiles) in [
        ([("681", 0.99), ("68", 1.0)], 681, 1),
        ([("681", 0.4), ("68", 0.9)], 68, 2),
        ([("681", 0.7), ("68", 0.5)], 681, 2),
    ] {
        let answer = read_once(number(None), looks).await;
        assert_eq!((answer.value, answer.work.tiles_encoded), (json!(value), tiles));
    }
}

#[tokio::test]
async fn text_that_a_second_look_replaces_is_never_streamed() {
    let reader = Reader::new(Script([("942", 0.4), ("94.", 0.9)]), &OcrChoice::Off);
    let reported: Vec<_> = reader.ask(number(None), &Default::default()).collect().await;
    assert!(matches!(&reported[..], [Progress::Text(text), Progress::Done(_)] if text == "94"));
}

#[tokio::test]
async fn second_looks_keep_to_their_share() {
    let (reader, mut looks) = (Reader::new(Script([("1", 0.4); 2]), &OcrChoice::Off), 0);
    for _ in 0..100 {
        looks += reader.answer(number(None)).await.unwrap().work.tiles;
    }
    assert_eq!(looks - 100, 31);
}

#[tokio::test]
async fn a_reading_below_min_confidence_is_null_and_keeps_its_text() {
    let doubted = read_once(number(Some(0.6)), [("7", 0.4), ("1", 0.5)]).await;
    assert_eq!((doubted.value, doubted.text.as_str()), (Value::Null, "1"));
    assert_eq!(read_once(number(Some(0.6)), [("7", 0.4), ("7", 0.9)]).await.value, 7);
}

#[test]
fn a_plain_lamp_goes_to_the_model_and_a_plain_counter_does_not() {
    let blank = |kind, question| {
        let lamp = RgbImage::from_pixel(8, 8, Rgb([0, 200, 0]));
        blank::answer(&Query::typed([lamp.into()], Question::new(question, kind))).map(|it| it.value)
    };
    assert_eq!(blank(Kind::Boolean, "Is it green?"), None);
    assert_eq!(blank(Kind::Choice(vec!["Red".into(), "Green".into()]), "Which is it?"), None);
    assert_eq!(blank(Kind::Text, "What colour is it?"), None);
    assert_eq!(blank(Kind::Boolean, "Ist die Lampe rot?"), None);
    assert_eq!(blank(Kind::Integer(Numeric::default()), "What is the red number?"), Some(Value::Null));
}

#[tokio::test]
async fn a_blank_crop_needs_no_model() {
    let reader = Reader::new(Infer::start(tiny("no-such-model", EngineKind::Llama)), &OcrChoice::Off);
    for kind in [Kind::Integer(Numeric::default()), Kind::Text] {
        let query =
            Query::typed([RgbImage::from_pixel(40, 20, Rgb([30; 3])).into()], Question::new("?", kind));
        assert_eq!(reader.answer(Request::new(query, Origin::Ask)).await.unwrap().value, Value::Null);
    }
}
