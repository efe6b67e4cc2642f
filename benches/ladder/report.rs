//! The results, as a Markdown table and as a plot.

use std::{fmt::Write, time::Duration};

pub const CONTENDERS: [&str; 3] = ["glanced", "glanced --no-cache", "llama-server"];

pub struct Row {
    pub work: String,
    /// Each contender's timings, which are empty if it did not take part.
    pub samples: [Vec<Duration>; 3],
    /// The median suits repeats of the same work, and the mean suits work that varies.
    pub mean: bool,
}

impl Row {
    pub fn new(work: impl Into<String>) -> Self {
        Self { work: work.into(), samples: Default::default(), mean: false }
    }

    fn milliseconds(&self) -> [Option<f64>; 3] {
        self.samples.clone().map(|mut samples| {
            samples.sort();
            let typical = match self.mean {
                true => samples.iter().sum::<Duration>().checked_div(samples.len() as u32),
                false => samples.get(samples.len() / 2).copied(),
            };
            typical.map(|time| time.as_secs_f64() * 1000.0)
        })
    }
}

fn figure(value: f64) -> String {
    let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
    format!("{value:.decimals$}")
}

pub fn table(rows: &[Row]) -> String {
    let mut table = format!("| Work | {} |\n|---|---|---|---|\n", CONTENDERS.join(" | "));
    for row in rows {
        let [ours, others @ ..] = row.milliseconds();
        let ours = ours.unwrap_or(f64::NAN);
        let others = others
            .map(|ms| ms.map_or(String::new(), |ms| format!("{} ms ({}×)", figure(ms), figure(ms / ours))));
        _ = writeln!(table, "| {} | {} ms | {} |", row.work, figure(ours), others.join(" | "));
    }
    table
}

/// One dot for each figure, on a logarithmic axis from 0.1 ms to 100 s.
pub fn plot(rows: &[Row]) -> String {
    const COLOURS: [&str; 3] = ["#0a7d5a", "#8a8f98", "#d9730d"];
    let x = |milliseconds: f64| 400.0 + (milliseconds.log10() + 1.0) * 80.0;
    let bottom = 50 + 28 * rows.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 {}" font-family="sans-serif" font-size="13">"#,
        bottom + 30
    );
    svg += "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n";
    for (power, label) in (-1..).zip(["0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"]) {
        let x = x(10f64.powi(power));
        _ = writeln!(svg, r##"<path d="M{x:.0} 40V{bottom}" stroke="#ddd"/>"##);
        _ = writeln!(svg, r#"<text x="{x:.0}" y="{}" text-anchor="middle">{label}</text>"#, bottom + 18);
    }
    for (left, (name, colour)) in [400, 520, 720].into_iter().zip(CONTENDERS.into_iter().zip(COLOURS)) {
        _ = writeln!(svg, r#"<text x="{left}" y="24" fill="{colour}">● {name}</text>"#);
    }
    for (y, row) in (60..).step_by(28).zip(rows) {
        _ = writeln!(svg, r#"<text x="388" y="{}" text-anchor="end">{}</text>"#, y + 4, row.work);
        for (ms, colour) in
            row.milliseconds().into_iter().zip(COLOURS).rev().filter_map(|(ms, c)| Some((ms?, c)))
        {
            _ = writeln!(
                svg,
                r#"<circle cx="{:.0}" cy="{y}" r="6" fill="{colour}" fill-opacity="0.85"/>"#,
                x(ms)
            );
        }
    }
    svg + "</svg>\n"
}
