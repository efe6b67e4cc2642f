//! A video's frames, decoded by the ffmpeg program and streamed over a pipe.

use std::{
    error::Error,
    ffi::OsString,
    io::{BufRead, BufReader, Read},
    num::NonZeroU32,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use image::RgbImage;

use super::{Frame, ReplayError};
use crate::{limits, os::child};

/// Prints each frame's time, in microseconds, to standard error before the frame is written.
const PRINT_TIMES: &str = r"settb=AVTB,setpts=PTS-STARTPTS,metadata=mode=add:key=glanced:value=1,metadata=mode=print:key=glanced:direct=1:file='pipe\:2'";
/// How long to wait for a frame's time. It is sent before the frame, so only a broken ffmpeg takes this long.
const TIME_WAIT: Duration = Duration::from_secs(30);
const HEADER_BYTES: u64 = 64;

pub struct Video {
    path: PathBuf,
    ffmpeg: Child,
    frames: BufReader<ChildStdout>,
    times: Receiver<Duration>,
    /// Yields ffmpeg's first complaint. Taken when the video ends.
    log: Option<JoinHandle<Option<String>>>,
}

impl Video {
    pub fn open(program: &str, path: &Path, every: Option<Duration>) -> Result<Self, ReplayError> {
        // The prefix keeps a name such as "-x" or "http:x" a file's, and the list of protocols keeps
        // a playlist from reaching the network.
        let mut input = OsString::from("file:");
        input.push(path);
        // Rounding up picks the frame that is showing at each tick, never a later one.
        let sample = every.map(|every| format!("fps=1000000/{}:round=up,", every.as_micros().max(1)));
        let mut ffmpeg = child::command(program)
            .args(["-nostdin", "-v", "error", "-protocol_whitelist", "file", "-i"])
            .arg(input)
            .args(["-map", "0:v:0", "-vf", &(sample.unwrap_or_default() + PRINT_TIMES)])
            .args(["-fps_mode", "passthrough", "-enc_time_base", "1/1000000"])
            .args(["-f", "image2pipe", "-c:v", "ppm", "-pix_fmt", "rgb24", "pipe:1"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(ReplayError::NoFfmpeg)?;
        let (frames, log) = ffmpeg.stdout.take().zip(ffmpeg.stderr.take()).expect("both were piped");
        let (sender, times) = mpsc::channel();
        let log = Some(thread::spawn(move || read_log(log, &sender)));
        Ok(Self { path: path.into(), ffmpeg, frames: BufReader::new(frames), times, log })
    }

    fn read_frame(&mut self) -> Result<Option<Frame>, Box<dyn Error>> {
        let Some(image) = read_image(&mut self.frames)? else { return self.finish().map(|()| None) };
        let offset = self.times.recv_timeout(TIME_WAIT).map_err(|_| "ffmpeg gave no time for a frame")?;
        Ok(Some(Frame { picture: image.into(), offset }))
    }

    /// ffmpeg exits with 0 on a file that is cut short, so a complaint counts as failure too.
    fn finish(&mut self) -> Result<(), Box<dyn Error>> {
        let status = self.ffmpeg.wait()?;
        match self.log.take().and_then(|log| log.join().ok()?) {
            Some(complaint) => Err(format!("ffmpeg says {complaint:?}").into()),
            None if status.success() => Ok(()),
            None => Err(format!("ffmpeg ended with {status}").into()),
        }
    }
}

impl Iterator for Video {
    type Item = Result<Frame, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.log.as_ref()?;
        let frame = self.read_frame().map_err(|cause| {
            self.log = None;
            ReplayError::Video { path: self.path.clone(), cause: cause.to_string() }
        });
        frame.transpose()
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        let _ = self.ffmpeg.kill();
        let _ = self.ffmpeg.wait();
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

fn read_log(log: impl Read, times: &Sender<Duration>) -> Option<String> {
    let mut complaint = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some(micros) = time_in(&line) {
            let _ = times.send(Duration::from_micros(micros.try_into().unwrap_or(0)));
        } else if !line.is_empty() && line != "glanced=1" {
            complaint.get_or_insert_with(|| line.into_owned());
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
