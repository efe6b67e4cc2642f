//! The tools that can name any window or display, which they may only if the user has granted it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::arguments::{Find, Read, Subject, WaitFor, seconds};
use crate::{
    cli::address::{Address, Client},
    proto::{self, ask_response, capture::State, region::Source},
    spec::{Condition, ConditionKeys},
    value::{Kind, plain},
    wire::json,
};

/// The time between looks at a window that is waited for. A look costs little unless its text has changed.
const POLL: Duration = Duration::from_millis(250);
const STILL_SECONDS: f64 = 2.0;
/// A window in one of these states may yet come into view.
const PASSING: [State; 5] = [State::Gone, State::Hidden, State::Blank, State::Stalled, State::Outside];

pub struct Windows {
    pub address: Address,
    pub is_granted: bool,
}

impl Windows {
    pub async fn list(&self) -> Result<Value> {
        self.check_granted()?;
        let sources =
            self.address.connect().await?.list_sources(proto::ListSourcesRequest {}).await?.into_inner();
        Ok(json::sources(&sources))
    }

    pub async fn read(&self, Read { subject, lines }: Read) -> Result<Value> {
        let image = Some(self.image(&subject)?);
        let text = self.address.connect().await?.read(proto::ReadRequest { image }).await?.into_inner();
        let mut result = summary(&text);
        if lines {
            result["lines"] = text.lines.iter().map(json::text_line).collect();
        }
        Ok(result)
    }

    pub async fn find(&self, Find { question, subject, kind }: Find) -> Result<Value> {
        let request =
            proto::FindRequest { image: Some(self.image(&subject)?), question, r#type: kind.resolve()? };
        Ok(json::found(self.address.connect().await?.find(request).await?.get_ref()))
    }

    pub async fn wait_for(&self, image: proto::Image, wait: WaitFor) -> Result<Value> {
        ensure!(
            wait.above.or(wait.below).is_none() && wait.equals.is_none(),
            "`above`, `below` and `equals` go with a `watch`; use `matches`, `question` or `still_seconds`"
        );
        let (hold, patience) = wait.times()?;
        let has_other = wait.matches.is_some() || wait.question.is_some();
        let mut waiting = Waiting {
            daemon: self.address.connect().await?,
            image,
            still: seconds(
                "still_seconds",
                wait.still_seconds.unwrap_or(if has_other { 0.0 } else { STILL_SECONDS }),
            )?,
            pattern: ConditionKeys { matches: wait.matches, ..Default::default() }.resolve(&Kind::Text)?,
            question: wait.question,
            change: None,
            result: json!({}),
        };
        let met = timeout(patience, waiting.until_met(hold)).await.ok().transpose()?.is_some();
        waiting.result["met"] = met.into();
        Ok(waiting.result)
    }

    /// The picture that a tool's arguments name.
    pub fn image(&self, Subject { watch, window, display, rect }: &Subject) -> Result<proto::Image> {
        let source = match (watch, window, display) {
            (Some(watch), None, None) if rect.is_none() => return Ok(proto::Image::from_watch(watch)),
            (None, Some(window), None) => Source::Window(window.clone()),
            (None, None, Some(display)) => Source::DisplayName(plain(&json!(display))),
            _ => bail!(
                "name one `watch`, `window` or `display`, and give a `rect` only with the last two; \
                 `list_watches` and `list_windows` give the names"
            ),
        };
        self.check_granted()?;
        let rect = rect.map(|(x, y, width, height)| proto::Rect { x, y, width, height });
        Ok(proto::Image::from_region(proto::Region { source: Some(source), rect }))
    }

    fn check_granted(&self) -> Result<()> {
        ensure!(
            self.is_granted,
            "this server shows only the user's watches; the user can let it see windows and displays by \
             setting it up as `glanced mcp --windows`"
        );
        Ok(())
    }
}

/// One wait for a window.
struct Waiting {
    daemon: Client,
    image: proto::Image,
    still: Duration,
    pattern: Condition,
    question: Option<String>,
    change: Option<Change>,
    /// What the last look found.
    result: Value,
}

/// The last change of the window.
struct Change {
    /// The daemon's time of it, and the text. A rect has only the text.
    key: (Option<prost_types::Timestamp>, String),
    seen_at: Instant,
    /// The model's answer about it.
    is_affirmed: Option<bool>,
}

impl Waiting {
    async fn until_met(&mut self, hold: Duration) -> Result<()> {
        let mut met_since = None;
        loop {
            let is_met = match self.look().await {
                Ok(is_met) => is_met,
                Err(error) => self.outlast(error).map(|()| false)?,
            };
            met_since = is_met.then(|| met_since.unwrap_or_else(Instant::now));
            if met_since.is_some_and(|since| since.elapsed() >= hold) {
                return Ok(());
            }
            sleep(POLL).await;
        }
    }

    /// Whether all the conditions hold now.
    async fn look(&mut self) -> Result<bool> {
        let began = Instant::now();
        let text =
            self.daemon.read(proto::ReadRequest { image: Some(self.image.clone()) }).await?.into_inner();
        self.result = summary(&text);
        let key =
            (text.changed_at, if text.changed_at.is_some() { String::new() } else { text.text.clone() });
        self.change.take_if(|change| change.key != key);
        let change = self.change.get_or_insert(Change { key, seen_at: Instant::now(), is_affirmed: None });
        let is_still = began.saturating_duration_since(change.seen_at) >= self.still;
        if !is_still || self.pattern.is_met_by(&text.text.as_str().into(), &text.text) != Some(true) {
            return Ok(false);
        }
        if let (Some(question), None) = (&self.question, change.is_affirmed) {
            let request = proto::AskRequest {
                question: question.clone(),
                images: vec![self.image.clone()],
                r#type: Some(Kind::Boolean.into()),
                ..Default::default()
            };
            change.is_affirmed = Some(json::value(&answer(&mut self.daemon, request).await?.value) == true);
        }
        Ok(change.is_affirmed.unwrap_or(true))
    }

    /// Notes that the window is out of sight, or passes on any other error.
    fn outlast(&mut self, error: anyhow::Error) -> Result<()> {
        let passing = error.downcast_ref::<tonic::Status>().and_then(|status| {
            let state = State::from_str_name(status.metadata().get(proto::CAPTURE_STATE)?.to_str().ok()?)?;
            PASSING
                .contains(&state)
                .then(|| proto::Capture { state: state.into(), message: status.message().to_owned() })
        });
        let capture = Some(passing.ok_or(error)?);
        let (state, message) = json::capture(&capture);
        (self.result, self.change) = (json!({"state": state, "message": message}), None);
        Ok(())
    }
}

pub async fn answer(daemon: &mut Client, request: proto::AskRequest) -> Result<proto::Answer> {
    let mut responses = daemon.ask(request).await?.into_inner();
    while let Some(response) = responses.message().await? {
        if let Some(ask_response::Kind::Answer(answer)) = response.kind {
            return Ok(answer);
        }
    }
    bail!("the daemon ended the answer early")
}

fn summary(text: &proto::Text) -> Value {
    json!({"title": text.title, "app": text.app, "text": text.text})
}
