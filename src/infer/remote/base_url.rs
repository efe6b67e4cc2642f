//! The address of a server. It holds no secret, so it may be printed anywhere.

use std::{fmt, net::IpAddr, str::FromStr};

use reqwest::Url;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BaseUrl(Url);

/// No error quotes the text, which may hold a password.
impl FromStr for BaseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or("must be a URL such as http://gpu.example:8000/v1")?;
        if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some()
        {
            return Err("may hold no user, password or query: put the key in GLANCED_API_KEY");
        }
        let path = url.path().trim_end_matches('/').to_owned();
        if path.ends_with("/completions") {
            return Err("must be the base that ends in /v1, without /chat/completions");
        }
        url.set_path(if path.is_empty() { "/v1" } else { &path });
        Ok(Self(url))
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl BaseUrl {
    /// Tells people where their pixels go.
    pub fn notice(&self) -> String {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let remark = if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            // A port on loopback may be one end of a tunnel.
            ", unless that server runs the model here"
        } else if self.is_encrypted() {
            ""
        } else {
            ", unencrypted"
        };
        format!("pixels leave the machine for {self}{remark}")
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notice_has_the_tidied_url_and_what_is_known_of_the_way_there() {
        for (typed, told) in [
            ("https://gpu.example/api/v1/", "https://gpu.example/api/v1"),
            (" http://gpu.example:8000", "http://gpu.example:8000/v1, unencrypted"),
            ("http://[::1]:80/v1", "http://[::1]/v1, unless that server runs the model here"),
        ] {
            let notice = typed.parse::<BaseUrl>().unwrap().notice();
            assert_eq!(notice, format!("pixels leave the machine for {told}"));
        }
    }

    #[test]
    fn what_is_no_base_or_may_hold_a_secret_is_refused() {
        let paths =
            ["http://me:pw@a/v1", "http://pw@a/v1", "http://a/v1?key=pw", "http://a/v1/chat/completions"];
        for typed in ["", "gpu.example:8000/v1", "file:///v1"].into_iter().chain(paths) {
            assert!(typed.parse::<BaseUrl>().is_err(), "{typed}");
        }
    }
}
