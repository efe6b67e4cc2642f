//! One session of the ScreenCast portal, from the user's consent to its end.

use std::{fmt::Display, pin::pin, sync::Arc, time::Duration};

use ashpd::{
    desktop::{
        PersistMode, ResponseError,
        screencast::{Screencast, SelectSourcesOptions, SourceType},
    },
    zbus::Connection,
};
use futures::StreamExt;
use tokio::{
    sync::{Mutex, oneshot},
    time::{sleep, timeout},
};

use super::{consent::Consent, pipewire, receiver::Receiver};
use crate::capture::{State, Target, feed::End, pushed::Feed};

const RESUME: &str = "pause and resume its watches";
/// A restore that takes longer than this has turned into a dialog.
const RESTORE: Duration = Duration::from_secs(2);
/// When a session closes, PipeWire may say so before the portal does, and the portal before the screen's lock.
const CLOSING: Duration = Duration::from_secs(1);

/// The dialog does not say which watch it is for, so only one is open at a time.
static DIALOG: Mutex<()> = Mutex::const_new(());

/// Sends the feed frames until the sharing ends. Dropping the future closes the connection, and so the session.
pub async fn share(target: &Target, interval: Duration, feed: &Arc<Feed>) -> End {
    let (Ok(end) | Err(end)) = try_share(target, interval, feed).await;
    end
}

async fn try_share(target: &Target, interval: Duration, feed: &Arc<Feed>) -> Result<End, End> {
    let library = pipewire::library().map_err(|cause| {
        End::Failed(
            State::Unsupported.because(format!("Wayland capture needs PipeWire: {cause}; install it")),
        )
    })?;
    let bus = Connection::session().await.map_err(no_portal)?;
    if is_locked(&bus).await {
        return Err(locked());
    }
    let consent = Consent::of(target).map_err(no_portal)?;
    let token = consent.token();
    let dialog = if token.is_none() { Some(DIALOG.lock().await) } else { None };

    let portal = Screencast::with_connection(bus.clone()).await.map_err(no_portal)?;
    let session = portal.create_session(Default::default()).await.map_err(no_portal)?;
    let mut closed = pin!(session.receive_closed().await.map_err(no_portal)?);
    let options = SelectSourcesOptions::default()
        .set_sources(if target.is_display() { SourceType::MONITOR } else { SourceType::WINDOW })
        .set_persist_mode(PersistMode::ExplicitlyRevoked)
        .set_restore_token(token.as_deref());
    let selected = portal.select_sources(&session, options).await.and_then(|request| request.response());
    selected.map_err(no_portal).inspect_err(|_| consent.forget())?;

    let mut starting = pin!(portal.start(&session, None, Default::default()));
    let started = match timeout(if token.is_some() { RESTORE } else { Duration::ZERO }, &mut starting).await {
        Ok(started) => started,
        Err(_) => {
            feed.await_frame(
                State::AwaitingConsent.because(format!("pick the {target} in the desktop's dialog")),
            );
            starting.await
        }
    };
    // Another try could open the dialog again, so every failure here is final.
    let streams = started.and_then(|request| request.response()).map_err(|cause| {
        End::Final(match cause {
            ashpd::Error::Response(ResponseError::Cancelled) => State::PermissionDenied
                .because(format!("sharing the {target} was refused; to be asked again, {RESUME}")),
            _ => State::Disconnected
                .because(format!("the desktop cannot share the {target}: {cause}; to try again, {RESUME}")),
        })
    })?;
    drop(dialog);
    // Each token works once.
    let can_restore = streams.restore_token().is_some_and(|token| {
        consent
            .keep(token)
            .inspect_err(|cause| tracing::warn!("cannot store the consent to capture: {cause}"))
            .is_ok()
    });
    let failed = |cause: &dyn Display| {
        let why = State::Disconnected.because(format!("the pictures of the {target} have stopped: {cause}"));
        if can_restore { End::Failed(why) } else { End::Final(why) }
    };
    feed.await_frame(State::Connecting.because(format!("waiting for a picture of the {target}")));

    let stream = streams.streams().first().ok_or_else(|| failed(&"the desktop shares nothing"))?;
    // A desktop that cannot share windows may offer a display, in which excluded windows would be seen.
    if !target.is_display() && stream.source_type().is_some_and(|kind| kind != SourceType::WINDOW) {
        consent.forget();
        let why = "the desktop shared a display and not a window; watch a `display`";
        return Err(End::Final(State::Unsupported.because(why)));
    }
    let remote =
        portal.open_pipe_wire_remote(&session, Default::default()).await.map_err(|cause| failed(&cause))?;
    let width_in_points = stream.size().filter(|_| target.is_display()).map(|(width, _)| width);
    let (tell_end, ended) = oneshot::channel();
    let receiver = Receiver::new(feed.clone(), width_in_points, tell_end);
    let _stream = pipewire::Stream::connect(library, remote, stream.pipe_wire_node_id(), interval, receiver)
        .map_err(|cause| failed(&cause))?;

    let lost = tokio::select! {
        _ = closed.next() => None,
        cause = ended => Some(cause.unwrap_or_default()),
    };
    feed.suspend();
    if let Some(cause) = lost
        && timeout(CLOSING, closed.next()).await.is_err()
    {
        return Ok(failed(&cause));
    }
    sleep(CLOSING).await;
    if can_restore && is_locked(&bus).await {
        return Ok(locked());
    }
    Ok(End::Final(
        State::Stopped
            .because(format!("sharing the {target} was stopped, or it has closed; to go on, {RESUME}")),
    ))
}

fn no_portal(cause: impl Display) -> End {
    End::Failed(State::Disconnected.because(format!(
        "cannot reach the ScreenCast portal: {cause}; install xdg-desktop-portal and your desktop's back end for it"
    )))
}

fn locked() -> End {
    End::Failed(State::Hidden.because("the screen is locked; capture goes on when it is not"))
}

/// GNOME closes every session when it locks the screen, and starts none until it is unlocked.
async fn is_locked(bus: &Connection) -> bool {
    const SAVER: Option<&str> = Some("org.gnome.ScreenSaver");
    let reply = bus.call_method(SAVER, "/org/gnome/ScreenSaver", SAVER, "GetActive", &()).await;
    reply.is_ok_and(|reply| reply.body().deserialize().unwrap_or(false))
}
