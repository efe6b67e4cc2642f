//! Limits on what users and clients supply. Each lies well above real use and is checked before
//! the allocation that it guards.

pub const IMAGE_BYTES: Limit = Limit::new("bytes in an image file", 32 << 20);
pub const IMAGE_PIXELS: Limit = Limit::new("pixels in an image", 64_000_000);
/// A tile is stretched across before it is shrunk down, so a thin picture costs by its height.
pub const IMAGE_SIDE: Limit = Limit::new("pixels along a side of an image", 32_768);
pub const REQUEST_BYTES: Limit = Limit::new("bytes in a request", 64 << 20);
pub const REQUEST_FIELDS: Limit = Limit::new("fields in a request", 65_536);
pub const REQUEST_IMAGES: Limit = Limit::new("images in a request", 64);
pub const REQUEST_PIXELS: Limit = Limit::new("pixels in a request's images", 128_000_000);
pub const REQUEST_MESSAGES: Limit = Limit::new("messages in a request", 512);
pub const PROMPT_BYTES: Limit = Limit::new("bytes of text in a request", 256 << 10);
pub const ANSWER_TOKENS: Limit = Limit::new("tokens in an answer", 32_768);
pub const IMAGE_TOKENS: Limit = Limit::new("image tokens in a view", 1024);
pub const CHOICES: Limit = Limit::new("choices", 256);
pub const CHOICE_BYTES: Limit = Limit::new("bytes in a choice", 256);
pub const PATTERN_BYTES: Limit = Limit::new("bytes in a pattern", 1024);
pub const SCHEMA_BYTES: Limit = Limit::new("bytes in a schema", 16 << 10);
pub const SCHEMA_DEPTH: Limit = Limit::new("levels of nesting in a schema", 16);
pub const WATCHES: Limit = Limit::new("watches", 1024);
pub const VIEWED_SOURCES: Limit = Limit::new("windows and displays that clients look at", 32);
pub const SUBSCRIBERS: Limit = Limit::new("subscribers", 1024);
pub const TRIGGERS: Limit = Limit::new("triggers", 1024);
pub const MIRRORS: Limit = Limit::new("mirrors", 1024);
pub const HISTORY_PAGE: Limit = Limit::new("readings in one query", 10_000);
pub const SEARCH_BYTES: Limit = Limit::new("bytes in a search", 1024);
pub const SEARCH_WORDS: Limit = Limit::new("words in a search", 32);
pub const QUEUED_ASKS: Limit = Limit::new("asks waiting for the model", 64);
pub const MODEL_HEADER_BYTES: Limit = Limit::new("bytes in a model's header, config or tokenizer", 128 << 20);
pub const MODEL_ENTRIES: Limit = Limit::new("keys or tensors in a model file", 16_384);
pub const MODEL_LAYERS: Limit = Limit::new("layers in a model", 256);
pub const MODEL_VOCABULARY: Limit = Limit::new("tokens in a vocabulary", 1 << 20);
pub const CONFIG_BYTES: Limit = Limit::new("bytes in a config file", 4 << 20);
pub const NAME_BYTES: Limit = Limit::new("bytes in a name", 128);
pub const TITLE_BYTES: Limit = Limit::new("bytes in the name of a window or display", 1024);
pub const VIDEO_NAME_BYTES: Limit = Limit::new("bytes in the address of a video", 4096);
pub const IGNORE_BOXES: Limit = Limit::new("ignore boxes", 64);
pub const WEB_CONNECTIONS: Limit = Limit::new("connections to the page", 128);
pub const WEB_REQUEST_BYTES: Limit = Limit::new("bytes in a request from the page", 1 << 20);
pub const STYLE_BYTES: Limit = Limit::new("bytes in a style sheet", 4 << 20);
pub const REMOTE_IN_FLIGHT: Limit = Limit::new("requests in flight", 1024);
pub const REMOTE_RETRIES: Limit = Limit::new("retries", 10);
pub const REMOTE_REPLY_BYTES: Limit = Limit::new("bytes in a server's reply", 1 << 20);
/// A reply may be longer by this for each token that was asked for: each comes with its rivals.
pub const REMOTE_BYTES_A_TOKEN: usize = 2 << 10;
pub const SECRET_BYTES: Limit = Limit::new("bytes in a key or token", 8 << 10);
pub const TCP_CONNECTIONS: Limit = Limit::new("connections over TCP", 256);
pub const PEM_BYTES: Limit = Limit::new("bytes in a certificate or key file", 1 << 20);
pub const OCR_NETWORK_BYTES: Limit = Limit::new("bytes in an OCR network", 512 << 20);
pub const OCR_SETTINGS_BYTES: Limit = Limit::new("bytes in an OCR network's settings", 4 << 20);
pub const GLYPHS: Limit = Limit::new("glyphs in a watch's font", 256);
pub const TAUGHT_WATCHES: Limit = Limit::new("watches with taught glyphs", 1024);
pub const THREADS: Limit = Limit::new("threads", 512);
pub const CONTEXT_TOKENS: Limit = Limit::new("tokens of context", 1 << 18);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub counts: &'static str,
    pub most: usize,
}

impl Limit {
    pub const fn new(counts: &'static str, most: usize) -> Self {
        Self { counts, most }
    }

    pub fn check(self, found: usize) -> Result<(), OverLimit> {
        if found > self.most { Err(OverLimit { limit: self, found }) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("too many {}: {found}, and the limit is {}", limit.counts, limit.most)]
pub struct OverLimit {
    pub limit: Limit,
    pub found: usize,
}
