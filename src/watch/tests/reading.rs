use super::*;

#[tokio::test(start_paused = true)]
async fn a_change_is_announced_then_streamed_then_read_and_a_still_crop_is_silent() {
    let mut bench = Bench::new(config("a"), Model::eager());
    for value in [7, 7, 8, 7] {
        bench.show(shade(value)).await;
    }
    let told = bench.told().await.join(", ");
    assert_eq!(told, "Live, changed 0, token 7, read 0=7, changed 2, token 8, read 2=8, changed 3, read 3=7");
    let expected = WatchCounters {
        frames: 4,
        gate_passes: 3,
        gate_skips: 1,
        served_by_model: 2,
        served_by_cache: 1,
        ..WatchCounters::default()
    };
    assert_eq!(bench.bus.status()[0].counters, expected);
    assert_eq!(bench.model.0.lock().calls[1].0.draft.as_deref(), Some("7"));
}

#[tokio::test(start_paused = true)]
async fn a_newer_crop_replaces_a_waiting_request_and_keeps_its_place() {
    let bench = Bench::new(config("a"), Model::default());
    bench.show(shade(1)).await;
    bench.show(shade(2)).await;
    assert_eq!(bench.model.calls(), [(1, false), (2, true)]);
    let calls = &bench.model.0.lock().calls;
    assert_eq!(calls[0].0.waiting_since, calls[1].0.waiting_since);
}

#[tokio::test(start_paused = true)]
async fn a_started_request_finishes_as_stale_and_only_the_newest_crop_follows() {
    let mut bench = Bench::new(config("a"), Model::default());
    bench.show(shade(1)).await;
    bench.model.send(0, Progress::Started);
    bench.show(shade(2)).await;
    bench.show(shade(3)).await;
    assert_eq!(bench.model.calls(), [(1, true)]);
    bench.told().await;
    bench.model.finish(0);
    assert_eq!(bench.told().await, ["token 1", "read 0=1 stale"]);
    assert_eq!(bench.model.calls(), [(1, false), (3, true)]);
    bench.model.finish(1);
    assert_eq!(bench.told().await, ["token 3", "read 2=3"]);
}

#[tokio::test(start_paused = true)]
async fn a_cache_hit_overtakes_a_running_request_whose_reading_never_replaces_it() {
    let mut bench = Bench::new(config("a"), Model::default());
    bench.model.0.lock().cache.insert(2, answer(2, ServedBy::Cache));
    bench.show(shade(1)).await;
    bench.model.send(0, Progress::Started);
    bench.show(shade(2)).await;
    assert_eq!(bench.told().await, ["Live", "changed 0", "changed 1", "read 1=2"]);
    bench.model.finish(0);
    assert_eq!(bench.told().await, ["overtaken 0=1"]);
    assert_eq!(drain(&mut bench.subscribe()), ["Live", "read 1=2"]);
    assert_eq!(bench.model.calls(), [(1, false)]);
}

#[tokio::test(start_paused = true)]
async fn failures_back_off_even_while_the_screen_changes() {
    let mut bench = Bench::new(config("a"), Model::default());
    bench.show(shade(1)).await;
    bench.told().await;
    for (call, seconds) in [1, 2, 4, 8, 16, 30, 30].into_iter().enumerate() {
        bench.model.fail(call);
        assert_eq!(bench.told().await, [format!("failed, retry in {seconds}s")]);
        bench.show(shade(2 + call.min(2) as u8)).await;
        bench.told().await;
        assert_eq!(bench.model.calls().len(), call + 1);
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        assert_eq!(bench.model.calls().len(), call + 2);
    }
    assert!(bench.bus.status()[0].error.is_some());
    bench.model.finish(7);
    assert_eq!(bench.told().await, ["token 4", "read 3=4"]);
    assert_eq!(bench.bus.status()[0].error, None);
}

#[tokio::test(start_paused = true)]
async fn the_same_pixels_are_read_again_after_capture_recovers() {
    let mut bench = Bench::new(config("a"), Model::eager());
    bench.show(shade(5)).await;
    bench.told().await;
    bench.show(None).await;
    bench.show(None).await;
    assert_eq!(drain(&mut bench.subscribe()), ["Gone", "read 0=5 stale"]);
    bench.show(shade(5)).await;
    assert_eq!(bench.told().await, ["Gone", "Live", "changed 3", "read 3=5"]);
}

#[tokio::test(start_paused = true)]
async fn a_black_source_is_never_described_but_a_black_crop_of_a_live_one_is_read() {
    let corner = Some(Rect { x: 0, y: 0, width: 2, height: 2 });
    for rect in [None, corner] {
        let mut bench = Bench::new(WatchSpec { rect, ..config("a") }, Model::eager());
        bench.show(shade(0)).await;
        assert_eq!(bench.told().await, ["Blank"]);
        assert_eq!(bench.model.calls(), []);
        bench.show(Picture::from(RgbImage::from_fn(8, 8, |x, _| Rgb([x as u8 / 4; 3])))).await;
        assert_eq!(bench.told().await, ["Live", "changed 1", "token 0", "read 1=0"]);
    }
}
