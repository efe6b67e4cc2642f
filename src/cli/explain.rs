//! An error as one line for the user.

use std::error::Error;

use tonic::Status;

/// In mid-stream, the transport reports a missed ping just as it does a closed socket.
const CONNECTION_LOST: &str =
    "the connection to the daemon broke: it has ended, or is suspended or hung; resume or restart it";

/// An error and its causes in one sentence, leaving out those that it already quotes.
pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Status>() {
        // Only a status that the transport made up has a source.
        Some(status) if status.source().is_some() => CONNECTION_LOST.to_owned(),
        Some(status) => status.message().to_owned(),
        None => error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |told, cause| {
            if told.contains(&cause) { told } else { format!("{told}: {cause}") }
        }),
    }
}
