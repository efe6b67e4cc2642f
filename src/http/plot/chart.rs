//! Draws values as SVG: steps for numbers, and a band of colours for any other value. No text from the screen is in it.

use std::ops::Range;

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::{
    sink::{Point, numbers},
    value::Value,
};

const HEIGHT: u32 = 96;
/// These stand out on a light page and on a dark one.
const TONES: [RGBColor; 6] = [
    RGBColor(0x75, 0x80, 0xe8),
    RGBColor(0x2f, 0xb5, 0xa0),
    RGBColor(0xe8, 0xa3, 0x3d),
    RGBColor(0xe0, 0x64, 0x8f),
    RGBColor(0x4a, 0xa3, 0xe8),
    RGBColor(0x8b, 0x93, 0xa7),
];
/// The times between the labels of the time axis, in seconds.
const STEPS: [i64; 11] = [5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600];
/// The least room for one of those labels, in pixels.
const LABEL_WIDTH: u32 = 70;

pub struct Chart {
    pub svg: String,
    /// What each colour stands for. It is empty where colours only tell a value from the next.
    pub legend: Vec<(Value, String)>,
    /// The x of the first and the last time.
    pub edges: [i32; 2],
}

/// A value, and the times between which it held.
type Run<'a> = (Range<i64>, &'a Value);

impl Chart {
    pub fn draw(points: &[Point], (start, end): (i64, i64), width: u32, is_clock: bool) -> Result<Self> {
        let until = points.iter().skip(1).map(|point| point.0).chain([end]);
        let runs = points.iter().zip(until).filter(|(point, until)| !point.1.is_null() && *until >= start);
        let runs: Vec<Run> = runs.map(|(point, until)| (point.0.max(start)..until, &point.1)).collect();
        let all: Vec<_> = runs.iter().flat_map(|run| numbers(run.1)).collect();
        let fields = distinct(all.iter().map(|number| number.0));
        let (low, high) =
            all.iter().fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it.1), high.max(it.1)));
        let (low, high) = if all.is_empty() { (0.0, 1.0) } else { (low.max(-1e300), high.min(1e300)) };
        let margin = if low < high { (high - low) / 12.0 } else { low.abs().max(10.0) / 10.0 };
        let level = |value: &f64| if is_clock { clock(*value) } else { format!("{}", *value as f32) };
        let levels = if all.is_empty() { Vec::new() } else { distinct([low, high]) };
        let label_width = levels.iter().map(|it| 7 * level(it).len().min(12) as u32 + 8).max().unwrap_or(0);
        let (ticks, format) = ticks(start, end, width / LABEL_WIDTH);

        let mut svg = String::new();
        let canvas = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
        let mut chart = ChartBuilder::on(&canvas)
            .margin_top(4)
            .x_label_area_size(18)
            .margin_left(label_width)
            .build_cartesian_2d((start..end).with_key_points(ticks), low - margin..high + margin)?;
        let time = |time: &i64| {
            TimeZone::system()
                .to_datetime(Timestamp::from_millisecond(*time).unwrap_or_default())
                .strftime(format)
                .to_string()
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .disable_y_axis()
            .x_label_formatter(&time)
            .set_all_tick_mark_size(3)
            .draw()?;
        // The axis names the extremes, which say more than round numbers would.
        for value in &levels {
            let (x, y) = chart.backend_coord(&(start, *value));
            let style = TextStyle::from(("sans-serif", 13)).pos(Pos::new(HPos::Right, VPos::Center));
            canvas.draw_text(&level(value), &style, (x - 6, y))?;
        }

        let kinds = distinct(runs.iter().map(|run| run.1));
        let has_legend = kinds.len() <= TONES.len();
        let mut legend: Vec<Value> = Vec::new();
        if fields.is_empty() {
            let band = |(at, (times, value)): (usize, &Run)| {
                let tone = if has_legend {
                    TONES[kinds.iter().position(|it| it == value).unwrap_or(0)]
                } else {
                    TONES[at % 2 * 4]
                };
                Rectangle::new([(times.start, 0.2), (times.end, 0.7)], tone.filled())
            };
            chart.draw_series(runs.iter().enumerate().map(band))?;
            legend.extend(kinds.iter().filter(|_| has_legend).map(|&value| value.clone()));
        }
        for (field, tone) in fields.iter().zip(TONES) {
            let lines = steps(&runs, field);
            let dots = lines
                .iter()
                .filter(|line| line.len() == 2)
                .map(|line| Circle::new(line[0], 2, tone.filled()));
            chart.draw_series(dots)?;
            chart.draw_series(lines.into_iter().map(|line| PathElement::new(line, tone.stroke_width(2))))?;
            legend.extend((!field.is_empty()).then(|| (*field).into()));
        }
        let edges = [start, end].map(|time| chart.backend_coord(&(time, low)).0);
        drop((chart, canvas));
        let colors = TONES.map(|RGBColor(red, green, blue)| format!("#{}", hex::encode([red, green, blue])));
        Ok(Self { svg, legend: legend.into_iter().zip(colors).collect(), edges })
    }
}

/// The first different items, up to one more than there are colours.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut seen, item| {
        if seen.len() <= TONES.len() && !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// One line for each stretch in which a field had a value.
fn steps(runs: &[Run], field: &str) -> Vec<Vec<(i64, f64)>> {
    let mut lines: Vec<Vec<(i64, f64)>> = Vec::new();
    for (times, value) in runs {
        let Some((_, number)) = numbers(value).into_iter().find(|it| it.0 == field) else { continue };
        let step = [(times.start, number), (times.end, number)];
        match lines.last_mut().filter(|line| line.last().is_some_and(|last| last.0 == times.start)) {
            Some(line) => line.extend(step),
            None => lines.push(step.into()),
        }
    }
    lines
}

/// Round local times that lie clear of the edges, and the format for them.
fn ticks(start: i64, end: i64, most: u32) -> (Vec<i64>, &'static str) {
    let fits = |step: &i64| (end - start) / step < most.max(2).into();
    let step = STEPS.map(|seconds| 1000 * seconds).into_iter().find(fits).unwrap_or((end - start) / 2);
    let offset = 1000 * i64::from(TimeZone::system().to_offset(Timestamp::now()).seconds());
    let clear = (end - start) / (3 * i64::from(most.max(1)));
    let first = (start + clear + offset).div_euclid(step) * step + step - offset;
    ((first..end - clear).step_by(step as usize).collect(), if step < 60_000 { "%H:%M:%S" } else { "%H:%M" })
}

fn clock(seconds: f64) -> String {
    let (sign, whole) = (if seconds < 0.0 { "-" } else { "" }, seconds.abs().round() as u64);
    match whole / 3600 {
        0 => format!("{sign}{}:{:02}", whole / 60, whole % 60),
        hours => format!("{sign}{hours}:{:02}:{:02}", whole / 60 % 60, whole % 60),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_gap_breaks_the_line_and_an_object_has_a_line_for_each_number() {
        let values = [json!({"a": 1, "b": 9, "c": "<x>"}), Value::Null, json!({"a": 2}), json!({"a": 3})];
        let points: Vec<Point> = (0..).step_by(10_000).zip(values).collect();
        let chart = Chart::draw(&points, (0, 40_000), 300, false).unwrap();
        let lines_of = |color: &str| {
            chart
                .svg
                .lines()
                .filter(|it| it.starts_with("<polyline") && it.to_lowercase().contains(color))
                .count()
        };
        let legend: Vec<_> =
            chart.legend.iter().map(|(name, color)| (name.clone(), lines_of(color))).collect();
        assert_eq!(legend, [(json!("a"), 2), (json!("b"), 1)]);
    }

    #[test]
    fn a_clock_is_labelled_as_one() {
        let chart = Chart::draw(&[(0, 65.into()), (5000, 3725.into())], (0, 10_000), 300, true).unwrap();
        assert!(chart.svg.contains("\n1:05\n") && chart.svg.contains("\n1:02:05\n"), "{}", chart.svg);
    }
}
