//! A stream, device or file that ffmpeg decodes.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::error::{KeyError, within};
use crate::limits;

/// ffmpeg knows many more schemes, some of which read any file or draw a picture from a script.
const SCHEMES: [&str; 7] = ["rtsp", "rtsps", "rtmp", "rtmps", "srt", "http", "https"];
const AVFOUNDATION: &str = "avfoundation:";
const MASK: &str = "***";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Video {
    Stream(StreamUrl),
    /// A device such as `/dev/video0`.
    V4l2(PathBuf),
    /// The name of a Mac's camera or capture card.
    AvFoundation(String),
    File(PathBuf),
}

/// A URL that may hold a password. It is printed with every part masked that could be one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StreamUrl {
    pub scheme: &'static str,
    rest: String,
}

impl Video {
    /// No message quotes the text, which may hold a password.
    pub fn parse(typed: &str) -> Result<Self, KeyError> {
        within("video", limits::VIDEO_NAME_BYTES, typed.len())?;
        let (typed, refuse) = (typed.trim(), |problem: &str| Err(KeyError::new("video", problem)));
        if typed.contains(char::is_control) {
            return refuse("holds a control character");
        }
        if let Some(name) = typed.strip_prefix(AVFOUNDATION).map(str::trim) {
            // ffmpeg takes a number or the start of a name, and either can be a screen, where `exclude` must hold.
            let is_screen = "Capture screen ".starts_with(name) || name.starts_with("Capture screen");
            return match is_screen || name.starts_with(|c: char| c.is_ascii_digit() || "+-".contains(c)) {
                true => refuse("needs the name of a camera or capture card, as `glanced sources` lists it"),
                false => Ok(Self::AvFoundation(name.to_owned())),
            };
        }
        match typed.split_once("://") {
            Some((scheme, rest)) => match SCHEMES.into_iter().find(|it| it.eq_ignore_ascii_case(scheme)) {
                None => refuse(&format!("a stream's address starts with {}://", SCHEMES.join("://, "))),
                Some(_) if rest.is_empty() => refuse("the address names no host"),
                Some(scheme) => Ok(Self::Stream(StreamUrl { scheme, rest: rest.to_owned() })),
            },
            None if typed.starts_with("/dev/video") || typed.starts_with("/dev/v4l/") => {
                Ok(Self::V4l2(typed.into()))
            }
            None if Path::new(typed).is_absolute() => Ok(Self::File(typed.into())),
            None => refuse("needs a stream's address, a device, or the full path of a file"),
        }
    }

    /// Whether the text is a path, which whoever knows its folder makes absolute before [`Self::parse`].
    pub fn is_path(typed: &str) -> bool {
        let typed = typed.trim();
        // An address that has lost a slash or its scheme must not be printed as the name of a file.
        let has_password = typed.split_once('@').is_some_and(|(before, _)| before.contains(':'));
        !(typed.is_empty() || typed.contains(":/") || has_password || typed.starts_with(AVFOUNDATION))
    }

    /// Whether `shown` is this video as it is printed. A client that sends that back means this video.
    pub fn is_shown_as(&self, shown: &Self) -> bool {
        matches!(shown, Self::Stream(url) if url.reveal() == self.to_string())
    }
}

impl fmt::Display for Video {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stream(url) => write!(f, "{url:?}"),
            Self::AvFoundation(name) => write!(f, "{AVFOUNDATION}{name}"),
            Self::V4l2(path) | Self::File(path) => path.display().fmt(f),
        }
    }
}

impl StreamUrl {
    pub fn reveal(&self) -> String {
        format!("{}://{}", self.scheme, self.rest)
    }
}

/// The URL is not parsed, because people type passwords with `/`, `?` or `@` in them, and cameras take them
/// in the path.
impl fmt::Debug for StreamUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PARAMETERS: [char; 4] = ['?', '=', ';', '#'];
        write!(f, "{}://", self.scheme)?;
        let place = match self.rest.rsplit_once('@') {
            // The `@` may end a password, or lie in the middle of a parameter that is one.
            Some((before, _)) if before.contains(PARAMETERS) => return f.write_str(MASK),
            Some((_, place)) => write!(f, "{MASK}@").map(|()| place)?,
            None => &self.rest,
        };
        // The path of an RTMP address ends in the stream's key.
        let is_secret = |c| PARAMETERS.contains(&c) || c == '/' && self.scheme.starts_with("rtmp");
        match place.find(is_secret) {
            Some(at) => write!(f, "{}{MASK}", &place[..=at]),
            None => f.write_str(place),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn no_part_of_a_password_is_printed() {
        let mut random = StdRng::seed_from_u64(20);
        for _ in 0..500 {
            let marks = (0..random.random_range(0..4)).map(|_| *b"@/?#:=;& '".choose(&mut random).unwrap());
            let password: String = marks.flat_map(|mark| ['Q', mark as char]).chain(['Q']).collect();
            for form in ["rtsp://me:PW@cam/a", "srt://cam:9?passphrase=PW", "RTSP://cam/user=me_password=PW"]
            {
                let video = Video::parse(&form.replace("PW", &password)).unwrap();
                assert!(!format!("{video} {video:?}").contains('Q'), "{password}: {video}");
                assert!(video.is_shown_as(&Video::parse(&video.to_string()).unwrap()));
            }
        }
        assert_eq!(Video::parse(" rtsp://me:pw@cam:554/a ").unwrap().to_string(), "rtsp://***@cam:554/a");
        assert_eq!(Video::parse("rtmp://host/live/KEY").unwrap().to_string(), "rtmp://host/***");
    }

    #[test]
    fn only_streams_devices_and_files_are_videos() {
        let refused =
            ["", "-i", "lavfi://a", "concat:a|b", "rtsp://", "/a\nfile b", "me:pw@cam/a", "rtsp:/a"];
        let screens =
            ["avfoundation:1", "avfoundation:Capture screen 0", "avfoundation:Capt", "avfoundation:"];
        for typed in refused.into_iter().chain(screens) {
            assert!(Video::parse(typed).is_err(), "{typed}");
        }
        assert_eq!(Video::parse("/dev/video2"), Ok(Video::V4l2("/dev/video2".into())));
        assert_eq!(["clip.mp4", "me:pw@cam/a", "rtsp:/a"].map(Video::is_path), [true, false, false]);
    }
}
