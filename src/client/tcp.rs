//! Connects to a daemon on another machine.

use std::{net::IpAddr, time::Duration};

use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Uri},
};

use super::{root_cause, tuned};
use crate::proto::glanced_client::GlancedClient;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than on the socket, as a ping may wait behind an upload on a slow network.
const PING_TIMEOUT: Duration = Duration::from_secs(25);

/// Has the calls of [`Client`](super::Client), and sends a token with each.
pub type TcpClient = GlancedClient<InterceptedService<Channel, Bearer>>;

/// Adds a token to each call. The default adds none.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TcpError {
    /// The text is not quoted, as it may hold a password.
    #[error("the daemon's address must be like https://desk.example:7411, or http://127.0.0.1:7411")]
    Address,
    #[error("without TLS the token may only go to loopback: use https://")]
    Unencrypted,
    #[error("https needs the daemon's certificate, or that of its CA: name the file with --ca")]
    NoCa,
    #[error("the token must be one word of ASCII")]
    Token,
    #[error("no daemon answers at {address} ({reason})")]
    Unreachable { address: String, reason: String },
}

/// Connects to `https://HOST:PORT`, trusting only the certificates in `ca_pem`, or to `http://` on loopback.
pub async fn connect_tcp(address: &str, token: &str, ca_pem: Option<&[u8]>) -> Result<TcpClient, TcpError> {
    let uri =
        address.parse::<Uri>().ok().filter(|_| !address.contains(['@', '?'])).ok_or(TcpError::Address)?;
    let host = uri.host().ok_or(TcpError::Address)?.trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let tls = match uri.scheme_str() {
        Some("https") => {
            let ca = Certificate::from_pem(ca_pem.ok_or(TcpError::NoCa)?);
            Some(ClientTlsConfig::new().ca_certificate(ca).domain_name(host).timeout(CONNECT_PATIENCE))
        }
        Some("http") if is_loopback => None,
        Some("http") => return Err(TcpError::Unencrypted),
        _ => return Err(TcpError::Address),
    };
    let mut header: AsciiMetadataValue =
        format!("Bearer {}", token.trim()).parse().map_err(|_| TcpError::Token)?;
    header.set_sensitive(true);
    let connect = async {
        let endpoint =
            tuned(Endpoint::from(uri)).connect_timeout(CONNECT_PATIENCE).keep_alive_timeout(PING_TIMEOUT);
        tls.into_iter().try_fold(endpoint, Endpoint::tls_config)?.connect().await
    };
    let channel = connect.await.map_err(|error| TcpError::Unreachable {
        address: address.to_owned(),
        reason: root_cause(&error).to_string(),
    })?;
    Ok(Bearer(Some(header)).on(channel))
}

impl Bearer {
    pub(crate) fn on(self, channel: Channel) -> TcpClient {
        GlancedClient::with_interceptor(channel, self).max_decoding_message_size(usize::MAX)
    }
}
