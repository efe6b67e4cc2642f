use super::*;
use crate::capture::Frame;

fn settling(milliseconds: u64) -> WatchSpec {
    WatchSpec { settle: Duration::from_millis(milliseconds), ..config("a") }
}

/// Shows each picture for 100 ms, and gives all but the `changed` events.
async fn play(bench: &mut Bench, pictures: impl IntoIterator<Item = Option<Picture>>) -> Vec<String> {
    for picture in pictures {
        bench.show(picture).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    bench.told().await.into_iter().filter(|event| !event.starts_with("changed")).collect()
}

fn shades<const N: usize>(values: [u8; N]) -> [Option<Picture>; N] {
    values.map(|value| Some(shade(value)))
}

#[tokio::test(start_paused = true)]
async fn a_rolling_value_is_withheld_and_the_old_one_is_stale_meanwhile() {
    let mut bench = Bench::new(settling(200), Model::eager());
    assert_eq!(play(&mut bench, shades([1, 1, 1])).await, ["Live", "read 0=1"]);
    assert!(play(&mut bench, shades([2, 3, 3, 4, 4])).await.is_empty());
    let status = bench.bus.status_of("a").unwrap();
    assert!(status.pending && status.reading.is_some_and(|old| old.stale && old.value == 1));
    assert_eq!(play(&mut bench, shades([4, 4])).await, ["read 6=4"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_settles_though_its_pixels_never_do() {
    let mut bench = Bench::new(settling(200), Model::eager());
    let restless = (0..4).map(|frame| Some(RgbImage::from_pixel(8, 8, Rgb([7, frame, 0])).into()));
    assert_eq!(play(&mut bench, restless).await, ["Live", "read 2=7", "read 3=7"]);
}

#[tokio::test(start_paused = true)]
async fn time_with_no_picture_does_not_count() {
    let mut bench = Bench::new(settling(200), Model::eager());
    let pictures = [Some(shade(1)), None, None, Some(shade(1)), Some(shade(1))];
    assert_eq!(play(&mut bench, pictures).await, ["Live", "Gone", "Live"]);
    assert_eq!(play(&mut bench, shades([1])).await, ["read 3=1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replay_settles_by_the_times_of_its_frames() {
    let frames = [1, 1, 2, 3, 3, 3, 4].into_iter().zip(0..);
    let frames =
        frames.map(|(value, hour)| Ok(Frame { picture: shade(value), offset: Duration::from_hours(hour) }));
    let playback = Playback::start(&[settling(3_600_000)], frames, Pace::Stepwise, Model::eager());
    assert_eq!(playback::readings(playback.unwrap()).await, ["read 0=1", "read 3=3"]);
}
