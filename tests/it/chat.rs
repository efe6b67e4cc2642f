//! `glanced chat`

use std::fs::File;

use image::ImageFormat;

use crate::support::*;

#[tokio::test]
async fn each_turn_builds_on_the_last() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    home.write("a shot.png", encode(&pattern(1), ImageFormat::Png));
    home.write(
        "typed",
        "/image a shot.png\r\nWhat is it?\r\n\r\nAnd why?\r\n/new\r\nHello\r\n/quit\r\nUnread\r\n",
    );
    let mut chat = home.command(&["chat", "--json", "--max-tokens", "4", "--system", "Be brief."]);
    chat.stdin(File::open(home.path("typed")).unwrap());
    let lines = Process::spawn(chat).finish().await.succeeded().json();

    let answers: Vec<_> = lines.iter().filter(|line| line["event"].is_null()).collect();
    let figures = |key: &str| answers.iter().map(|answer| answer[key].as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!((figures("tiles"), figures("tiles_encoded")), (vec![1, 1, 0], vec![1, 0, 0]));
    let (prompt, prefilled) = (figures("prompt_tokens"), figures("prefilled_tokens"));
    assert!(prompt[1] > prompt[0] && prefilled[1] < prompt[1] - 64);
    assert!(prefilled[2] < prompt[2], "the system prompt outlives /new");
}

#[tokio::test]
async fn an_unknown_watch_is_named() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    home.run(&["chat", "--watch", "health"]).await.failed_naming("health");
}
