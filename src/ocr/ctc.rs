//! Connectionist temporal classification (CTC): from a recogniser's probabilities to text.
//!
//! The recogniser steps along a line. At each step it names a character or a blank, and a character
//! that is named at several steps in a row counts once.

use std::{collections::BTreeMap, ops::Range};

/// Less likely characters and texts are dropped.
const NEGLIGIBLE: f32 = 1e-4;
const CHARACTERS_A_STEP: usize = 8;
const BEAM_WIDTH: usize = 32;

/// What the recogniser saw at one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub blank: f32,
    /// The likeliest characters with their probabilities, best first.
    pub characters: Vec<(char, f32)>,
}

impl Step {
    pub fn new(blank: f32, characters: impl IntoIterator<Item = (char, f32)>) -> Self {
        let mut characters: Vec<_> = characters.into_iter().filter(|&(_, p)| p > NEGLIGIBLE).collect();
        characters.sort_by(|a, b| b.1.total_cmp(&a.1));
        characters.truncate(CHARACTERS_A_STEP);
        Self { blank, characters }
    }

    /// The likeliest character, unless the blank is likelier.
    fn best(&self) -> Option<(char, f32)> {
        self.characters.first().copied().filter(|&(_, p)| p > self.blank)
    }
}

/// Greedy decoding: each character with its steps and its highest probability among them.
pub(super) fn best_path(steps: &[Step]) -> Vec<(char, Range<usize>, f32)> {
    let mut path: Vec<(char, Range<usize>, f32)> = Vec::new();
    for (at, (character, p)) in steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.best()?))) {
        match path.last_mut() {
            Some((last, run, peak)) if *last == character && run.end == at => {
                (run.end, *peak) = (at + 1, peak.max(p));
            }
            _ => path.push((character, at..at + 1, p)),
        }
    }
    path
}

/// Prefix beam search: the likeliest texts with their probabilities, best first.
pub fn likeliest(steps: &[Step]) -> Vec<(String, f32)> {
    // Each text has the probability of its paths that end in a blank, and of those that do not.
    let mut beam = vec![(String::new(), [1.0, 0.0])];
    for step in steps {
        let mut next: BTreeMap<String, [f32; 2]> = BTreeMap::new();
        let floor = beam.first().map_or(0.0, |(_, [closed, open])| (closed + open) * NEGLIGIBLE);
        let mut add = |text: &str, more: Option<char>, ending: usize, p: f32| {
            if p > floor {
                next.entry(text.chars().chain(more).collect()).or_default()[ending] += p;
            }
        };
        for (text, [closed, open]) in &beam {
            add(text, None, 0, (closed + open) * step.blank);
            for &(character, p) in &step.characters {
                if text.ends_with(character) {
                    add(text, None, 1, open * p);
                    add(text, Some(character), 1, closed * p);
                } else {
                    add(text, Some(character), 1, (closed + open) * p);
                }
            }
        }
        beam = next.into_iter().collect();
        beam.sort_by(|(_, a), (_, b)| (b[0] + b[1]).total_cmp(&(a[0] + a[1])));
        beam.truncate(BEAM_WIDTH);
    }
    beam.into_iter().map(|(text, [closed, open])| (text, closed + open)).collect()
}
