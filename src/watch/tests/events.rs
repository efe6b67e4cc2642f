use super::*;
use crate::events::BACKLOG;

#[tokio::test(start_paused = true)]
async fn a_late_subscriber_gets_the_old_value_as_stale_and_no_half_of_an_answer() {
    let bench = Bench::new(config("a"), Model::default());
    bench.show(shade(1)).await;
    bench.model.finish(0);
    idle().await;
    assert_eq!(drain(&mut bench.subscribe()), ["Live", "read 0=1"]);
    bench.show(shade(2)).await;
    bench.model.send(1, Progress::Started);
    bench.model.send(1, Progress::Text("It is ".into()));
    idle().await;
    let mut late = bench.subscribe();
    bench.model.finish(1);
    idle().await;
    assert_eq!(drain(&mut late), ["Live", "read 0=1 stale", "changed 1", "read 1=2"]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_subscriber_skips_to_the_newest_and_is_told_how_much() {
    let mut bench = Bench::new(config("a"), Model::eager());
    let mut slow = bench.subscribe();
    for frame in 0..BACKLOG {
        bench.show(shade(1 + frame as u8 % 2)).await;
    }
    let (all, last) = (1 + bench.told().await.len(), BACKLOG - 1);
    assert_eq!(all, 2 + 2 * BACKLOG + 2, "two states, each change and reading, and two answers' tokens");
    let expected = format!("skipped {}, Live, changed {last}, read {last}=2", all - 3);
    assert_eq!(drain(&mut slow).join(", "), expected);
}

#[tokio::test(start_paused = true)]
async fn heartbeats_say_whether_the_value_still_holds() {
    let mut bench = Bench::new(config("a"), Model::eager());
    for (picture, fresh) in [(Some(shade(1)), true), (None, false)] {
        bench.show(picture).await;
        bench.told().await;
        let event = bench.events.next().await.unwrap();
        let Event::Heartbeat { watches, .. } = &*event else { panic!("{event:?}") };
        assert_eq!((watches[0].fresh, watches[0].reading_id), (fresh, Some(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn subscribers_share_events_and_get_only_their_watches() {
    let bench = Bench::new(config("health"), Model::eager());
    let (mut one, mut two) = (bench.subscribe(), bench.bus.subscribe(&["health".into()]).unwrap());
    bench.bus.define(Arc::new(config("ammo")), false).unwrap();
    assert_eq!((drain(&mut one).len(), drain(&mut two).len()), (2, 1));
    bench.show(shade(1)).await;
    assert!(Arc::ptr_eq(&one.ready().unwrap(), &two.ready().unwrap()));
    let error = bench.bus.subscribe(&["helth".into()]).err().unwrap();
    assert_eq!(error.to_string(), r#"no watch is named "helth"; did you mean "health"?"#);
}
