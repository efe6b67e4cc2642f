//! A screen and a model that tests can steer.

mod events;
mod gate;
mod glyphs;
mod playback;
mod reading;
mod scene;
mod screen;
mod settle;
mod traces;

use std::{collections::HashMap, time::Duration};

use futures::{StreamExt, channel::mpsc, future::BoxFuture, stream::BoxStream};
use image::{Rgb, RgbImage};
use tokio::time::Instant;

use super::*;
use crate::{
    capture::{Grab, Region, Source, State, Still},
    events::{CaptureState, Event, Subscription, WatchCounters},
    infer::{InferError, Part, Stop, Work},
    picture::{Picture, Rect},
    read::{Answer, Found, Progress, Request, Unsettled},
    spec::{Question, Reading, ServedBy, WatchKeys},
    value::Kind,
};

fn config(name: &str) -> WatchSpec {
    let every = Some(Duration::from_millis(5));
    WatchKeys { name: name.into(), ask: "?".into(), every, ..WatchKeys::default() }.resolve().unwrap()
}

fn asking(name: &str, question: &str, kind: Kind) -> WatchSpec {
    WatchSpec { question: Question::new(question, kind), ..config(name) }
}

/// The model reads the shade back as the value.
fn shade(value: u8) -> Picture {
    RgbImage::from_pixel(8, 8, Rgb([value; 3])).into()
}

fn answer(value: u8, served_by: ServedBy) -> Answer {
    let (text, thoughts) = (value.to_string(), String::new());
    Answer {
        text,
        thoughts,
        value: value.into(),
        confidence: None,
        stop: Stop::End,
        served_by,
        work: Work::default(),
        absence: None,
    }
}

/// An event in a few words.
fn brief(event: &Event) -> String {
    match event {
        Event::Changed { frame, .. } => format!("changed {frame}"),
        Event::Token { text, .. } => format!("token {text}"),
        Event::Reading(Reading { frame, value, overtaken: true, .. }) => format!("overtaken {frame}={value}"),
        Event::Reading(Reading { frame, value, stale, .. }) => {
            format!("read {frame}={value}{}", if *stale { " stale" } else { "" })
        }
        Event::Failed { retry_in, .. } => format!("failed, retry in {retry_in:?}"),
        Event::Capture { state: CaptureState::Unavailable(why), .. } => format!("{:?}", why.state),
        Event::Capture { state, .. } => format!("{state:?}"),
        Event::Removed { .. } => "removed".into(),
        Event::Skipped { events } => format!("skipped {events}"),
        Event::Heartbeat { .. } => "heartbeat".into(),
    }
}

#[derive(Clone, Default)]
struct Model(Arc<Mutex<ModelState>>);

#[derive(Default)]
struct ModelState {
    /// Answers at once, and does not wait to be told to.
    eager: bool,
    cache: HashMap<u8, Answer>,
    calls: Vec<(Request, mpsc::UnboundedSender<Progress>)>,
}

impl Model {
    fn eager() -> Self {
        Self(Arc::new(Mutex::new(ModelState { eager: true, ..ModelState::default() })))
    }

    fn value(request: &Request) -> u8 {
        request.query.messages[0].parts.iter().find_map(Part::image).unwrap().rgb()[0]
    }

    /// The value of each call so far, and whether it is still awaited.
    fn calls(&self) -> Vec<(u8, bool)> {
        self.0
            .lock()
            .calls
            .iter()
            .map(|(request, reply)| (Self::value(request), !reply.is_closed()))
            .collect()
    }

    fn send(&self, call: usize, progress: Progress) {
        self.0.lock().calls[call].1.unbounded_send(progress).unwrap();
    }

    fn finish(&self, call: usize) {
        let value = self.calls()[call].0;
        self.0.lock().cache.insert(value, answer(value, ServedBy::Cache));
        self.send(call, Progress::Started);
        self.send(call, Progress::Text(value.to_string()));
        self.send(call, Progress::Done(Ok(answer(value, ServedBy::Model))));
    }

    fn fail(&self, call: usize) {
        self.send(call, Progress::Done(Err(InferError::Engine("no".into()))));
    }
}

impl ValueReader for Model {
    fn read(&self, request: Request, _: &Memory, _: Unsettled) -> BoxStream<'static, Progress> {
        if let Some(answer) = self.cached(&request) {
            return futures::stream::iter([Progress::Text(answer.text.clone()), Progress::Done(Ok(answer))])
                .boxed();
        }
        let (reply, progress) = mpsc::unbounded();
        let mut state = self.0.lock();
        state.calls.push((request, reply));
        let (call, eager) = (state.calls.len() - 1, state.eager);
        drop(state);
        if eager {
            self.finish(call);
        }
        progress.boxed()
    }

    fn without_model(&self, request: &Request, _: &Memory) -> BoxFuture<'static, Result<Answer, Unsettled>> {
        Box::pin(std::future::ready(self.cached(request).ok_or(Unsettled::Unexamined)))
    }

    fn find(&self, _: Request, _: &Memory, _: bool) -> BoxFuture<'static, Result<Option<Found>, InferError>> {
        Box::pin(std::future::ready(Ok(None)))
    }

    fn ocr(&self) -> Option<Arc<crate::ocr::Ocr>> {
        None
    }
}

impl Model {
    fn cached(&self, request: &Request) -> Option<Answer> {
        self.0.lock().cache.get(&Self::value(request)).cloned()
    }
}

/// A source that shows one picture, or is gone.
struct Showing(Option<Picture>);

impl Source for Showing {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let Some(picture) = &self.0 else { return Grab::unavailable(regions, State::Gone.because("gone")) };
        Still::now(picture.clone()).grab(regions)
    }
}

/// One watch with no thread or schedule, for a paused clock.
struct Bench {
    bus: Arc<Bus>,
    detector: Arc<ChangeDetector>,
    model: Model,
    events: Subscription,
}

impl Bench {
    fn new(config: WatchSpec, model: Model) -> Self {
        let (bus, config) = (Bus::new(), Arc::new(config));
        let publisher = bus.define(config.clone(), false).unwrap().unwrap();
        let detector = ChangeDetector::start(
            config,
            publisher,
            Arc::new(model.clone()),
            Memory::default(),
            &Handle::current(),
        );
        let mut events = bus.subscribe_with_backlog(&[], usize::MAX).unwrap();
        assert_eq!(drain(&mut events), ["Starting"]);
        Self { bus, detector, model, events }
    }

    async fn show(&self, picture: impl Into<Option<Picture>>) {
        detector::look(&mut Showing(picture.into()), std::slice::from_ref(&self.detector), Instant::now());
        idle().await;
    }

    async fn told(&mut self) -> Vec<String> {
        idle().await;
        drain(&mut self.events)
    }

    fn subscribe(&self) -> Subscription {
        self.bus.subscribe(&[]).unwrap()
    }
}

/// A paused clock moves only when every task is waiting.
async fn idle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

fn drain(events: &mut Subscription) -> Vec<String> {
    std::iter::from_fn(|| events.ready()).map(|event| brief(&event)).collect()
}
