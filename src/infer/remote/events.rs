//! The data of server-sent events, up to a limit on the whole stream.
//!
//! `eventsource-stream` would do worse: it panics on a byte order mark, and drops a last event that lacks
//! its blank line.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, Take};

use super::Fault;
use crate::limits::Limit;

pub struct Events<R> {
    reader: Take<R>,
    limit: Limit,
}

impl<R: AsyncBufRead + Unpin> Events<R> {
    pub fn new(reader: R, limit: Limit) -> Self {
        Self { reader: reader.take(limit.most as u64 + 1), limit }
    }

    /// `None` at the end. A last event that lacks its blank line counts.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let (mut data, mut line) = (Vec::new(), Vec::new());
        loop {
            line.clear();
            let read = self.reader.read_until(b'\n', &mut line).await;
            let ended = self.checked(read)? == 0;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if let Some(more) = line.strip_prefix(b"data:") {
                data.extend(more.trim_ascii());
            } else if ended || (line.is_empty() && !data.is_empty()) {
                return Ok(Some(data).filter(|data| !data.is_empty()));
            }
        }
    }

    /// For a body that is no stream.
    pub async fn whole(&mut self) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        let read = self.reader.read_to_end(&mut body).await;
        self.checked(read).map(|_| body)
    }

    fn checked(&self, read: io::Result<usize>) -> Result<usize, Fault> {
        let total = self.limit.most + 1 - self.reader.limit() as usize;
        self.limit.check(total).map_err(|over| Fault::Foreign(over.to_string()))?;
        read.map_err(|error| Fault::broken(&error))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::BufReader;

    use super::*;

    #[tokio::test]
    async fn events_are_found_wherever_the_network_cuts_them() {
        let stream = "\u{feff}data: é\r\n\r\n: ping\n\nevent: x\ndata:[1,\ndata: 2]\n\n\ndata: [DONE]";
        for size in 1..8 {
            let reader = BufReader::with_capacity(size, stream.as_bytes());
            let mut events = Events::new(reader, Limit::new("bytes", stream.len()));
            for expected in [Some("é"), Some("[1,2]"), Some("[DONE]"), None] {
                assert_eq!(events.next().await.ok().unwrap().as_deref(), expected.map(str::as_bytes));
            }
        }
    }
}
