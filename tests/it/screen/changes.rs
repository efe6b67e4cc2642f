//! What changed on a screen, and `focus = "changes"`.

use glanced::proto::{Rect, event::Kind};

use super::{desktop, open, page};
use crate::{remote::mock::Mock, support::eventually};

#[tokio::test]
async fn the_display_is_described_once_and_then_only_a_dialog_but_no_caret_or_clock() {
    let (screen, home) = desktop();
    let editor = |time| page((1024, 600), &[("Dear reader", 20, 20), (time, 880, 560)]);
    let window = open(&screen, "Editor", (0, 0), &editor("12:00:09"));
    let mut server = Mock::start().await;
    let config = "[[watch]]\nname = 'screen'\nevery = '20ms'\nfocus = 'changes'\nask = 'Describe it.'\n";
    let daemon = home.daemon("mock", &format!("{config}[remote]\nurl = '{}'", server.url)).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("An editor.");
    assert_eq!(events.reading().await.rect, Some(Rect { x: 0, y: 0, width: 1024, height: 600 }));

    let counters = async || daemon.status().await.watches[0].counters.unwrap();
    for time in ["12:00:10", "12:00:11", "12:59:48"] {
        window.show_image(&editor(time));
        window.fill([140, 20, 2, 20], 0);
        let seen = counters().await.frames;
        eventually("two more looks", async || (counters().await.frames > seen + 2).then_some(())).await;
    }
    assert_eq!(counters().await.gate_passes, 1);

    let mut message = page((300, 120), &[("Save your changes?", 20, 40)]);
    message.pixels_mut().filter(|pixel| pixel.0 == [255; 3]).for_each(|pixel| pixel.0 = [210; 3]);
    let dialog = screen.unmapped_window("Question", [400, 200, 300, 120], Default::default());
    dialog.show_image(&message);
    dialog.map();
    let changed = events.find(|event| if let Kind::Changed(it) = event { Some(it) } else { None }).await;
    let place = Rect { x: 400, y: 200, width: 300, height: 120 };
    assert_eq!(changed.rects, [place]);
    let call = server.call().await;
    let sent = call.body["messages"].to_string();
    assert!(
        call.picture() == message && sent.contains("Save your changes?") && !sent.contains("Dear reader")
    );
    call.answer("A dialog.");
    let reading = events.reading().await;
    assert_eq!((reading.rect, reading.title.as_str(), reading.stale), (Some(place), "Question", false));
    assert_eq!(
        home.run(&["history", "--json"]).await.last_json()["rect"],
        serde_json::json!([400, 200, 300, 120])
    );
}

#[tokio::test]
async fn two_changes_at_once_are_each_described_in_turn() {
    let (screen, home) = desktop();
    let window = open(&screen, "Board", (0, 0), &page((1024, 600), &[("Board", 20, 20)]));
    let mut server = Mock::start().await;
    let config = "[[watch]]\nname = 'screen'\nevery = '20ms'\nfocus = 'changes'\nask = 'Describe it.'\n";
    let daemon = home.daemon("mock", &format!("{config}[remote]\nurl = '{}'", server.url)).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("A board.");
    events.reading().await;

    let news = [("A parcel has arrived for you", 100, 150), ("Lunch", 800, 500)];
    window.show_image(&page((1024, 600), &[("Board", 20, 20), news[0], news[1]]));
    for (text, x, y) in news {
        let call = server.call().await;
        assert!(call.body["messages"].to_string().contains(text), "{text}");
        call.answer(text);
        let rect = events.reading().await.rect.unwrap();
        assert!(rect.x < x && rect.y < y && rect.height < 120, "{rect:?}");
    }
}
