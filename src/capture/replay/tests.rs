use std::process::Command;

use image::{Rgb, RgbImage};
use tempfile::tempdir;

use super::*;

fn write_grey(path: &Path, level: u8) {
    fs::write(path, Picture::from(RgbImage::from_pixel(5, 3, Rgb([level; 3]))).to_png().unwrap()).unwrap();
}

/// Each frame's grey level and its offset in milliseconds.
fn play(path: &Path, every_ms: Option<u64>) -> Result<Vec<(u8, u128)>, ReplayError> {
    let frames = Replay::open(path, every_ms.map(Duration::from_millis))?;
    frames.map(|frame| frame.map(|frame| (frame.picture.rgb()[0], frame.offset.as_millis()))).collect()
}

/// A lossless video whose five frames have the levels 0 to 4 and begin at 0, 0.1, 0.4, 0.9 and 1.6 s.
fn uneven_video(folder: &Path, name: &str) -> PathBuf {
    (0..5).for_each(|level| write_grey(&folder.join(format!("{level}.png")), level));
    let recipe = "-v error -framerate 10 -i %d.png -vf setpts=N*N -fps_mode passthrough -c:v ffv1 made.mkv";
    let status = Command::new("ffmpeg").args(recipe.split(' ')).current_dir(folder).status();
    assert!(status.expect("the tests need ffmpeg").success());
    fs::rename(folder.join("made.mkv"), folder.join(name)).unwrap();
    folder.join(name)
}

#[test]
fn a_folder_plays_in_natural_order_without_its_clutter() {
    let folder = tempdir().unwrap();
    for (name, level) in [("f11.png", 11), ("F2.PNG", 2), ("f010.Png", 10), ("f1.png", 1), ("._f1.png", 99)] {
        write_grey(&folder.path().join(name), level);
    }
    fs::write(folder.path().join("notes.txt"), "text").unwrap();
    fs::create_dir(folder.path().join("old.png")).unwrap();
    assert_eq!(play(folder.path(), Some(500)).unwrap(), [(1, 0), (2, 500), (10, 1000), (11, 1500)]);
    assert_eq!(play(&folder.path().join("F2.PNG"), None).unwrap(), [(2, 0)]);
}

#[test]
fn each_failure_names_its_path() {
    let folder = tempdir().unwrap();
    assert!(matches!(play(folder.path(), None), Err(ReplayError::NoImages(_))));
    assert!(matches!(play(&folder.path().join("absent.mp4"), None), Err(ReplayError::Io { .. })));
    for name in ["bad.png", "bad.mp4"] {
        fs::write(folder.path().join(name), "not pixels").unwrap();
        let error = play(&folder.path().join(name), None).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn a_video_keeps_its_own_times_or_is_sampled() {
    let folder = tempdir().unwrap();
    let video = uneven_video(folder.path(), "-i a:b $(c) 'd' 100%.mkv");
    assert_eq!(play(&video, None).unwrap(), [(0, 0), (1, 100), (2, 400), (3, 900), (4, 1600)]);
    assert_eq!(play(&video, Some(500)).unwrap()[..4], [(0, 0), (2, 500), (3, 1000), (3, 1500)]);
}

#[test]
fn a_video_that_is_cut_short_ends_in_an_error() {
    let folder = tempdir().unwrap();
    let video = uneven_video(folder.path(), "cut.mkv");
    let bytes = fs::read(&video).unwrap();
    fs::write(&video, &bytes[..bytes.len() - 100]).unwrap();
    assert!(matches!(play(&video, None), Err(ReplayError::Video { .. })));
}

#[test]
fn the_length_is_known_before_any_frame_is_read() {
    let folder = tempdir().unwrap();
    let video = uneven_video(folder.path(), "-a.mkv");
    let length = |path| Replay::open(path, None).unwrap().length().unwrap().as_millis();
    assert_eq!((length(&video), length(folder.path())), (1700, 5000));
}
