//! Lists cameras and capture cards. None is opened, because that can freeze one which another program uses.

use std::{fs, path::Path};

use crate::{capture::Device, os::child, spec::Video};

pub fn list() -> Vec<Device> {
    if !cfg!(target_os = "macos") {
        return in_sysfs(Path::new("/sys/class/video4linux"));
    }
    let listing = ["-nostdin", "-hide_banner", "-f", "avfoundation", "-list_devices", "true", "-i", ""];
    let output = child::command("ffmpeg").args(listing).output();
    output.map(|output| in_ffmpeg_log(&String::from_utf8_lossy(&output.stderr))).unwrap_or_default()
}

fn in_sysfs(folder: &Path) -> Vec<Device> {
    let device = |entry: fs::DirEntry| {
        let read = |file| fs::read_to_string(entry.path().join(file)).ok().map(|text| text.trim().to_owned());
        let node = entry.file_name().into_string().ok().filter(|node| node.starts_with("video"))?;
        // A camera's further nodes carry its metadata.
        read("index").filter(|index| index == "0")?;
        Some(Device { video: format!("/dev/{node}"), name: read("name")? })
    };
    let mut devices: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(device).collect();
    devices.sort_by(|a, b| alphanumeric_sort::compare_str(&a.video, &b.video));
    devices
}

/// Parses lines such as "[AVFoundation indev @ 0x1] [0] FaceTime HD Camera".
fn in_ffmpeg_log(log: &str) -> Vec<Device> {
    let device = |line: &str| {
        let name = line.split_once("] [")?.1.split_once("] ")?.1.to_owned();
        Some(Device { video: Video::parse(&format!("avfoundation:{name}")).ok()?.to_string(), name })
    };
    log.lines().take_while(|line| !line.ends_with("audio devices:")).filter_map(device).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn videos(devices: Vec<Device>) -> Vec<String> {
        devices.into_iter().map(|device| device.video).collect()
    }

    #[test]
    fn linux_lists_each_camera_once() {
        let folder = tempfile::tempdir().unwrap();
        for (node, index) in
            [("video10", "0\n"), ("video2", "0\n"), ("video3", "1\n"), ("v4l-subdev0", "0\n")]
        {
            let node = folder.path().join(node);
            fs::create_dir(&node).unwrap();
            fs::write(node.join("index"), index)
                .and_then(|()| fs::write(node.join("name"), "Cam\n"))
                .unwrap();
        }
        assert_eq!(videos(in_sysfs(folder.path())), ["/dev/video2", "/dev/video10"]);
    }

    #[test]
    fn a_mac_lists_no_screen_and_no_microphone() {
        let lines =
            ["video devices:", "[0] OBS Virtual Camera", "[1] Capture screen 0", "audio devices:", "[0] Mic"];
        let log = lines.map(|line| format!("[AVFoundation indev @ 0x1] {line}\n")).concat();
        assert_eq!(videos(in_ffmpeg_log(&log)), ["avfoundation:OBS Virtual Camera"]);
    }
}
