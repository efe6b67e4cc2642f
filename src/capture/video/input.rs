//! How ffmpeg is told to open each kind of video.

use std::path::Path;

use crate::{
    capture::{State, Unavailable, ffmpeg::Input},
    spec::{StreamUrl, Video},
};

/// Decodes each frame as it comes. ffmpeg's usual threads each hold one back.
const AT_ONCE: [&str; 2] = ["-thread_type", "slice"];
/// `file` is not among them, so a playlist from the network cannot name one.
const PROTOCOLS: &str = "pipe,tcp,tls,udp,rtp,srt,rtmp,rtmps,http,https,httpproxy,crypto";

pub fn of(video: &Video) -> Result<Input, Unavailable> {
    let device = |options: &[&'static str], name| Input {
        options: [&AT_ONCE, options].concat(),
        name,
        script: String::new(),
    };
    Ok(match video {
        Video::Stream(url) => stream(url),
        Video::V4l2(path) => device(&["-f", "v4l2"], existing(path)?.into()),
        // Without a rate ffmpeg asks for 29.97 frames a second, which most cameras refuse.
        Video::AvFoundation(name) => {
            device(&["-f", "avfoundation", "-framerate", "30"], format!("{name}:none").into())
        }
        Video::File(path) => {
            let mut input = Input::file(existing(path)?);
            input.options.push("-re");
            input
        }
    })
}

/// Whether the frames carry the times at which they were made. Over HTTP they may not.
pub fn has_live_times(video: &Video) -> bool {
    matches!(video, Video::Stream(url) if !url.scheme.starts_with("http"))
}

fn existing(path: &Path) -> Result<&Path, Unavailable> {
    let gone = |cause| {
        State::Gone.because(format!("cannot find {path:?}: {cause}; `glanced sources` lists the devices"))
    };
    path.metadata().map(|_| path).map_err(gone)
}

/// The URL goes to ffmpeg as a playlist on its standard input, since every user can read a command line.
fn stream(url: &StreamUrl) -> Input {
    let address = url.reveal();
    let mut script = format!("ffconcat version 1.0\nfile '{}'\n", address.replace('\'', r"'\''"));
    script += "option analyzeduration 500000\noption rtsp_transport tcp\n";
    let mut options =
        [AT_ONCE, ["-probesize", "32"], ["-f", "concat"], ["-safe", "0"], ["-protocol_whitelist", PROTOCOLS]]
            .concat();
    // A server sends a playlist's segments, or a file, faster than they play.
    let path = address.split('?').next().unwrap_or_default().to_lowercase();
    if !has_live_times(&Video::Stream(url.clone()))
        && [".m3u8", ".mpd", ".mp4", ".mkv", ".webm", ".mov"].iter().any(|end| path.ends_with(end))
    {
        options.push("-re");
    }
    Input { options, name: "pipe:0".into(), script }
}
