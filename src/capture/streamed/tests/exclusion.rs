use super::*;

impl Watcher {
    fn excluding(target: Target, text: &str) -> Self {
        let watcher = Self::new(target, None);
        watcher.screen.exclude(&excluding(text));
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
    watcher.screen.exclude(&excluding("CRISPY"));
    watcher.size();
    assert!(watcher.shown().is_empty());
    watcher.screen.exclude(&Exclusions::new(&[""; 0], false).unwrap());
    watcher.size();
    assert_eq!(watcher.desk.live().unwrap().0.content, Content::Display(1));
}

#[test]
fn a_rect_is_excluded_while_an_excluded_window_shows_in_it() {
    // The side display starts at [-90, -30].
    let mut watcher = Watcher::new(Target::DisplayNumber(2), Some([0, 0, 10, 10]));
    watcher.size();
    let logins = pane(11, "Logins", "1Password", [-81, -21, 30, 30]);
    assert_eq!(watcher.after(|survey| survey.panes.push(logins)).state(), State::Excluded);
    let dock = Pane { layer: 20, ..pane(12, "Dock", "Dock", [-90, -30, 90, 70]) };
    assert_eq!(watcher.after(|survey| survey.panes.insert(0, dock)).state(), State::Excluded);
    watcher.after(|survey| survey.panes.insert(1, pane(13, "Mail", "Mail", [-90, -30, 10, 10]))).size();
    assert_eq!(watcher.shown(), [10, 12, 13]);
    assert_eq!(watcher.after(|survey| survey.panes[1].on_screen = false).state(), State::Excluded);
    watcher.after(|survey| survey.panes[3].bounds.x += 1).size();
}

#[test]
fn a_display_is_excluded_only_if_nothing_else_shows() {
    let mut watcher = Watcher::new(Target::MainDisplay, None);
    watcher.after(|survey| survey.panes.insert(0, pane(11, "Logins", "Bitwarden", [0, 0, 100, 60]))).size();
    assert_eq!(watcher.after(|survey| survey.panes[0].bounds.width += 1).state(), State::Excluded);
}

#[test]
fn the_default_list_costs_a_survey_for_each_frame_of_a_browser_but_not_of_a_game() {
    let mut game = Watcher::of_window("doom");
    game.size();
    game.retitle(0, "Doom: Private Browsing");
    game.size();
    assert_eq!(game.desk.0.lock().surveys, 1);

    let mut browser = Watcher::of_window("news");
    browser.after(|survey| survey.panes.push(pane(11, "News", "Firefox", [0, 0, 9, 9]))).size();
    browser.retitle(1, "News — Private Browsing");
    assert_eq!(browser.state(), State::Excluded);
}
