use super::*;

impl Watcher {
    fn excluding(target: Target, text: &str) -> Self {
        let watcher = Self::new(target, None);
        watcher.screen.exclude(&[text.to_owned()]);
        watcher
    }

    fn shown(&self) -> Vec<u32> {
        match self.desk.live().unwrap().0.content {
            Content::DisplayWith(_, windows) => windows.into_iter().collect(),
            other => panic!("nothing is kept out of {other:?}"),
        }
    }

    /// With no time passing.
    fn retitle(&self, index: usize, title: &str) {
        self.desk.0.lock().survey.panes[index].names.title = title.to_owned();
        self.desk.draw(&[[0.0, 0.0, 9.0, 9.0]]);
    }
}

#[test]
fn a_display_shows_only_windows_that_were_judged() {
    let mut watcher = Watcher::excluding(Target::MainDisplay, "vault");
    watcher.size();
    let shot = watcher.after(|survey| survey.panes.push(pane(11, "Logins", "Vault", [0, 0, 9, 9]))).shot();
    assert_eq!((shot, watcher.shown()), (Shot::Unchanged, vec![10]));
    assert_eq!(watcher.screen.list().unwrap().windows.len(), 1);

    watcher.after(|survey| survey.panes.push(pane(12, "Mail", "Mail", [0, 0, 9, 9]))).size();
    assert_eq!(watcher.shown(), [10, 12]);
    assert_eq!(watcher.after(|survey| survey.panes.truncate(1)).shot(), Shot::Unchanged);
}

#[test]
fn a_frame_is_thrown_away_if_a_window_in_it_has_taken_an_excluded_title() {
    let mut display = Watcher::excluding(Target::MainDisplay, "private");
    display.size();
    display.retitle(0, "Doom (Private)");
    display.size();
    assert_eq!((display.shown(), display.desk.streams_started()), (vec![], 2));

    let mut window = Watcher::excluding(Target::Window("doom".to_owned()), "private");
    window.size();
    window.retitle(0, "Doom (Private)");
    assert_eq!(window.state(), State::Excluded);
}

#[test]
fn a_new_list_holds_from_the_next_grab() {
    let mut watcher = Watcher::new(Target::MainDisplay, None);
    watcher.size();
    watcher.screen.exclude(&["CRISPY".to_owned()]);
    watcher.size();
    assert!(watcher.shown().is_empty());
}
