//! The standard health service, which follows the model and any other blocker.

use tonic_health::{ServingStatus, server::HealthReporter};

use super::service::SERVICE_NAME;
use crate::{daemon::Handle, infer::ModelState};

/// The empty name stands for the whole server.
const SERVICES: [&str; 2] = ["", SERVICE_NAME];

pub async fn follow(reporter: &HealthReporter, daemon: &Handle) {
    let (infer, mut daemon_status, mut reported) = (&daemon.infer, daemon.status(), None);
    loop {
        let (reconfigured, mut model) = (infer.reconfigured(), infer.state());
        let is_blocked = daemon_status.borrow_and_update().blocker.is_some();
        let status = match *model.borrow_and_update() {
            _ if is_blocked => ServingStatus::NotServing,
            // An unloaded model is healthy, as the next request loads it.
            ModelState::Ready { .. } | ModelState::Remote | ModelState::Unloaded => ServingStatus::Serving,
            ModelState::Loading(_) | ModelState::Failed(_) => ServingStatus::NotServing,
        };
        if reported.replace(status) != Some(status) {
            report(reporter, status).await;
        }
        tokio::select! {
            Ok(()) = model.changed() => {}
            Ok(()) = daemon_status.changed() => {}
            () = reconfigured => {}
        }
    }
}

async fn report(reporter: &HealthReporter, status: ServingStatus) {
    for service in SERVICES {
        reporter.set_service_status(service, status).await;
    }
}

/// Tells those who watch the health that the daemon is going, and ends their streams.
pub async fn close(mut reporter: HealthReporter) {
    report(&reporter, ServingStatus::NotServing).await;
    for service in SERVICES {
        reporter.clear_service_status(service).await;
    }
}
