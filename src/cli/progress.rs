//! Shows how far the model has loaded.

use std::{pin::pin, time::Duration};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::{
    infer::{Infer, InferError, ModelState},
    proto::LoadProgress,
};

/// Loads this process's model, with a bar, or says which server stands in for it.
pub async fn load(infer: &Infer) -> Result<(), InferError> {
    if let Some(url) = infer.settings().remote.url {
        output::note(url.notice());
    }
    let (mut state, mut bar) = (infer.state(), LoadingBar::default());
    let mut loaded = pin!(infer.load());
    loop {
        let now = state.borrow_and_update().clone();
        if let ModelState::Loading(progress) = now {
            bar.show(&progress.into());
        }
        tokio::select! {
            loaded = &mut loaded => return loaded,
            Ok(()) = state.changed() => {}
        }
    }
}

/// A bar for each step on a terminal, and a line for each step elsewhere. Dropping it clears the bar.
#[derive(Default)]
pub struct LoadingBar {
    current: Option<(String, ProgressBar)>,
}

impl LoadingBar {
    pub fn show(&mut self, progress: &LoadProgress) {
        self.current.take_if(|(step, _)| *step != progress.step);
        let (_, bar) = self.current.get_or_insert_with(|| (progress.step.clone(), begin(progress)));
        bar.set_length(progress.total_bytes);
        bar.set_position(progress.done_bytes);
    }

    pub fn clear(&mut self) {
        self.current = None;
    }
}

fn begin(progress: &LoadProgress) -> ProgressBar {
    let step = output::one_line(&progress.step);
    let (template, size) = match progress.total_bytes {
        0 => ("{spinner} {msg}", String::new()),
        bytes => ("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left", format!(" ({})", HumanBytes(bytes))),
    };
    let bar = ProgressBar::new(progress.total_bytes).with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() {
        output::note(format_args!("{step}{size}"));
    } else {
        bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        bar.set_message(step);
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
