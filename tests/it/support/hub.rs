//! A model hub on loopback that keeps every request waiting until it is told to refuse them all.

use axum::{Router, http::StatusCode};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Home;

pub struct MockHub {
    url: String,
    refusing: CancellationToken,
}

impl MockHub {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let refusing = CancellationToken::new();
        let told = refusing.clone();
        let answer = move || async move {
            told.cancelled().await;
            StatusCode::FORBIDDEN
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, refusing }
    }

    pub fn refuse(&self) {
        self.refusing.cancel();
    }

    /// A home folder that uses this hub, and has downloaded nothing.
    pub fn home(&self) -> Home {
        Self::home_for(&self.url)
    }

    pub fn home_for(url: &str) -> Home {
        let home = Home::new();
        let cache = home.path("hub").display().to_string();
        home.with_env("HF_ENDPOINT", url)
            .with_env("HF_HOME", &cache)
            .with_env("HF_HUB_CACHE", cache)
            .with_env("NO_PROXY", "127.0.0.1")
    }
}
