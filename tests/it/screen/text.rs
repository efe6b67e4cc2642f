//! All the text of a window or display.

use glanced::proto::{Image, ReadRequest, Region, ServedBy, region::Source};
use image::ImageFormat;
use serde_json::json;

use super::{LINE, NO_MODEL, desktop, open, page, terminal};
use crate::{
    remote::mock::Mock,
    support::{Home, encode},
};

const LOG: [&str; 8] = [
    "Compiling first crate",
    "Compiling second crate",
    "warning: unused import",
    "Compiling third crate",
    "Running the tests",
    "error: linker not found",
    "Retrying the build",
    "Finished in 12 seconds",
];

#[tokio::test]
async fn a_text_watch_gives_each_line_as_written_and_the_history_stores_it_once() {
    let (screen, home) = desktop();
    let window = open(&screen, "make all", (0, 0), &terminal(&LOG[..5]));
    let config = "[[watch]]\nname = 'log'\nwindow = 'make'\nevery = '20ms'\ntask = 'read'\nask = 'Log'\n\
                  [[trigger]]\nwatch = 'log'\nmatches = 'error: linker'\nrun = ['true']\n";
    let daemon = home.daemon(NO_MODEL, config).await;
    let mut events = daemon.subscribe(&[]).await;
    for start in 0..4 {
        window.show_image(&terminal(&LOG[start..start + 5]));
        let reading = events.reading().await;
        assert_eq!((reading.served_by(), &reading.text), (ServedBy::Ocr, &LOG[start..start + 5].join("\n")));
        assert_eq!((reading.title.as_str(), reading.app.as_str()), ("make all", "Test"));
    }
    let found = home.run(&["history", "--json", "--search", "error"]).await.readings();
    assert_eq!(found.len(), 1);
    assert_eq!((&found[0]["value"], &found[0]["added"]), (&json!(LOG[1..6].join("\n")), &json!(LOG[5])));
    assert_eq!(daemon.status().await.triggers[0].fired, 1);
}

#[tokio::test]
async fn a_line_that_stayed_or_scrolled_is_not_read_again() {
    let (screen, home) = desktop();
    let window = open(&screen, "make", (0, 0), &terminal(&[]));
    let daemon = home.daemon(NO_MODEL, SLEEPING).await;
    let region = Region { source: Some(Source::Window("make".into())), rect: None };
    for (lines, new) in [(0..5, 5), (0..5, 0), (0..6, 1), (2..8, 2)] {
        window.show_image(&terminal(&LOG[lines.clone()]));
        let request = ReadRequest { image: Some(Image::from_region(region.clone())) };
        let text = daemon.client.clone().read(request).await.unwrap().into_inner();
        assert_eq!((text.text, text.recognized), (LOG[lines].join("\n"), new));
    }
}

#[tokio::test]
async fn a_small_window_with_one_clear_line_and_a_caret_needs_no_model() {
    let (screen, home) = desktop();
    let mut picture = page((480, 110), &[("Finished in 12 seconds", 20, 24)]);
    let outline =
        (0..12).flat_map(|x| (0..22).map(move |y| (x, y))).filter(|(x, y)| x % 11 == 0 || y % 21 == 0);
    outline.for_each(|(x, y)| picture.put_pixel(2 + x, 50 + y, image::Rgb([0; 3])));
    let _window = open(&screen, "make", (0, 0), &picture);
    let daemon =
        home.daemon(NO_MODEL, "[[watch]]\nname = 'log'\nwindow = 'make'\nask = 'What does it say?'\n").await;
    let reading = daemon.subscribe(&[]).await.reading().await;
    assert_eq!((reading.served_by(), reading.text.as_str()), (ServedBy::Ocr, "Finished in 12 seconds"));
}

/// A config whose only watch needs no model.
pub const SLEEPING: &str = "[[watch]]\nname = 'none'\nwindow = 'none'\nask = 'How many?'\ntype = 'bar'\n";

#[tokio::test]
async fn windows_are_kept_apart_and_an_excluded_one_is_left_out_with_or_without_a_daemon() {
    let (screen, home) = desktop();
    let _left = open(&screen, "left", (0, 0), &terminal(&LOG[..2]));
    let _right = open(&screen, "right", (480, 0), &terminal(&LOG[2..4]));
    let _secret = open(&screen, "My diary", (0, 300), &terminal(&["Dear diary"]));
    let config = format!("exclude = ['diary']\n{SLEEPING}");
    home.write(".config/glanced/config.toml", &config);
    let check = async || {
        let read = home.run(&["read", "--display", "1"]).await;
        assert_eq!(read.succeeded().stdout, format!("{}\n\n{}\n", LOG[..2].join("\n"), LOG[2..4].join("\n")));
        home.run(&["read", "--window", "diary"]).await.failed_naming("excluded");
        home.run(&["find", "--window", "diary", "Who?"]).await.failed_naming("excluded");
    };
    check().await;

    std::fs::remove_file(home.path(".config/glanced/config.toml")).unwrap();
    let _daemon = home.daemon(NO_MODEL, &config).await;
    check().await;
    home.run(&["ask", "--window", "diary", "What?"]).await.failed_naming("excluded");
}

#[tokio::test]
async fn columns_of_prose_are_read_one_by_one_and_a_table_by_its_rows() {
    let left =
        ["The harbour was quiet when the", "first boats came back, and the", "market opened an hour later."];
    let right =
        ["Prices rose again this autumn,", "which the traders put down to", "the cost of fuel and of ice."];
    let column =
        |lines: [&'static str; 3], x| (0..).zip(lines).map(move |(at, line)| (line, x, 10 + LINE * at));
    let prose: Vec<_> = column(left, 10).chain(column(right, 400)).collect();
    let table: Vec<_> =
        column(["Apples", "Pears", "Plums"], 10).chain(column(["120", "45", "307"], 400)).collect();
    let rows = ["Apples 120", "Pears 45", "Plums 307"].to_vec();
    let home = Home::with_ocr();
    for (phrases, expected) in [(prose, [left, right].concat()), (table, rows)] {
        home.write("page.png", encode(&page((780, 120), &phrases), ImageFormat::Png));
        let lines = home.run(&["read", "--json", "--image", "page.png"]).await.json();
        assert_eq!(lines.iter().map(|line| line["text"].as_str().unwrap()).collect::<Vec<_>>(), expected);
        assert!(lines[1]["rect"][1].as_i64().is_some_and(|y| (y - 36).abs() < 8), "{lines:?}");
    }
    home.run(&["read", "--image", "page.png", "--no-ocr"]).await.failed_naming("needs OCR");
}

#[tokio::test]
async fn the_model_gets_a_windows_text_and_title_but_an_image_unchanged() {
    let (screen, home) = desktop();
    let _window = open(&screen, "make all", (0, 0), &terminal(&LOG[4..6]));
    home.write("log.png", encode(&terminal(&LOG[4..6]), ImageFormat::Png));
    let mut server = Mock::start().await;
    let _daemon = home.daemon("mock", &format!("{SLEEPING}[remote]\nurl = '{}'", server.url)).await;
    for (subject, has_context) in [(["--window", "make"], true), (["--image", "log.png"], false)] {
        let asking = home.spawn(&[&["ask", "Why did it fail?"][..], &subject].concat());
        let call = server.call().await;
        let sent = call.body["messages"].to_string();
        assert_eq!([sent.contains("make all"), sent.contains(LOG[5])], [has_context; 2]);
        call.answer("No linker.");
        assert_eq!(asking.finish().await.succeeded().stdout, "No linker.\n");
    }
}
