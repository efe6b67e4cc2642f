//! Whole windows and displays, through the binary: their text, their changes, and where a value is.

mod agents;
mod changes;
mod find;
mod text;

use image::{Rgb, RgbImage};

use crate::support::{
    Home, NO_MODEL, draw,
    xvfb::{TestWindow, Xvfb},
};

const LINE: i32 = 26;

/// Black phrases on white, each from its top left corner.
fn page((width, height): (u32, u32), phrases: &[(&str, i32, i32)]) -> RgbImage {
    let mut image = RgbImage::from_pixel(width, height, Rgb([255; 3]));
    phrases.iter().for_each(|&(text, x, y)| draw::text(&mut image, text, (x, y), 20, [0; 3]));
    image
}

fn terminal(lines: &[&str]) -> RgbImage {
    page((480, 240), &lines.iter().zip(0..).map(|(line, at)| (*line, 10, 8 + LINE * at)).collect::<Vec<_>>())
}

/// Opens a window that has its picture before it has its title.
fn open(screen: &Xvfb, title: &str, (x, y): (i32, i32), picture: &RgbImage) -> TestWindow {
    let window = screen.window("", [x, y, picture.width() as i32, picture.height() as i32]);
    window.show_image(picture);
    window.retitle(title);
    window
}

fn desktop() -> (Xvfb, Home) {
    let screen = Xvfb::start_with("1024x600x24", &[]);
    let home = Home::with_ocr().with_env("DISPLAY", screen.display());
    (screen, home)
}
