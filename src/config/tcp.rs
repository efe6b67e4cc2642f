//! The `[tcp]` table.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::values;
use crate::spec::{KeyError, one_of};

const ACCESS: [(&str, Access); 3] =
    [("read", Access::Read), ("ask", Access::Ask), ("control", Access::Control)];

/// Always has `tls` unless `listen` is on loopback.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TcpSettings {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// Without one, the daemon makes a token and keeps it in its data folder.
    pub token_file: Option<PathBuf>,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TlsFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
}

/// What the token allows. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    Ask,
    Control,
}

impl Access {
    pub fn name(self) -> &'static str {
        ACCESS[self as usize].0
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that starts with [tcp]")]
pub(super) struct RawTcp {
    listen: Option<String>,
    cert: Option<String>,
    key: Option<String>,
    token_file: Option<String>,
    access: Option<String>,
}

impl RawTcp {
    pub fn resolve(&self, config: &Path) -> Result<TcpSettings, KeyError> {
        let listen: SocketAddr =
            self.listen.as_deref().and_then(|it| it.trim().parse().ok()).ok_or_else(|| {
                KeyError::new(
                    "listen",
                    "needs an IP address and a port, such as \"0.0.0.0:7411\" or \"[::1]:7411\"",
                )
            })?;
        let file = |key, typed: &Option<String>| {
            typed.as_deref().map(|it| values::file(key, it, config)).transpose()
        };
        let tls = match (file("cert", &self.cert)?, file("key", &self.key)?) {
            (Some(cert), Some(key)) => Some(TlsFiles { cert, key }),
            (Some(_), None) => return Err(KeyError::new("cert", "needs `key` too")),
            (None, Some(_)) => return Err(KeyError::new("key", "needs `cert` too")),
            (None, None) if listen.ip().is_loopback() => None,
            (None, None) => {
                return Err(KeyError::new(
                    "listen",
                    "any address but loopback needs TLS: give `cert` and `key`",
                ));
            }
        };
        Ok(TcpSettings {
            listen,
            tls,
            token_file: file("token_file", &self.token_file)?,
            access: self.access.as_deref().map_or(Ok(Access::Ask), |it| one_of("access", it, &ACCESS))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn only_loopback_may_go_without_tls() {
        let parse = |listen, rest| {
            Config::parse(&format!("[tcp]\nlisten = '{listen}:1'\n{rest}"), "/c.toml".as_ref())
        };
        for listen in ["127.0.0.1", "127.8.0.1", "[::1]"] {
            assert_eq!(parse(listen, "").unwrap().tcp.unwrap().tls, None);
        }
        for listen in ["0.0.0.0", "[::]", "192.0.2.1"] {
            assert!(
                parse(listen, "").unwrap_err().to_string().contains(":2: `listen`: any address but loopback")
            );
            assert!(parse(listen, "cert = 'a'").is_err() && parse(listen, "key = 'b'").is_err());
            assert!(parse(listen, "cert = 'a'\nkey = 'b'").unwrap().tcp.unwrap().tls.is_some());
        }
    }
}
