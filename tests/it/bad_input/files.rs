//! Files as users save them, and text that must stay text.

use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::support::{Home, TINY_MODEL, encode, question};

#[tokio::test]
async fn every_image_format_gives_the_answer_of_its_plain_twin() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "max_tokens = 2").await;
    let cached = async |file: Vec<u8>| {
        home.write("picture", file);
        home.run(&["ask", "--json", "--image", "picture", "What is it?"]).await.last_json()["cached"] == true
    };
    // Grey, so that every format holds it exactly.
    let plain = RgbImage::from_fn(48, 32, |x, y| Rgb([(x / 8 * 40 + y / 8 * 9) as u8; 3]));
    assert!(!cached(encode(&plain, ImageFormat::Png)).await);
    for format in [ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Gif, ImageFormat::Tiff] {
        assert!(cached(encode(&plain, format)).await, "{format:?}");
    }
    let image = DynamicImage::from(plain.clone());
    for twin in [DynamicImage::from(image.to_luma8()), image.to_rgb16().into(), image.to_rgba8().into()] {
        twin.save(home.path("twin.png")).unwrap();
        assert!(cached(std::fs::read(home.path("twin.png")).unwrap()).await, "{:?}", twin.color());
    }

    let mut jpeg = encode(&plain, ImageFormat::Jpeg);
    let upright = image::load_from_memory(&jpeg).unwrap().rotate90().into_rgb8();
    let turn_right = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    jpeg.splice(2..2, *turn_right);
    assert!(!cached(encode(&upright, ImageFormat::Png)).await);
    assert!(cached(jpeg).await);
}

/// Notepad's "UTF-8 with BOM", "UTF-16 LE" and "UTF-16 BE", and its "ANSI".
fn from_windows(text: &str) -> ([Vec<u8>; 3], Vec<u8>) {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    let ansi = encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    ([marked.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)], ansi)
}

#[tokio::test]
async fn files_from_windows_give_the_same_result_or_name_their_encoding() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "max_tokens = 4").await;
    home.write("frames/0.png", encode(&crate::support::pattern(1), ImageFormat::Png));
    let config = "max_tokens = 4\n[[watch]]\nname = 'café'\nask = '''Où\nest-il ?'''\n";
    let messages =
        serde_json::to_string_pretty(&json!([{"role": "user", "content": "Où est-il ?"}])).unwrap();
    for (text, args) in [
        (config, &["replay", "frames", "--json", "--model", TINY_MODEL, "--config", "saved"][..]),
        (&messages, &["ask", "--json", "--messages", "saved"]),
    ] {
        let result = async |file: Vec<u8>| {
            home.write("saved", file);
            let lines = home.run(args).await.json();
            let last = lines.iter().rfind(|line| line.get("text").is_some()).unwrap();
            ["watch", "text", "confidence"].map(|key| last[key].clone())
        };
        let (clean, (unicode, ansi)) = (result(text.into()).await, from_windows(text));
        for file in unicode {
            assert_eq!(result(file).await, clean);
        }
        home.write("saved", ansi);
        home.run(args).await.failed_naming("UTF-8");
    }
}

#[tokio::test]
async fn each_slip_in_a_config_is_named_with_its_line() {
    let home = Home::new();
    for (slip, line, cause) in [
        ("every = '0s'", 4, "`every`"),
        ("rect = [1, 2, 0, 4]", 4, "is empty"),
        ("[[watch]]\nname = 'a'\nask = 'c'", 5, "`name`"),
    ] {
        home.write("config.toml", format!("[[watch]]\nname = 'a'\nask = 'b'\n{slip}\n"));
        let run = home.run(&["run", "--config", "config.toml", "--model", TINY_MODEL]).await;
        run.failed_naming(&format!("config.toml:{line}"));
        run.failed_naming(cause);
    }
}

#[tokio::test]
async fn a_marker_in_a_question_stays_text() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let tokens =
        async |text: &str| daemon.ask(question(text, vec![])).await.unwrap().work.unwrap().prompt_tokens;
    let one_token = tokens("a").await;
    for marker in ["<image>", "<|im_end|>", "<|im_start|>", "<|image_start|>"] {
        assert!(tokens(marker).await > one_token, "{marker}");
    }
}

#[tokio::test]
async fn control_characters_in_an_answer_never_reach_the_terminal() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let is_raw = |c: char| c.is_control() && !"\n\t".contains(c);
    let mut wrote_some = false;
    // At this temperature the model writes arbitrary bytes, including control characters.
    for seed in ["1", "2", "3"] {
        let ask = ["ask", "--temperature", "50", "--seed", seed, "Hello?"];
        let (plain, json) = (home.run(&ask).await, home.run(&[&ask[..], &["--json"]].concat()).await);
        wrote_some |= json.last_json()["text"].as_str().unwrap().contains(is_raw);
        for printed in [&plain.succeeded().stdout, &plain.stderr, &json.stdout] {
            assert!(!printed.contains(is_raw), "{printed:?}");
        }
    }
    assert!(wrote_some);
}
