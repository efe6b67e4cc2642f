//! Protobuf decoding with a limit on the number of fields. An empty message takes two bytes to send
//! and up to a hundred to hold, so the limit on a request's bytes does not bound its memory.

use std::marker::PhantomData;

use prost::{
    Message,
    bytes::{Buf, Bytes},
};
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;

use crate::{
    daemon::Error,
    limits::{Limit, REQUEST_FIELDS},
};

/// A field's key, length and contents.
const READS_PER_FIELD: usize = 3;

#[derive(Default)]
pub struct BoundedCodec<Response, Request>(PhantomData<(Response, Request)>);

impl<Response, Request> Codec for BoundedCodec<Response, Request>
where
    Response: Message + Send + 'static,
    Request: Message + Default + Send + 'static,
{
    type Encode = Response;
    type Decode = Request;
    type Encoder = ProstEncoder<Response>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::default()
    }

    fn decoder(&mut self) -> Self {
        Self(PhantomData)
    }
}

impl<Response, Request: Message + Default> Decoder for BoundedCodec<Response, Request> {
    type Item = Request;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<Request>, Status> {
        decode(bytes, REQUEST_FIELDS).map(Some).map_err(|why| Error::Invalid(why).into())
    }
}

fn decode<Request: Message + Default>(bytes: impl Buf, fields: Limit) -> Result<Request, String> {
    let mut metered = Metered { bytes, reads_left: fields.most * READS_PER_FIELD };
    match Request::decode(&mut metered) {
        _ if metered.reads_left == 0 => {
            Err(format!("too many {}: the limit is {}", fields.counts, fields.most))
        }
        decoded => decoded.map_err(|malformed| malformed.to_string()),
    }
}

/// A buffer cannot fail, so once its reads are spent this one shows bytes that no key can start with.
struct Metered<B> {
    bytes: B,
    reads_left: usize,
}

impl<B: Buf> Buf for Metered<B> {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        const ENDLESS_VARINT: &[u8] = &[0xff; 64];
        match self.reads_left {
            0 => &ENDLESS_VARINT[..ENDLESS_VARINT.len().min(self.remaining())],
            _ => self.bytes.chunk(),
        }
    }

    fn advance(&mut self, count: usize) {
        self.reads_left = self.reads_left.saturating_sub(1);
        self.bytes.advance(count);
    }

    /// Takes the bytes without copying them, which matters for an image.
    fn copy_to_bytes(&mut self, count: usize) -> Bytes {
        self.bytes.copy_to_bytes(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::{AskRequest, Decoding, Image};

    #[test]
    fn fuzz_requests() {
        let sample = AskRequest {
            question: "What is it?".to_owned(),
            images: vec![Image::from_rgb(1, 1, vec![1, 2, 3]), Image::from_watch("hud"), Image::default()],
            decoding: Some(Decoding { max_tokens: Some(300), ..Decoding::default() }),
            min_confidence: Some(0.5),
            ..AskRequest::default()
        };
        let encoded = |request: AskRequest| request.encode_to_vec();
        crate::fuzz::run(2000, &[sample.encode_to_vec()], |bytes| {
            let plain = AskRequest::decode(bytes).map(encoded).map_err(|error| error.to_string());
            // Low limits make the meter run out at each place in turn.
            for most in (1..12).chain([REQUEST_FIELDS.most]) {
                let metered = decode(bytes, Limit::new("fields", most)).map(encoded);
                let spent = metered.as_ref().is_err_and(|why| why.starts_with("too many fields"));
                assert!(metered == plain || spent && most < REQUEST_FIELDS.most);
            }
            plain.is_ok()
        });
    }
}
