use super::*;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn an_idle_stream_is_unchanged_and_costs_few_surveys() {
    let mut watcher = Watcher::of_window("doom");
    watcher.size();
    for _ in 0..600 {
        watcher.desk.wait(SECOND / 10);
        assert_eq!(watcher.shot(), Shot::Unchanged);
    }
    assert_eq!(watcher.desk.streams_started(), 1);
    assert_eq!(watcher.desk.0.lock().surveys, 31);
}

#[test]
fn a_stream_runs_at_the_rate_of_its_watches_and_stops_with_them() {
    let mut watcher = Watcher::of_window("doom");
    for (every, interval) in [(200, 100), (200, 100), (1, 16), (60_000, 1000)] {
        watcher.source.pace(Some(Duration::from_millis(every)));
        watcher.shot();
        assert_eq!(watcher.desk.live().unwrap().1, Duration::from_millis(interval));
    }
    assert_eq!(watcher.desk.streams_started(), 3);
    watcher.source.pace(None);
    assert!(watcher.desk.live().is_none());
}

#[test]
fn a_failing_stream_is_tried_ever_more_rarely_and_comes_back() {
    let mut watcher = Watcher::of_window("doom");
    watcher.size();
    watcher.desk.0.lock().refuses_streams = true;
    watcher.desk.feed().end(End::Failed(State::Disconnected.because("the system stopped it")));
    for _ in 0..600 {
        assert_eq!(watcher.state(), State::Disconnected);
        watcher.desk.wait(SECOND / 10);
    }
    // At 0.5, 1.5, 3.5, 7.5, 15.5 and 31.5 s.
    assert_eq!(watcher.desk.streams_started(), 1 + 6);
    watcher.desk.0.lock().refuses_streams = false;
    watcher.desk.wait(SECOND * 30);
    watcher.size();
}

#[test]
fn a_suspended_stream_does_not_pass_its_last_frame_for_a_fresh_one() {
    let mut watcher = Watcher::of_window("doom");
    watcher.size();
    watcher.desk.feed().suspend();
    assert_eq!(watcher.state(), State::Hidden);
    watcher.desk.draw(&[[0.0, 0.0, 1.0, 1.0]]);
    watcher.size();
    assert_eq!(watcher.desk.streams_started(), 1);
}

#[test]
fn after_sleep_there_is_one_new_stream() {
    let mut watcher = Watcher::of_window("doom");
    watcher.size();
    watcher.desk.0.lock().clocks.1 += SECOND * 3600;
    watcher.size();
    assert_eq!((watcher.shot(), watcher.desk.streams_started()), (Shot::Unchanged, 2));
}

#[test]
fn a_stop_by_the_user_outlasts_all_that_would_restart_a_stream() {
    let causes: [fn(&mut Watcher); 5] = [
        |_| {},
        |watcher| watcher.desk.feed().end(End::Failed(State::Disconnected.because("an aftermath"))),
        |watcher| watcher.desk.0.lock().clocks.1 += SECOND * 3600,
        |watcher| watcher.source.pace(Some(SECOND / 5)),
        |watcher| watcher.screen.exclude(&excluding("vault")),
    ];
    for cause in causes {
        let mut watcher = Watcher::of_window("doom");
        watcher.size();
        watcher.desk.feed().end(stopped_by_user());
        cause(&mut watcher);
        assert_eq!(watcher.state(), State::Stopped);
        watcher.desk.wait(SECOND * 3600);
        assert_eq!((watcher.state(), watcher.desk.streams_started()), (State::Stopped, 1));
    }
}

#[test]
fn without_the_permission_nothing_is_captured() {
    let mut watcher = Watcher::new(Target::MainDisplay, None);
    watcher.desk.0.lock().permitted = false;
    assert_eq!(watcher.state(), State::PermissionDenied);
    assert_eq!(watcher.desk.streams_started(), 0);
    assert_eq!(watcher.desk.0.lock().surveys, 0);
    assert_eq!(watcher.screen.list().unwrap_err().state, State::PermissionDenied);
    watcher.desk.0.lock().permitted = true;
    watcher.after(|_| {}).size();
}

#[test]
fn the_advice_names_the_program_that_needs_the_permission() {
    let agent = "/Users/me/Applications/glanced.app/Contents/MacOS/glanced";
    for (executable, terminal, program) in [
        (agent, None, "allow /Users/me/Applications/glanced.app in System Settings"),
        (agent, Some("iTerm.app"), "allow iTerm in"),
        ("/bin/glanced", Some("Apple_Terminal"), "allow Terminal in"),
        ("/bin/glanced", None, "allow the app that started glanced in"),
    ] {
        let advice = denied(executable.as_ref(), terminal).message;
        assert!(advice.contains(program), "{advice}");
    }
}
