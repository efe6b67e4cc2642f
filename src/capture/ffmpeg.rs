//! A video's frames, decoded by the ffmpeg program and streamed over a pipe.

use std::{
    error::Error,
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    num::NonZeroU32,
    path::Path,
    process::{ChildStdout, Stdio},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use image::RgbImage;
use parking_lot::Mutex;

use crate::{
    limits,
    os::child::{self, Supervised},
    picture::Picture,
};

/// Prints each frame's time, in microseconds, to standard error before the frame is written.
const PRINT_TIMES: &str = r"settb=AVTB,setpts=PTS-STARTPTS,metadata=mode=add:key=glanced:value=1,metadata=mode=print:key=glanced:direct=1:file='pipe\:2'";
/// How long to wait for a frame's time. It is sent before the frame, so only a broken ffmpeg takes this long.
const TIME_WAIT: Duration = Duration::from_secs(30);
const HEADER_BYTES: u64 = 64;

#[derive(Clone, Debug)]
pub struct Frame {
    pub picture: Picture,
    /// The time since the video's start.
    pub offset: Duration,
}

/// What ffmpeg is to read.
pub struct Input {
    /// The options that come before the input's name.
    pub options: Vec<&'static str>,
    pub name: OsString,
    /// What ffmpeg gets on its standard input.
    pub script: String,
}

/// What ffmpeg said of a failure.
#[derive(Debug, thiserror::Error)]
#[error("ffmpeg says {first:?}")]
pub struct Complaint {
    first: String,
    pub last: String,
}

pub struct Decoder {
    /// Another thread may kill it, which ends a wait for a frame.
    pub ffmpeg: Arc<Mutex<Supervised>>,
    frames: BufReader<ChildStdout>,
    times: Receiver<Duration>,
    /// Taken when the video ends.
    log: Option<JoinHandle<Option<Complaint>>>,
}

impl Input {
    /// The prefix keeps a name such as "-x" or "http:x" a file's, and the list of protocols keeps a playlist
    /// from reaching the network.
    pub fn file(path: &Path) -> Self {
        let mut name = OsString::from("file:");
        name.push(path);
        Self { options: vec!["-protocol_whitelist", "file"], name, script: String::new() }
    }
}

impl Decoder {
    /// `sampling` is a filter that picks the frames.
    pub fn start(input: &Input, sampling: Option<String>) -> io::Result<Self> {
        let filters = sampling.map_or_else(|| PRINT_TIMES.to_owned(), |it| format!("{it},{PRINT_TIMES}"));
        let mut ffmpeg = Supervised::spawn(
            child::command("ffmpeg")
                .args(["-nostdin", "-v", "error"])
                .args(&input.options)
                .arg("-i")
                .arg(&input.name)
                .args([
                    "-map",
                    "0:v:0",
                    "-vf",
                    &filters,
                    "-fps_mode",
                    "passthrough",
                    "-enc_time_base",
                    "1/1000000",
                ])
                // With more threads the encoder holds frames back.
                .args(["-threads", "1", "-f", "image2pipe", "-c:v", "ppm", "-pix_fmt", "rgb24", "pipe:1"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
        )?;
        let child = &mut ffmpeg.child;
        let (frames, log) = child.stdout.take().zip(child.stderr.take()).expect("both were piped");
        // An ffmpeg that has failed already says why in its log.
        _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.script.as_bytes()));
        // A frame is larger than the usual pipe, and then crosses it in many turns.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&frames, 1 << 20);
        let (sender, times) = mpsc::channel();
        let log = Some(thread::spawn(move || read_log(log, &sender)));
        Ok(Self { ffmpeg: Arc::new(Mutex::new(ffmpeg)), frames: BufReader::new(frames), times, log })
    }

    fn read_frame(&mut self) -> Result<Option<Frame>, Box<dyn Error>> {
        let Some(image) = read_image(&mut self.frames)? else { return self.finish().map(|()| None) };
        let offset = self.times.recv_timeout(TIME_WAIT).map_err(|_| "ffmpeg gave no time for a frame")?;
        Ok(Some(Frame { picture: image.into(), offset }))
    }

    /// ffmpeg exits with 0 on a file that is cut short, so a complaint counts as failure too.
    fn finish(&mut self) -> Result<(), Box<dyn Error>> {
        let complaint = self.log.take().and_then(|log| log.join().ok()?);
        let status = self.ffmpeg.lock().wait()?;
        match complaint {
            Some(complaint) => Err(complaint.into()),
            None if status.success() => Ok(()),
            None => Err(format!("ffmpeg ended with {status}").into()),
        }
    }
}

/// An error is the last item.
impl Iterator for Decoder {
    type Item = Result<Frame, Box<dyn Error>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.log.as_ref()?;
        self.read_frame().inspect_err(|_| self.log = None).transpose()
    }
}

/// Reads one PPM image: three lines of header, then the pixels. `None` at the end of the stream.
fn read_image(stream: &mut impl BufRead) -> Result<Option<RgbImage>, Box<dyn Error>> {
    let header: Vec<String> = stream.by_ref().take(HEADER_BYTES).lines().take(3).collect::<Result<_, _>>()?;
    if header.is_empty() {
        return Ok(None);
    }
    // Waiting for an ffmpeg that is still writing would never end.
    let (width, height) = header.get(1).and_then(|size| size.split_once(' ')).ok_or("a frame has no size")?;
    let (width, height): (NonZeroU32, NonZeroU32) = (width.parse()?, height.parse()?);
    limits::IMAGE_PIXELS.check((width.get() as usize).saturating_mul(height.get() as usize))?;
    let mut image = RgbImage::new(width.get(), height.get());
    stream.read_exact(&mut image)?;
    Ok(Some(image))
}

fn read_log(log: impl Read, times: &Sender<Duration>) -> Option<Complaint> {
    let mut complaint: Option<Complaint> = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some(micros) = time_in(&line) {
            let _ = times.send(Duration::from_micros(micros.try_into().unwrap_or(0)));
        } else if !line.is_empty() && line != "glanced=1" {
            let first = complaint.map_or_else(|| line.to_string(), |earlier| earlier.first);
            complaint = Some(Complaint { first, last: line.into_owned() });
        }
    }
    complaint
}

/// Parses the time in a line such as "frame:3    pts:120000  pts_time:0.12".
fn time_in(line: &str) -> Option<i64> {
    line.rsplit_once(" pts_time:")?.0.rsplit_once(" pts:")?.1.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz;

    #[test]
    fn fuzz_frames() {
        fuzz::run(2000, &[b"P6\n2 1\n255\nabcdef"], |mut stream| {
            let (length, read) = (stream.len(), read_image(&mut stream));
            read.is_ok_and(|image| {
                assert!(image.map_or(length == 0, |image| (1..length).contains(&image.len())));
                true
            })
        });
    }

    #[test]
    fn fuzz_log() {
        let (sender, times) = mpsc::channel();
        fuzz::run(2000, &[b"frame:3    pts:120000  pts_time:0.12\nglanced=1\n"], |log| {
            let complaint = read_log(log, &sender);
            times.try_iter().count() == 1 && complaint.is_none()
        });
    }
}
