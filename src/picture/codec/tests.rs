use std::process::Command;

use image::{ImageFormat, Luma, Rgba, RgbaImage, codecs::jpeg::JpegEncoder, imageops};

use super::*;

/// Six flat blocks of 16 pixels a side, so that any turn or flip shows and JPEG keeps the colours.
fn blocks() -> RgbImage {
    let colors = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0], [0, 0, 0], [255, 255, 255]];
    RgbImage::from_fn(48, 32, |x, y| Rgb(colors[(y / 16 * 3 + x / 16) as usize]))
}

fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn jpeg(orientation: u8) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, 100);
    // A TIFF header and a directory whose one entry is the orientation.
    let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".as_slice(), &[orientation], &[0; 7]];
    encoder.set_exif_metadata(exif.concat()).unwrap();
    blocks().write_with_encoder(encoder).unwrap();
    file
}

#[test]
fn lossless_formats_equal_their_rgb_twin() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let twin = Picture::from(blocks());
    let with_alpha = DynamicImage::from(blocks()).into_rgba8();
    for format in [Png, WebP, Bmp, Gif, Tiff] {
        assert_eq!(Picture::decode(&encode(blocks(), format)).unwrap(), twin, "{format:?}");
        assert_eq!(Picture::decode(&encode(with_alpha.clone(), format)).unwrap(), twin, "{format:?}");
    }
    assert_eq!(Picture::decode(&twin.to_png().unwrap()).unwrap(), twin);
}

#[test]
fn grey_and_16_bit_files_keep_every_level() {
    let grey = DynamicImage::from(image::GrayImage::from_fn(256, 1, |x, _| Luma([x as u8])));
    let twin = Picture::from(RgbImage::from_fn(256, 1, |x, _| Rgb([x as u8; 3])));
    let kinds = [grey.to_luma16().into(), grey.to_rgb16().into(), grey.to_rgba16().into(), grey.clone()];
    for image in kinds {
        for format in [ImageFormat::Png, ImageFormat::Tiff] {
            assert_eq!(Picture::decode(&encode(image.clone(), format)).unwrap(), twin, "{:?}", image.color());
        }
    }
    assert_eq!(Picture::decode(&encode(grey.to_luma_alpha8(), ImageFormat::Png)).unwrap(), twin);
}

/// The image crate writes no palette, so ffmpeg makes these files.
#[test]
fn palette_files_equal_their_rgb_twin() {
    let folder = tempfile::tempdir().unwrap();
    blocks().save(folder.path().join("rgb.png")).unwrap();
    for name in ["palette.png", "palette.bmp"] {
        let recipe = "-v error -i rgb.png -vf split[a][b];[a]palettegen[p];[b][p]paletteuse -pix_fmt pal8";
        let status = Command::new("ffmpeg").args(recipe.split(' ')).arg(name).current_dir(&folder).status();
        assert!(status.expect("the tests need ffmpeg").success());
        let file = std::fs::read(folder.path().join(name)).unwrap();
        assert_eq!(Picture::decode(&file).unwrap(), blocks().into(), "{name}");
    }
}

#[test]
fn transparency_shows_white() {
    let image = RgbaImage::from_fn(3, 1, |x, _| Rgba([0, 100, 255, [0, 128, 255][x as usize]]));
    let picture = Picture::decode(&encode(image, ImageFormat::Png)).unwrap();
    assert_eq!(picture.rgb(), [255, 255, 255, 127, 177, 255, 0, 100, 255]);
}

#[test]
fn a_jpeg_is_turned_as_its_exif_says() {
    let stored = Picture::decode(&jpeg(1)).unwrap();
    assert!(stored.rgb().iter().zip(blocks().as_raw()).all(|(read, drawn)| read.abs_diff(*drawn) <= 4));
    let stored = stored.image();
    let turned = [
        (2, imageops::flip_horizontal(stored)),
        (3, imageops::rotate180(stored)),
        (6, imageops::rotate90(stored)),
        (8, imageops::rotate270(stored)),
    ];
    for (orientation, upright) in turned {
        assert_eq!(Picture::decode(&jpeg(orientation)).unwrap(), upright.into(), "orientation {orientation}");
    }
}

#[test]
fn a_tiny_png_that_declares_a_huge_size_is_refused_by_the_limit() {
    let mut file = encode(RgbImage::new(1, 1), ImageFormat::Png);
    file[16..24].copy_from_slice([60_000_u32.to_be_bytes(); 2].as_flattened());
    // The CRC of the header, as it now reads.
    file[29..33].copy_from_slice(&0x0fb0_e215_u32.to_be_bytes());
    let error = Picture::decode(&file).unwrap_err();
    assert_eq!(error.to_string(), "too many pixels in an image: 3600000000, and the limit is 64000000");
}

#[test]
fn a_file_that_is_no_image_or_is_cut_short_is_an_error() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Tiff, WebP};
    assert!(matches!(Picture::decode(b"plain text"), Err(DecodeError::Unreadable(_))));
    let noise = RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y * 37) as u8, (x * 91) as u8, (y * 53) as u8]));
    for format in [Png, WebP, Bmp, Gif, Tiff, Jpeg] {
        let file = encode(noise.clone(), format);
        assert!(Picture::decode(&file[..file.len() * 2 / 3]).is_err(), "{format:?}");
    }
}
