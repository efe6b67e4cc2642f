//! `glanced doctor`

use std::time::Instant;

use anyhow::{Result, ensure};
use console::style;
use image::{Rgb, RgbImage};
use serde_json::json;

use super::{common::Common, explain::explain, flags::ConfigFlags, output, progress};
use crate::{
    capture::{self, Region, Shot},
    config::Config,
    draw,
    infer::{BaseUrl, Infer, InferSettings, ModelState, Origin, Query, Request},
    ocr::{OcrChoice, OcrLoader},
    os::child,
    picture::Picture,
    proto::GetStatusRequest,
    read::Reader,
    spec::{Question, Target},
    value::Kind,
};

const NUMBER: i64 = 742;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
}

/// What was found, or what is wrong and how to mend it.
type Finding = Result<String, String>;

struct Report {
    json: bool,
    failures: usize,
}

impl Report {
    fn add(&mut self, check: &str, finding: Finding) -> Result<()> {
        let ok = finding.is_ok();
        self.failures += usize::from(!ok);
        let (Ok(message) | Err(message)) = finding;
        if self.json {
            return output::json(&json!({ "check": check, "ok": ok, "message": message }));
        }
        let mark = if ok { style("ok  ").green() } else { style("FAIL").red() };
        output::line(format_args!("{mark}  {check:8} {}", output::one_line(&message)))
    }

    /// For what works, but not as well as it could.
    fn warn(&self, check: &str, message: &str) -> Result<()> {
        if self.json {
            return output::json(&json!({ "check": check, "ok": true, "warning": true, "message": message }));
        }
        output::line(format_args!("{}  {check:8} {}", style("warn").yellow(), output::one_line(message)))
    }
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let mut report = Report { json: common.json, failures: 0 };
    let config = args.config.load();
    report.add("config", config.as_ref().map(describe).map_err(explain))?;
    report.add("daemon", daemon(common).await)?;
    let watches = config.as_ref().map_or(&[][..], |config| &config.watches);
    let videos = watches.iter().filter(|watch| watch.target.is_video()).count();
    if videos == 0 || videos < watches.len() {
        report.add("capture", tokio::task::spawn_blocking(capture).await?)?;
    }
    if videos > 0 {
        report.add("video", ffmpeg())?;
    }
    if let Ok(config) = config {
        report.add("ocr", check_ocr(&config).await)?;
        match config.infer.remote.url.clone() {
            Some(url) => check_server(&url, config.infer, &mut report).await?,
            None => check_model(config.infer, &mut report).await?,
        }
    }
    ensure!(report.failures == 0, "{} of the checks failed", report.failures);
    Ok(())
}

fn describe(config: &Config) -> String {
    match &config.path {
        Some(path) => format!("{}, with {} watches", path.display(), config.watches.len()),
        None => "no file, so `glanced run` describes the main display".to_owned(),
    }
}

async fn daemon(common: &Common) -> Finding {
    let status =
        async { anyhow::Ok(common.connect().await?.get_status(GetStatusRequest {}).await?.into_inner()) };
    match status.await {
        Ok(status) => Ok(format!("version {} is running as process {}", status.version, status.pid)),
        Err(error) if common.address.url().is_some() => Err(explain(&error)),
        Err(_) => Ok("not running; `glanced run` starts it".to_owned()),
    }
}

fn capture() -> Finding {
    let screen = capture::system_screen();
    let listing = screen.list().map_err(|why| why.message)?;
    // Under Wayland a grab would open a dialog.
    if !listing.has_picker
        && let [Shot::Unavailable(why)] =
            &screen.open(&Target::MainDisplay).grab(&[Region::default()]).shots[..]
    {
        return Err(why.message.clone());
    }
    let found = format!("{} displays and {} windows", listing.displays.len(), listing.windows.len());
    Ok([found].into_iter().chain(listing.notes).collect::<Vec<_>>().join(". "))
}

fn ffmpeg() -> Finding {
    let version = child::command("ffmpeg").arg("-version").output();
    let version =
        version.map_err(|cause| format!("cannot start ffmpeg: {cause}; install version 5.1 or later"))?;
    Ok(String::from_utf8_lossy(&version.stdout).split(" Copyright").next().unwrap_or_default().to_owned())
}

async fn check_ocr(config: &Config) -> Finding {
    let loaded = OcrLoader::start(&config.ocr).get().await.map_err(|error| error.to_string())?;
    let Some(ocr) = loaded else { return Ok("off, so the model reads every value".to_owned()) };
    let (picture, began) = (sample(), Instant::now());
    let text =
        ocr.recognize(&picture, picture.bounds(), Picture::clone).map_err(|error| error.to_string())?.text();
    if text != NUMBER.to_string() {
        return Err(format!(
            "{} read {NUMBER} as {text:?}: check that the recogniser has its own alphabet",
            config.ocr
        ));
    }
    Ok(format!(
        "{} read {NUMBER} in {}",
        config.ocr,
        output::duration(began.elapsed().as_secs_f64() * 1000.0)
    ))
}

async fn check_model(settings: InferSettings, report: &mut Report) -> Result<()> {
    let (name, engine) = (settings.model.name.clone(), settings.model.engine);
    let infer = Infer::start(settings);
    let loaded = progress::load(&infer).await;
    let state = infer.state().borrow().clone();
    let ModelState::Ready { hardware, files } = state else {
        return report.add("model", Err(loaded.err().map(|error| error.to_string()).unwrap_or_default()));
    };
    let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    report.add("model", Ok(format!("{name}: {}", files.join(", "))))?;

    let features = hardware.cpu_features.join(" ");
    let found = format!("{engine} on {}, {} threads; {features}", hardware.device, hardware.threads);
    let finding = match lacks_vector_instructions(&hardware.cpu_features) {
        false => Ok(found),
        true => Err(format!(
            "{found}. This CPU has AVX2, but the build does not use it: unset SOURCE_DATE_EPOCH, and build again on this machine"
        )),
    };
    report.add("engine", finding)?;
    if let Some(why) = &hardware.fallback {
        report.warn("gpu", &format!("the model runs on the CPU: {why}"))?;
    }
    let reading = read_a_number(&infer).await;
    infer.shutdown().await;
    report.add("reading", reading)
}

async fn check_server(url: &BaseUrl, settings: InferSettings, report: &mut Report) -> Result<()> {
    report.warn("remote", &url.notice())?;
    let found = format!("{} at {url}", settings.model_name());
    let infer = Infer::start(settings);
    // The state has the error.
    _ = infer.load().await;
    if let ModelState::Failed(error) = &*infer.state().borrow() {
        return report.add("model", Err(error.to_string()));
    }
    report.add("model", Ok(found))?;
    report.add("reading", read_a_number(&infer).await)
}

fn lacks_vector_instructions(in_use: &[String]) -> bool {
    #[cfg(target_arch = "x86_64")]
    let available = is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let available = false;
    available && !in_use.is_empty() && !in_use.iter().any(|feature| feature == "AVX2")
}

fn sample() -> Picture {
    let mut image = RgbImage::from_pixel(120, 70, Rgb([24, 28, 40]));
    draw::text(&mut image, &NUMBER.to_string(), (16, 10), 48, [255; 3]);
    image.into()
}

async fn read_a_number(infer: &Infer) -> Finding {
    let query =
        Query::typed([sample()], Question::new("What number is shown?", Kind::Integer(Default::default())));
    let request = Request::new(query, Origin::Ask);
    let began = request.waiting_since;
    let answer = Reader::new(infer.clone(), &OcrChoice::Off)
        .answer(request)
        .await
        .map_err(|error| error.to_string())?;
    if answer.value != NUMBER {
        let advice = match infer.settings().remote.url {
            Some(_) => "check that the server's model takes pictures, or try another `--model`",
            None => {
                "check that the decoder and projector are of one model, or try `--quant Q8_0`, another \
                 `--engine` or another `--model`"
            }
        };
        return Err(format!("the model read {NUMBER} as {:?}: {advice}", answer.text));
    }
    Ok(format!("the model read {NUMBER} in {}", output::duration(began.elapsed().as_secs_f64() * 1000.0)))
}
