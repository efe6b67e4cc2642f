use std::{collections::HashMap, env, fs, path::PathBuf};

use image::{Rgb, RgbImage};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{files::Files, settings::Settings, *};
use crate::picture::{Picture, Rect};

fn rect(x: i32, y: i32, width: u32, height: u32) -> Rect {
    Rect { x, y, width, height }
}

#[test]
fn the_beam_search_gives_each_text_the_sum_of_all_its_paths() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..100 {
        let mut step = || {
            let weights = [(); 3].map(|()| random.random_range(0.1..1.0));
            let [blank, a, b] = weights.map(|weight| weight / weights.iter().sum::<f32>());
            Step::new(blank, [('a', a), ('b', b)])
        };
        let steps = [(); 4].map(|()| step());
        let mut paths = vec![(Vec::new(), 1.0)];
        for step in &steps {
            let options: Vec<_> = step.characters.iter().copied().chain([('-', step.blank)]).collect();
            let longer = |(path, p): &(Vec<char>, f32)| -> Vec<_> {
                options.iter().map(|&(c, q)| ([&path[..], &[c]].concat(), p * q)).collect()
            };
            paths = paths.iter().flat_map(longer).collect();
        }
        let mut sums: HashMap<String, f32> = HashMap::new();
        for (mut path, p) in paths {
            path.dedup();
            *sums.entry(path.into_iter().filter(|&c| c != '-').collect()).or_default() += p;
        }
        let found: HashMap<_, _> = likeliest(&steps).into_iter().collect();
        assert!(sums.iter().all(|(text, p)| (found.get(text).unwrap_or(&0.0) - p).abs() < 1e-3));
    }
}

#[test]
fn a_line_has_a_box_and_a_confidence_for_each_character() {
    let step = |c, p: f32| Step::new(1.0 - p, [(c, p)]);
    let steps =
        vec![step(' ', 0.9), step('1', 0.6), step('1', 0.8), step('1', 0.1), step('1', 0.7), step(' ', 0.9)];
    let line = Line::new(rect(100, 5, 60, 40), steps);
    assert_eq!((line.text().as_str(), line.confidence()), ("11", 0.7));
    let boxes: Vec<_> = line.characters.iter().map(|character| character.rect).collect();
    assert_eq!(boxes, [rect(107, 5, 26, 40), rect(132, 5, 26, 40)]);
}

#[test]
fn boxes_join_into_lines_in_reading_order() {
    let boxes = vec![rect(0, 30, 50, 20), rect(300, 0, 40, 20), rect(70, 1, 40, 20), rect(0, 2, 50, 20)];
    assert_eq!(rows(boxes, 1.0), [rect(0, 1, 110, 21), rect(300, 0, 40, 20), rect(0, 30, 50, 20)]);
}

#[test]
fn ink_of_any_colour_comes_out_dark_on_light() {
    for (ink, ground) in [([200, 0, 0], [60, 60, 60]), ([0, 0, 0], [255; 3]), ([255; 3], [0, 0, 90])] {
        let picture = RgbImage::from_fn(9, 9, |x, y| Rgb(if (x, y) == (4, 4) { ink } else { ground }));
        let grey = dark_on_light(&picture.into());
        assert!(grey.image().get_pixel(4, 4)[0] <= 1 && grey.image().get_pixel(0, 0)[0] == 255);
    }
}

#[test]
fn the_settings_of_a_hub_repository_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let settings = |yaml: &str| {
        fs::write(folder.path().join(Files::SETTINGS), yaml.replace('\n', "\r\n")).unwrap();
        Settings::beside(&folder.path().join(Files::NETWORK)).unwrap().unwrap()
    };
    let detector = settings(
        "PreProcess:\n  transform_ops:\n  - DetLabelEncode: null\n  - NormalizeImage:\n      mean: [0.4, 0.5, 0.6]\n      \
         scale: 1./255.\n      std: [0.1, 0.2, 0.3]\nPostProcess:\n  thresh: 0.2\n  box_thresh: 0.45\n  unclip_ratio: 1.4\n",
    );
    assert_eq!((detector.mean, detector.deviation), ([0.4, 0.5, 0.6], [0.1, 0.2, 0.3]));
    assert_eq!((detector.pixel_threshold, detector.box_threshold, detector.unclip_ratio), (0.2, 0.45, 1.4));

    let recognizer = settings(
        "PreProcess:\n  transform_ops:\n  - RecResizeImg:\n      image_shape: [3, 64, 320]\nPostProcess:\n  \
         character_dict:\n  - '0'\n  - y\n  - N\n  - '~'\n  - ''''\n  - \\\n  - \u{3000}\n  - 円\n",
    );
    assert_eq!((recognizer.height, recognizer.alphabet.concat().as_str()), (64, "0yN~'\\\u{3000}円"));
}

#[test]
fn a_folder_that_holds_no_models_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let cause =
        || Files::in_folder(folder.path()).and_then(|files| Ocr::load(&files)).err().unwrap().to_string();
    assert!(cause().contains("\"rec\" in its name, and has 0"), "{}", cause());
    for bytes in [&b""[..], b"<html>", &[0x08, 0x07, 0x3a, 0xff, 0xff, 0xff, 0x7f]] {
        fs::write(folder.path().join("Det.ONNX"), bytes).unwrap();
        fs::write(folder.path().join("rec.onnx"), bytes).unwrap();
        assert!(cause().contains("Det.ONNX for OCR"), "{}", cause());
    }
}

/// Our half of `make check-ocr`: reads each crop that scripts/check_ocr.py left in a folder.
#[test]
#[ignore = "run by `make check-ocr`"]
fn read_the_crops() {
    let [folder, models] =
        ["CHECK_FOLDER", "CHECK_MODEL"].map(|name| PathBuf::from(env::var_os(name).expect(name)));
    let ocr = Ocr::load(&Files::in_folder(&models).unwrap()).unwrap();
    let read = |file: Vec<u8>| {
        let crop = Picture::decode(&file).unwrap();
        let line = ocr.recognize(&crop, crop.bounds(), Picture::clone).unwrap();
        line.characters.iter().map(|it| (it.value, it.confidence)).collect::<Vec<_>>()
    };
    let lines: Vec<_> =
        (0..).map_while(|index| fs::read(folder.join(format!("{index}.png"))).ok()).map(read).collect();
    assert!(!lines.is_empty());
    fs::write(folder.join("readings.json"), serde_json::to_vec(&lines).unwrap()).unwrap();
}

#[test]
fn the_builtin_recognizer_is_never_sure_of_another_script() {
    let ocr = Ocr::builtin().unwrap();
    for text in ["Ошибка", "Здоровье", "Σφάλμα", "ζωή", "שגיאה", "խաղ"] {
        let mut image = RgbImage::from_pixel(160, 36, Rgb([20; 3]));
        crate::draw::text(&mut image, text, (8, 4), 26, [255; 3]);
        let line = ocr.recognize(&image.into(), rect(0, 0, 160, 36), Picture::clone).unwrap();
        assert!(line.confidence() < 0.9, "{text} as {}", line.text());
    }
}
