//! `glanced.v1.Glanced`: each RPC hands on to the part that does the work.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use futures::{StreamExt, future, stream, stream::BoxStream};
use tokio::{sync::watch, task};
use tonic::{Request, Response, Status};

use super::{Obstacle, Standing, ask, convert, error::Failure, glanced_server::Glanced, history, web::Web};
use crate::{
    capture::Screen,
    infer::Infer,
    proto::{self, daemon_status::State, event::Kind},
    sink::Sinks,
    watch::{WatchError, Watches},
};

type Reply<T> = Result<Response<T>, Status>;

fn reply<T>(outcome: Result<impl Into<T>, impl Into<Failure>>) -> Reply<T> {
    Ok(Response::new(outcome.map_err(Into::into)?.into()))
}

#[derive(Clone)]
pub struct Service {
    pub infer: Infer,
    pub watches: Watches,
    pub web: Web,
    sinks: Sinks,
    screen: Arc<dyn Screen>,
    standing: watch::Receiver<Standing>,
    started_at: SystemTime,
}

impl Service {
    pub fn new(
        infer: Infer,
        watches: Watches,
        sinks: Sinks,
        screen: Arc<dyn Screen>,
        standing: watch::Receiver<Standing>,
    ) -> Self {
        Self { infer, watches, web: Web::default(), sinks, screen, standing, started_at: SystemTime::now() }
    }

    pub fn config_path(&self) -> Option<PathBuf> {
        self.standing.borrow().config_path.clone()
    }

    /// Without a config, an answer would come from the wrong model, and nothing would be excluded.
    pub fn check_configured(&self) -> Result<(), Failure> {
        match &self.standing.borrow().obstacle {
            Some(Obstacle::BadConfig(why)) => Err(Failure::Unconfigured(why.clone())),
            _ => Ok(()),
        }
    }
}

#[tonic::async_trait]
impl Glanced for Service {
    type SubscribeStream = BoxStream<'static, Result<proto::Event, Status>>;
    type AskStream = BoxStream<'static, Result<proto::AskResponse, Status>>;

    async fn subscribe(&self, request: Request<proto::SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let proto::SubscribeRequest { watches, no_tokens, after_id } = request.into_inner();
        let events = match after_id {
            Some(id) => history::resume(self.watches.clone(), self.sinks.history.clone(), watches, id)
                .map(StreamExt::boxed),
            None => self.watches.subscribe(&watches).map(|subscription| history::live(subscription).boxed()),
        };
        let infer = self.infer.clone();
        let events = events
            .map_err(Failure::from)?
            .filter(move |event| future::ready(!(no_tokens && matches!(event.kind, Some(Kind::Token(_))))))
            .map(move |mut event| {
                if let Some(Kind::Heartbeat(heartbeat)) = &mut event.kind {
                    heartbeat.over_budget = infer.counters().over_budget;
                }
                Ok(event)
            })
            .chain(stream::once(async { Err(Failure::from(WatchError::Stopped).into()) }));
        Ok(Response::new(events.boxed()))
    }

    async fn ask(&self, request: Request<proto::AskRequest>) -> Reply<Self::AskStream> {
        self.check_configured()?;
        Ok(Response::new(ask::start(request.into_inner(), &self.infer, &self.watches).await?.boxed()))
    }

    async fn get_status(&self, _: Request<proto::GetStatusRequest>) -> Reply<proto::DaemonStatus> {
        let model_state = self.infer.state().borrow().clone();
        let standing = self.standing.borrow().clone();
        let obstacle = standing.obstacle(&model_state);
        let state = match obstacle {
            None => State::Running,
            Some(Obstacle::BadConfig(_)) => State::BadConfig,
            Some(Obstacle::PermissionDenied(_)) => State::PermissionDenied,
            Some(Obstacle::ModelFailed(_)) => State::ModelFailed,
        };
        Ok(Response::new(proto::DaemonStatus {
            state: state.into(),
            problem: obstacle.map(|why| why.to_string()).unwrap_or_default(),
            config_error: standing.config_error.unwrap_or_default(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            started_at: Some(self.started_at.into()),
            config_path: standing.config_path.map(|path| path.display().to_string()).unwrap_or_default(),
            model: Some(convert::model(self.infer.settings(), model_state)),
            watches: self.watches.status().into_iter().map(Into::into).collect(),
            counters: Some(self.infer.counters().into()),
            history: Some(self.sinks.history.status()),
            triggers: self.sinks.triggers.status(),
            mirrors: self.sinks.mirrors.status(),
            tcp: standing.tcp,
        }))
    }

    async fn query_history(
        &self,
        request: Request<proto::QueryHistoryRequest>,
    ) -> Reply<proto::QueryHistoryResponse> {
        let found = self.sinks.history.query(history::query(request.into_inner())?).await;
        reply(found.map(|readings| proto::QueryHistoryResponse { readings }))
    }

    async fn list_sources(&self, _: Request<proto::ListSourcesRequest>) -> Reply<proto::Sources> {
        self.check_configured()?;
        let screen = self.screen.clone();
        reply(task::spawn_blocking(move || screen.list()).await.map_err(Failure::from)?)
    }

    async fn get_watch(&self, request: Request<proto::GetWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.watches.status_of(&request.get_ref().name))
    }

    async fn get_crop(&self, request: Request<proto::GetCropRequest>) -> Reply<proto::Crop> {
        let crop = self.watches.crop(&request.get_ref().name).await.map_err(Failure::from)?;
        let png = task::spawn_blocking(move || crop.to_png()).await.map_err(Failure::from)?;
        Ok(Response::new(proto::Crop { png: png.map_err(|error| Status::internal(error.to_string()))? }))
    }

    async fn add_watch(&self, request: Request<proto::AddWatchRequest>) -> Reply<proto::WatchStatus> {
        self.check_configured()?;
        reply(self.watches.add(convert::watch_config(request.into_inner().watch).map_err(Failure::from)?))
    }

    async fn update_watch(&self, request: Request<proto::UpdateWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.watches.change(convert::watch_config(request.into_inner().watch).map_err(Failure::from)?))
    }

    async fn pause_watch(&self, request: Request<proto::PauseWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.watches.set_paused(&request.get_ref().name, true))
    }

    async fn resume_watch(&self, request: Request<proto::ResumeWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.watches.set_paused(&request.get_ref().name, false))
    }

    async fn remove_watch(
        &self,
        request: Request<proto::RemoveWatchRequest>,
    ) -> Reply<proto::RemoveWatchResponse> {
        reply(self.watches.remove(&request.get_ref().name).map(|()| proto::RemoveWatchResponse {}))
    }

    async fn unload_model(&self, _: Request<proto::UnloadModelRequest>) -> Reply<proto::UnloadModelResponse> {
        self.infer.unload().await;
        Ok(Response::new(proto::UnloadModelResponse {}))
    }

    async fn open_page(&self, _: Request<proto::OpenPageRequest>) -> Reply<proto::Page> {
        reply(self.web.open(self))
    }
}
