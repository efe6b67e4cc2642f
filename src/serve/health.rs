//! The standard health service, which follows the model and whatever else is in the way.

use tokio::sync::watch;
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{Standing, glanced_server::SERVICE_NAME};
use crate::infer::{Infer, ModelState};

/// The empty name stands for the whole server.
const SERVICES: [&str; 2] = ["", SERVICE_NAME];

pub async fn follow(reporter: &HealthReporter, infer: &Infer, mut standing: watch::Receiver<Standing>) {
    let mut reported = None;
    loop {
        let (reconfigured, mut model) = (infer.reconfigured(), infer.state());
        let hindered = standing.borrow_and_update().obstacle.is_some();
        let status = match *model.borrow_and_update() {
            _ if hindered => ServingStatus::NotServing,
            // An unloaded model is at rest: the next request loads it.
            ModelState::Ready { .. } | ModelState::Remote | ModelState::Unloaded => ServingStatus::Serving,
            ModelState::Loading(_) | ModelState::Failed(_) => ServingStatus::NotServing,
        };
        if reported.replace(status) != Some(status) {
            report(reporter, status).await;
        }
        tokio::select! {
            Ok(()) = model.changed() => {}
            Ok(()) = standing.changed() => {}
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
