//! The whole of `Watches`, with its threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::time::{sleep, timeout};

use super::{super::schedule::Schedule, *};
use crate::capture::{Listing, Shot, Unavailable};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
struct Desk {
    /// Each open source holds a clone.
    open: Arc<()>,
    regions_in_grabs: Arc<Mutex<Vec<usize>>>,
    /// Grabs hang while this is locked.
    turnstile: Arc<tokio::sync::Mutex<()>>,
    is_black: bool,
    /// How many shots held pixels.
    fetches: Arc<AtomicUsize>,
    /// Whether the next grab panics.
    panics: Arc<AtomicBool>,
}

impl Screen for Desk {
    fn list(&self) -> Result<Listing, Unavailable> {
        Ok(Listing::default())
    }

    fn open(&self, _: &Target) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn exclude(&self, _: &crate::capture::Exclusions) {}
}

impl Source for Desk {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let _turn = self.turnstile.blocking_lock();
        self.regions_in_grabs.lock().push(regions.len());
        assert!(!self.panics.swap(false, Relaxed), "the source panics, as the test asks");
        self.fetches.fetch_add(regions.iter().filter(|region| region.since.is_none()).count(), Relaxed);
        let mut grab = Showing(Some(shade(if self.is_black { 0 } else { 7 }))).grab(regions);
        for (shot, _) in grab.shots.iter_mut().zip(regions).filter(|(_, region)| region.since.is_some()) {
            *shot = Shot::Unchanged;
        }
        grab
    }
}

fn start() -> (Arc<Desk>, Watches) {
    let desk = Arc::new(Desk::default());
    let bus = Bus::new();
    bus.skip_ids_below(40);
    (desk.clone(), Watches::start(desk, Model::eager(), bus))
}

async fn until(condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            sleep(Duration::from_millis(2)).await;
        }
    };
    timeout(TIMEOUT, poll).await.unwrap();
}

fn fresh_ids(watches: &Watches) -> Option<Vec<u64>> {
    watches
        .0
        .bus
        .status()
        .into_iter()
        .map(|watch| Some(watch.reading.filter(|reading| !reading.stale)?.id))
        .collect()
}

#[tokio::test]
async fn a_hundred_watches_share_each_grab_and_reach_two_hundred_subscribers_in_order() {
    let (desk, watches) = start();
    let subscribers: Vec<_> = (0..200).map(|_| watches.0.bus.subscribe(&[]).unwrap()).collect();
    watches
        .apply(&(0..100).map(|n| config(&n.to_string())).collect::<Vec<_>>(), &Exclusions::default())
        .unwrap();
    until(|| fresh_ids(&watches).is_some() && desk.regions_in_grabs.lock().len() > 3).await;
    assert!(desk.regions_in_grabs.lock().iter().all(|&regions| regions == 100));
    watches.shutdown();
    for mut subscriber in subscribers {
        let mut ids = Vec::new();
        while let Some(event) = subscriber.next().await {
            if let Event::Reading(reading) = &*event {
                ids.push(reading.id);
            }
        }
        assert_eq!(ids, Vec::from_iter(40..140));
    }
    assert_eq!(watches.add(config("late")), Err(WatchError::Stopped));
}

#[tokio::test]
async fn a_pause_closes_the_source_and_its_end_gives_a_fresh_reading() {
    let (desk, watches) = start();
    watches.add(config("a")).unwrap();
    assert_eq!(watches.add(config("a")), Err(WatchError::Exists("a".into())));
    until(|| fresh_ids(&watches) == Some(vec![40])).await;
    assert!(watches.set_paused("a", true).unwrap().reading.unwrap().stale);
    until(|| Arc::strong_count(&desk.open) == 1).await;
    assert_eq!(watches.crop("a").await.map(|crop| crop.picture), Ok(shade(7)));
    watches.set_paused("a", false).unwrap();
    until(|| fresh_ids(&watches) == Some(vec![41])).await;
    assert_eq!(watches.change(asking("a", "other", Kind::Text)).unwrap().reading, None);
    watches.remove("a").unwrap();
    until(|| Arc::strong_count(&desk.open) == 1).await;
}

#[tokio::test]
async fn a_reload_touches_only_what_the_file_changed() {
    let (_desk, watches) = start();
    watches.apply(&[config("edited"), config("kept"), config("removed")], &Exclusions::default()).unwrap();
    watches.add(config("of a client")).unwrap();
    until(|| fresh_ids(&watches).is_some()).await;
    let before = fresh_ids(&watches).unwrap();
    watches.apply(&[asking("edited", "other", Kind::Text), config("kept")], &Exclusions::default()).unwrap();
    until(|| fresh_ids(&watches).is_some()).await;
    assert_eq!(fresh_ids(&watches).unwrap(), [44, before[1], before[2]]);
}

#[tokio::test]
async fn a_grab_that_hangs_is_a_stall_and_its_end_gives_a_fresh_reading() {
    let (desk, watches) = start();
    watches.add(config("a")).unwrap();
    until(|| fresh_ids(&watches).is_some()).await;
    let hang = desk.turnstile.lock().await;
    tokio::time::pause();
    until(|| fresh_ids(&watches).is_none()).await;
    tokio::time::resume();
    assert_eq!(drain(&mut watches.0.bus.subscribe(&[]).unwrap()), ["Stalled", "read 0=7 stale"]);
    drop(hang);
    until(|| fresh_ids(&watches) == Some(vec![41])).await;
}

#[tokio::test(start_paused = true)]
async fn ticks_keep_to_one_grid_with_no_burst_after_a_delay() {
    let (schedule, start, ms) = (Schedule::new(), Instant::now(), Duration::from_millis);
    for (looked, every, next) in [(0, 500, 500), (503, 500, 1000), (130, 1000, 1000), (60_490, 500, 61_000)] {
        assert_eq!(schedule.next(start + ms(looked), ms(every)), start + ms(next));
    }
}

#[tokio::test]
async fn a_source_that_panics_is_opened_again() {
    let (desk, watches) = start();
    watches.add(config("a")).unwrap();
    until(|| fresh_ids(&watches).is_some()).await;
    desk.panics.store(true, Relaxed);
    until(|| fresh_ids(&watches).is_some_and(|ids| ids[0] > 40)).await;
}

#[tokio::test]
async fn a_source_that_stays_black_is_not_fetched_again() {
    for (rect, fetches) in [(None, 1), (Some(Rect { x: 0, y: 0, width: 2, height: 2 }), 2)] {
        let desk = Arc::new(Desk { is_black: true, ..Desk::default() });
        let watches = Watches::start(desk.clone(), Model::eager(), Bus::new());
        watches.add(WatchSpec { rect, ..config("a") }).unwrap();
        until(|| watches.0.bus.status()[0].counters.frames > 10).await;
        assert_eq!(
            (&watches.0.bus.status()[0].capture, desk.fetches.load(Relaxed)),
            (&CaptureState::Blank, fetches)
        );
    }
}
