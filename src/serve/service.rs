//! `glanced.v1.Glanced`: each RPC hands on to the part that does the work.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use futures::{StreamExt, future, stream, stream::BoxStream};
use tokio::task;
use tonic::{Request, Response, Status};

use super::{ask, convert, error::Failure, glanced_server::Glanced};
use crate::{
    capture::Screen,
    infer::Infer,
    proto,
    watch::{Event, WatchError, Watches},
};

type Reply<T> = Result<Response<T>, Status>;

fn reply<T>(outcome: Result<impl Into<T>, impl Into<Failure>>) -> Reply<T> {
    Ok(Response::new(outcome.map_err(Into::into)?.into()))
}

pub struct Service {
    infer: Infer,
    watches: Watches,
    screen: Arc<dyn Screen>,
    config_path: Option<PathBuf>,
    started_at: SystemTime,
}

impl Service {
    pub fn new(
        infer: Infer,
        watches: Watches,
        screen: Arc<dyn Screen>,
        config_path: Option<PathBuf>,
    ) -> Self {
        Self { infer, watches, screen, config_path, started_at: SystemTime::now() }
    }
}

#[tonic::async_trait]
impl Glanced for Service {
    type SubscribeStream = BoxStream<'static, Result<proto::Event, Status>>;
    type AskStream = BoxStream<'static, Result<proto::AskResponse, Status>>;

    async fn subscribe(&self, request: Request<proto::SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let proto::SubscribeRequest { watches, no_tokens } = request.into_inner();
        let subscription = self.watches.subscribe(&watches).map_err(Failure::from)?;
        let events =
            stream::unfold(subscription, |mut events| async { Some((events.next().await?, events)) })
                .filter(move |event| future::ready(!(no_tokens && matches!(**event, Event::Token { .. }))))
                .map(|event| Ok(Arc::unwrap_or_clone(event).into()))
                .chain(stream::once(async { Err(Failure::from(WatchError::Stopped).into()) }));
        Ok(Response::new(events.boxed()))
    }

    async fn ask(&self, request: Request<proto::AskRequest>) -> Reply<Self::AskStream> {
        Ok(Response::new(ask::start(request.into_inner(), &self.infer, &self.watches).await?.boxed()))
    }

    async fn get_status(&self, _: Request<proto::GetStatusRequest>) -> Reply<proto::DaemonStatus> {
        let model_state = self.infer.state().borrow().clone();
        Ok(Response::new(proto::DaemonStatus {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            started_at: Some(self.started_at.into()),
            config_path: self.config_path.as_ref().map(|path| path.display().to_string()).unwrap_or_default(),
            model: Some(convert::model(self.infer.settings(), model_state)),
            watches: self.watches.status().into_iter().map(Into::into).collect(),
            counters: Some(self.infer.counters().into()),
        }))
    }

    async fn list_sources(&self, _: Request<proto::ListSourcesRequest>) -> Reply<proto::Sources> {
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
}
