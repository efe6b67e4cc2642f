//! Seeded mutations of files. The integration tests include this file too.

use std::{
    env,
    time::{Duration, Instant},
};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

/// Numbers at which sizes, counts and indexes tend to go wrong.
const EDGES: [u64; 14] = [0, 1, 2, 3, 4, 8, 31, 64, 255, 4096, 1 << 16, (1 << 31) - 1, 1 << 31, u64::MAX];
const WORDS: &str = "-1|0.0|1e999|nan|null|true|\"\"|[]|{}|[[|\\|\\u0000|\0|\r\n|é|İ|\u{feff}|٣|-|,|.|%";

/// Yields `quick` seeds with their generators, or as many as fit in `FUZZ_SECONDS`, from `FUZZ_SEED` on.
pub fn rounds(quick: u64) -> impl Iterator<Item = (u64, StdRng)> {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = number("FUZZ_SEED").unwrap_or(0);
    let end = number("FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let due = move |seed: &u64| end.map_or(seed - first < quick, |end| Instant::now() < end);
    (first..).take_while(due).map(move |seed| {
        // The seed is printed first, because an abort would leave no other trace of it.
        if end.is_some() {
            eprint!("\rFUZZ_SEED={seed} ");
        }
        (seed, StdRng::seed_from_u64(seed))
    })
}

/// Changes a byte or a little-endian number in place, so that all offsets stay valid.
pub fn overwrite(bytes: &mut [u8], at: usize, random: &mut StdRng) {
    let number = match random.random_range(0..4) {
        0 => vec![bytes[at] ^ (1 << random.random_range(0..8))],
        1 => vec![bytes[at].wrapping_add(*[1, 255].choose(random).unwrap())],
        _ => EDGES.choose(random).unwrap().to_le_bytes()[..*[1, 4, 8].choose(random).unwrap()].to_vec(),
    };
    bytes[at..].iter_mut().zip(number).for_each(|(byte, new)| *byte = new);
}

/// Makes one to three random changes. Some kinds suit text, and others binary files.
pub fn mutate(sample: &[u8], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..*[1, 1, 2, 3].choose(random).unwrap() {
        if bytes.is_empty() {
            break;
        }
        let at = random.random_range(0..bytes.len());
        let end = bytes.len().min(at + random.random_range(0..24));
        let word = WORDS.split('|').collect::<Vec<_>>().choose(random).unwrap().to_string();
        match random.random_range(0..12) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => drop(bytes.splice(at..at, bytes[at..end].repeat(*[1, 2, 300].choose(random).unwrap()))),
            3 => drop(bytes.splice(at..at, word.into_bytes())),
            4 | 5 => replace_digits(&mut bytes, at, word),
            6..=8 => replace_digits(&mut bytes, at, EDGES.choose(random).unwrap().to_string()),
            _ => overwrite(&mut bytes, at, random),
        }
    }
    bytes
}

fn replace_digits(bytes: &mut Vec<u8>, from: usize, new: String) {
    let start = (from..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(from);
    let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    bytes.splice(start..start + length, new.into_bytes());
}
