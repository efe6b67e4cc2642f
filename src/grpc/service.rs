//! `glanced.v1.Glanced`: each RPC calls the part of the daemon that does the work.

mod generated {
    tonic::include_proto!("server/glanced.v1");
}

use futures::{StreamExt, future, stream, stream::BoxStream};
use tokio::{sync::watch, task};
use tonic::{Request, Response, Status};

use self::generated::glanced_server::Glanced;
pub use self::generated::glanced_server::{GlancedServer, SERVICE_NAME};
use super::{ask, history, images::Caller, text};
use crate::{
    daemon::{Error, Handle},
    events::WatchError,
    proto::{self, event::Kind, teach_request::Lesson},
    spec::WatchSpec,
    wire,
};

type Reply<T> = Result<Response<T>, Status>;

fn reply<T>(outcome: Result<impl Into<T>, impl Into<Error>>) -> Reply<T> {
    Ok(Response::new(outcome.map_err(Into::into)?.into()))
}

fn spec(watch: Option<proto::Watch>) -> Result<WatchSpec, Error> {
    Ok(watch.unwrap_or_default().try_into()?)
}

pub struct Service {
    pub daemon: Handle,
    pub tcp: watch::Receiver<Option<proto::Tcp>>,
    pub open_page: Box<dyn Fn() -> Result<proto::Page, Error> + Send + Sync>,
}

#[tonic::async_trait]
impl Glanced for Service {
    type SubscribeStream = BoxStream<'static, Result<proto::Event, Status>>;
    type AskStream = BoxStream<'static, Result<proto::AskResponse, Status>>;

    async fn subscribe(&self, request: Request<proto::SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let proto::SubscribeRequest { watches, no_tokens, after_id } = request.into_inner();
        let daemon = self.daemon.clone();
        let events = match after_id {
            Some(id) => history::resume(daemon, watches, id).map(StreamExt::boxed),
            None => daemon.bus.subscribe(&watches).map(|events| wire::live(events, daemon.infer).boxed()),
        };
        let events = events
            .map_err(Error::from)?
            .filter(move |event| future::ready(!(no_tokens && matches!(event.kind, Some(Kind::Token(_))))))
            .map(Ok)
            .chain(stream::once(async { Err(Error::from(WatchError::Stopped).into()) }));
        Ok(Response::new(events.boxed()))
    }

    async fn ask(&self, request: Request<proto::AskRequest>) -> Reply<Self::AskStream> {
        let caller = Caller::new(&self.daemon, &request)?;
        Ok(Response::new(ask::start(request.into_inner(), &caller).await?.boxed()))
    }

    async fn read(&self, request: Request<proto::ReadRequest>) -> Reply<proto::Text> {
        let caller = Caller::new(&self.daemon, &request)?;
        reply(text::read(request.into_inner(), &caller).await)
    }

    async fn find(&self, request: Request<proto::FindRequest>) -> Reply<proto::Found> {
        let caller = Caller::new(&self.daemon, &request)?;
        reply(text::find(request.into_inner(), &caller).await)
    }

    async fn get_status(&self, _: Request<proto::GetStatusRequest>) -> Reply<proto::DaemonStatus> {
        Ok(Response::new(proto::DaemonStatus { tcp: self.tcp.borrow().clone(), ..(&self.daemon).into() }))
    }

    async fn query_history(
        &self,
        request: Request<proto::QueryHistoryRequest>,
    ) -> Reply<proto::QueryHistoryResponse> {
        let found = self.daemon.sinks.history.query(history::query(request.into_inner())?).await;
        reply(found.map(|readings| proto::QueryHistoryResponse {
            readings: readings.into_iter().map(Into::into).collect(),
        }))
    }

    async fn list_sources(&self, _: Request<proto::ListSourcesRequest>) -> Reply<proto::Sources> {
        reply(self.daemon.sources().await)
    }

    async fn get_watch(&self, request: Request<proto::GetWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.daemon.bus.status_of(&request.get_ref().name))
    }

    async fn get_crop(&self, request: Request<proto::GetCropRequest>) -> Reply<proto::Crop> {
        let crop = self.daemon.watches.crop(&request.get_ref().name).await.map_err(Error::from)?;
        let png = task::spawn_blocking(move || crop.picture.to_png()).await.map_err(Error::from)?;
        Ok(Response::new(proto::Crop { png: png.map_err(|error| Status::internal(error.to_string()))? }))
    }

    async fn add_watch(&self, request: Request<proto::AddWatchRequest>) -> Reply<proto::WatchStatus> {
        self.daemon.check_configured()?;
        reply(self.daemon.watches.add(spec(request.into_inner().watch)?))
    }

    async fn update_watch(&self, request: Request<proto::UpdateWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.daemon.watches.change(spec(request.into_inner().watch)?))
    }

    async fn pause_watch(&self, request: Request<proto::PauseWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.daemon.watches.set_paused(&request.get_ref().name, true))
    }

    async fn resume_watch(&self, request: Request<proto::ResumeWatchRequest>) -> Reply<proto::WatchStatus> {
        reply(self.daemon.watches.set_paused(&request.get_ref().name, false))
    }

    async fn remove_watch(
        &self,
        request: Request<proto::RemoveWatchRequest>,
    ) -> Reply<proto::RemoveWatchResponse> {
        reply(self.daemon.watches.remove(&request.get_ref().name).map(|()| proto::RemoveWatchResponse {}))
    }

    async fn teach(&self, request: Request<proto::TeachRequest>) -> Reply<proto::TeachResponse> {
        let proto::TeachRequest { name, lesson } = request.into_inner();
        let characters = match lesson {
            Some(Lesson::Text(text)) => self.daemon.teach(&name, None, text).await,
            Some(Lesson::Forget(true)) => self.daemon.forget_font(&name).await.map(|()| String::new()),
            _ => Err(Error::invalid("give the `text` that the region shows, or set `forget`")),
        };
        reply(characters.map(|characters| proto::TeachResponse { characters }))
    }

    async fn unload_model(&self, _: Request<proto::UnloadModelRequest>) -> Reply<proto::UnloadModelResponse> {
        self.daemon.infer.unload().await;
        Ok(Response::new(proto::UnloadModelResponse {}))
    }

    async fn open_page(&self, _: Request<proto::OpenPageRequest>) -> Reply<proto::Page> {
        reply((self.open_page)())
    }
}
