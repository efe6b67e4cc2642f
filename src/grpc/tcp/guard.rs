//! Checks each call's token and level of access, before any request is decoded.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use tonic::{Status, service::Routes};

use super::connection::Trust;
use crate::{
    config::Access,
    grpc::service::SERVICE_NAME,
    secret::{Secret, bearer},
};

pub fn wrap(routes: Routes, token: Secret, access: Access) -> Routes {
    routes.into_axum_router().layer(from_fn_with_state(Arc::new((token, access)), check)).into()
}

async fn check(State(rules): State<Arc<(Secret, Access)>>, mut request: Request, next: Next) -> Response {
    let (token, access) = &*rules;
    if !token.is(bearer(request.headers())) {
        let advice = "the token is missing or wrong: `glanced status` on the daemon's machine names its file";
        return Status::unauthenticated(advice).into_http();
    }
    if let Some(trust) = request.extensions().get::<Trust>() {
        trust.grant();
    }
    request.extensions_mut().insert(*access);
    let refusal = match needed_for(request.uri().path()) {
        Some(needed) if needed <= *access => return next.run(request).await,
        Some(needed) => format!("this call needs access = \"{}\" under [tcp]", needed.name()),
        None => "this call is not served over TCP: make it on the daemon's machine".to_owned(),
    };
    Status::permission_denied(refusal).into_http()
}

/// A call that is not listed is for the socket alone. `OpenPage` is one: the page writes the config file.
fn needed_for(path: &str) -> Option<Access> {
    match path.strip_prefix('/')?.split_once('/')? {
        (
            "grpc.health.v1.Health"
            | "grpc.reflection.v1.ServerReflection"
            | "grpc.reflection.v1alpha.ServerReflection",
            _,
        )
        | (SERVICE_NAME, "Subscribe" | "GetStatus" | "GetWatch" | "QueryHistory") => Some(Access::Read),
        (SERVICE_NAME, "Ask" | "Read" | "Find") => Some(Access::Ask),
        (
            SERVICE_NAME,
            "ListSources" | "GetCrop" | "AddWatch" | "UpdateWatch" | "PauseWatch" | "ResumeWatch"
            | "RemoveWatch" | "Teach" | "UnloadModel",
        ) => Some(Access::Control),
        _ => None,
    }
}
