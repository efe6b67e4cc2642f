//! The parameters of a PipeWire stream, in its binary format: SPA PODs. The numbers are those of SPA's headers.
//!
//! A POD is the size of its body, its type, and the body, padded to eight bytes. All that is used here is made
//! of 32-bit words.

use std::time::Duration;

const ID: u32 = 3;
const INT: u32 = 4;
const RECTANGLE: u32 = 0xa;
const FRACTION: u32 = 0xb;
const OBJECT: u32 = 0xf;
const CHOICE: u32 = 0x13;
/// Kinds of choice. The first value of each is the preferred one.
const RANGE: u32 = 1;
const ENUM: u32 = 3;
const FLAGS: u32 = 4;

/// Each kind of object, with the id of the parameter that it is.
const FORMAT_OFFER: [u32; 2] = [0x40003, 3];
const BUFFERS: [u32; 2] = [0x40004, 5];
const META: [u32; 2] = [0x40005, 6];
/// The id of the parameter that tells the format which was agreed.
pub const PARAM_FORMAT: u32 = 4;

const MEDIA_TYPE: u32 = 1;
const MEDIA_SUBTYPE: u32 = 2;
const PIXEL_FORMAT: u32 = 0x20001;
const SIZE: u32 = 0x20003;
const FRAME_RATE: u32 = 0x20004;
const MAX_FRAME_RATE: u32 = 0x20005;
const DATA_TYPE: u32 = 6;
const META_TYPE: u32 = 1;
const META_SIZE: u32 = 2;

const VIDEO: u32 = 2;
const RAW: u32 = 1;
const RGBX: u32 = 7;
const BGRX: u32 = 8;
const RGBA: u32 = 0xb;
const BGRA: u32 = 0xc;
/// Plain and shared memory. A DMA buffer would need a graphics API.
const MEMORY: u32 = 1 << 1 | 1 << 2;
pub const META_HEADER: u32 = 1;
pub const META_CROP: u32 = 2;

/// PipeWire reads a POD in place, so it is kept in words of eight bytes.
pub type Pod = Vec<u64>;

/// The format that was agreed. A pixel has four bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub size: (u32, u32),
    pub has_red_first: bool,
}

/// The formats that can be read, with a wish for no more than one frame in each `interval`.
pub fn offer(interval: Duration) -> Pod {
    let rate = interval.as_secs_f64().recip().ceil() as u32;
    object(
        FORMAT_OFFER,
        [
            (MEDIA_TYPE, pod(ID, &[VIDEO])),
            (MEDIA_SUBTYPE, pod(ID, &[RAW])),
            (PIXEL_FORMAT, choice(ENUM, ID, [[BGRX], [BGRX], [BGRA], [RGBX], [RGBA]])),
            (SIZE, choice(RANGE, RECTANGLE, [[1920, 1080], [1, 1], [16384, 16384]])),
            (FRAME_RATE, choice(RANGE, FRACTION, [[0, 1], [0, 1], [1000, 1]])),
            (MAX_FRAME_RATE, choice(RANGE, FRACTION, [[rate, 1], [0, 1], [rate, 1]])),
        ],
    )
}

/// What is asked of the buffers, once the format is agreed.
pub fn buffer_needs() -> [Pod; 3] {
    let meta = |kind, size| object(META, [(META_TYPE, pod(ID, &[kind])), (META_SIZE, pod(INT, &[size]))]);
    [
        object(BUFFERS, [(DATA_TYPE, choice(FLAGS, INT, [[MEMORY]]))]),
        meta(META_HEADER, 32),
        meta(META_CROP, 16),
    ]
}

impl Format {
    /// Reads the body of a format object.
    pub fn parse(body: &[u32]) -> Option<Self> {
        let has_red_first = match *property(body, PIXEL_FORMAT)?.first()? {
            RGBX | RGBA => true,
            BGRX | BGRA => false,
            _ => return None,
        };
        let &[width, height] = property(body, SIZE)?.first_chunk()?;
        Some(Self { size: (width, height), has_red_first })
    }
}

/// The words of a property's value. Of a choice, the preferred value comes first.
fn property(body: &[u32], wanted: u32) -> Option<&[u32]> {
    let mut rest = body.get(2..)?;
    loop {
        let (&[key, _flags, size, kind], after) = rest.split_first_chunk()?;
        if key == wanted {
            return after.get(if kind == CHOICE { 4 } else { 0 }..size as usize / 4);
        }
        rest = after.get((size as usize).div_ceil(8) * 2..)?;
    }
}

fn pod(kind: u32, body: &[u32]) -> Vec<u32> {
    let mut words = [&[4 * body.len() as u32, kind], body].concat();
    words.resize(words.len().next_multiple_of(2), 0);
    words
}

fn choice<const N: usize>(how: u32, kind: u32, values: impl AsRef<[[u32; N]]>) -> Vec<u32> {
    pod(CHOICE, &[&[how, 0, 4 * N as u32, kind], values.as_ref().as_flattened()].concat())
}

fn object(kind: [u32; 2], properties: impl IntoIterator<Item = (u32, Vec<u32>)>) -> Pod {
    let properties = properties.into_iter().flat_map(|(key, value)| [vec![key, 0], value]).flatten();
    bytemuck::pod_collect_to_vec(&pod(OBJECT, &kind.into_iter().chain(properties).collect::<Vec<_>>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_is_read_and_no_part_of_one_is() {
        let offer = offer(Duration::from_millis(100));
        let body = &bytemuck::cast_slice::<u64, u32>(&offer)[2..];
        assert_eq!(Format::parse(body), Some(Format { size: (1920, 1080), has_red_first: false }));
        assert_eq!(property(body, MAX_FRAME_RATE).unwrap()[..2], [10, 1]);
        assert!((0..30).all(|length| Format::parse(&body[..length]).is_none()));
    }
}
