//! Text that arrives a token at a time, sometimes in the middle of a character.

use encoding_rs::{Decoder, UTF_8};

pub struct Utf8Text {
    decoder: Decoder,
    text: String,
}

impl Default for Utf8Text {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder_without_bom_handling(), text: String::new() }
    }
}

impl Utf8Text {
    pub fn push(&mut self, bytes: &[u8]) {
        self.text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        // With that much room, all of the bytes are read.
        _ = self.decoder.decode_to_string(bytes, &mut self.text, false);
    }

    /// The text, trimmed. White space at the end shows once more text follows it, so this only ever grows.
    pub fn text(&self) -> &str {
        self.text.trim()
    }
}
