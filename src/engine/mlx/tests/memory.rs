use std::{env, process::Command, thread};

use mlx_rs::memory::{active_memory, cache_memory};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;

/// The size of one token's keys and values in `lfm2-plain`, in f32.
const TOKEN_BYTES: usize = 2 * 64 * 4;

impl Mlx {
    pub fn state_bytes(&self) -> usize {
        let recurrent = self.sequences.values().flatten().map(|state| &state.recurrent);
        let distinct: HashMap<_, _> = recurrent.map(|arrays| (Rc::as_ptr(arrays), arrays.iter())).collect();
        self.kv_cache.bytes() + distinct.into_values().flatten().map(Array::nbytes).sum::<usize>()
    }
}

fn prefill(engine: &mut Mlx, sequence: &Sequence, tokens: &[Token]) {
    engine.feed(&[Feed { sequence, tokens, view: None, outputs: 0 }]).unwrap();
}

fn addresses(engine: &Mlx, sequence: &Sequence) -> Vec<*const f32> {
    let span = &engine.sequences[&sequence.0].as_ref().unwrap().attention;
    engine.kv_cache.arrays(span).iter().map(|array| array.try_as_slice().unwrap().as_ptr()).collect()
}

#[test]
fn forks_and_appends_stay_in_the_same_memory() {
    let mut engine = open(&checkpoint("lfm2-4bit"), true);
    let mut sequence = engine.fork(None).unwrap();
    prefill(&mut engine, &sequence, &[30, 31]);
    let first = addresses(&engine, &sequence);
    for turn in 0..6 {
        let snapshot = sequence;
        let rejected = engine.fork(Some(&snapshot)).unwrap();
        append(&mut engine, &rejected, &[40, 41, 42], None);
        assert_eq!(addresses(&engine, &rejected), first, "turn {turn}");
        engine.release(rejected);

        sequence = engine.fork(Some(&snapshot)).unwrap();
        for tokens in [&[50, 51][..], &[52]] {
            append(&mut engine, &sequence, tokens, None);
            assert_eq!(addresses(&engine, &sequence), first, "turn {turn}");
        }
    }
}

#[test]
fn a_short_fork_does_not_pin_a_long_dead_buffer() {
    let mut engine = open(&checkpoint("lfm2-plain"), true);
    let long = engine.fork(None).unwrap();
    prefill(&mut engine, &long, &[30; 10]);
    let short = engine.fork(Some(&long)).unwrap();
    prefill(&mut engine, &long, &[31; 600]);
    assert!(engine.kv_cache.bytes() >= 610 * TOKEN_BYTES);
    engine.release(long);
    assert_eq!(engine.kv_cache.bytes(), 64 * TOKEN_BYTES);
    engine.release(short);
    assert_eq!(engine.state_bytes(), 0);
}

#[test]
fn branches_do_not_each_keep_a_copy_of_their_trunk() {
    let mut engine = open(&checkpoint("lfm2-plain"), true);
    let trunk = engine.fork(None).unwrap();
    prefill(&mut engine, &trunk, &[30; 600]);
    for branch in 0..20 {
        let job = engine.fork(Some(&trunk)).unwrap();
        prefill(&mut engine, &job, &[40 + branch; 50]);
        let _snapshot = engine.fork(Some(&job)).unwrap();
        engine.release(job);
    }
    let distinct = (600 + 20 * 50) * TOKEN_BYTES;
    assert!((distinct..3 * distinct).contains(&engine.kv_cache.bytes()), "{}", engine.kv_cache.bytes());
}

#[test]
fn any_history_of_forks_and_releases_gives_the_logits_of_one_pass() {
    let mut engine = open(&checkpoint("lfm2-plain"), true);
    let random = &mut StdRng::seed_from_u64(1);
    let root = engine.fork(None).unwrap();
    prefill(&mut engine, &root, &[30; 40]);
    let mut live: Vec<(Sequence, Vec<Token>)> = vec![(root, vec![30; 40])];
    for _ in 0..150 {
        let at = random.random_range(0..live.len());
        if live.len() > random.random_range(1..24) {
            engine.release(live.swap_remove(at).0);
            continue;
        }
        // Two forks of one sequence, in one pass, contend for its buffer.
        let pair = [(); 2].map(|()| {
            let tokens: Vec<Token> =
                (0..random.random_range(1..9)).map(|_| random.random_range(20..300)).collect();
            (engine.fork(Some(&live[at].0)).unwrap(), tokens)
        });
        let feeds =
            pair.each_ref().map(|(sequence, tokens)| Feed { sequence, tokens, view: None, outputs: 1 });
        let outputs = engine.feed(&feeds).unwrap();
        for ((sequence, tokens), logits) in pair.into_iter().zip(outputs) {
            let (all, plain) = ([&live[at].1[..], &tokens].concat(), engine.fork(None).unwrap());
            assert!(distance(&logits[0], &append(&mut engine, &plain, &all, None)) < 1e-4);
            engine.release(plain);
            live.push((sequence, all));
        }
    }
    live.into_iter().for_each(|(sequence, _)| engine.release(sequence));
    assert_eq!(engine.state_bytes(), 0);
}

/// MLX's memory counters cover the whole process, so this test runs itself again in a process of its own.
#[test]
fn mlx_holds_only_weights_and_state_and_nothing_after_a_drop() {
    const ALONE: &str = "GLANCED_TEST_ALONE";
    if env::var_os(ALONE).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        let output =
            again.args(["--exact", thread::current().name().unwrap()]).env(ALONE, "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains("1 passed"), "{report}");
        return;
    }
    let checkpoint = checkpoint("lfm2-plain");
    let mut engine = open(&checkpoint, true);
    let weights = active_memory().unwrap();
    assert!(weights > 3 << 20);

    let view =
        engine.encode(&[formula((256, 256), 1)], &CancellationToken::new()).unwrap().unwrap().remove(0);
    let sequence = &engine.fork(None).unwrap();
    engine.feed(&[Feed { sequence, tokens: &[30; 500], view: Some(&view), outputs: 0 }]).unwrap();
    // Buffers are rounded up to pages, and one conv layer's inputs alone would be 280 KiB.
    let beyond = active_memory().unwrap().saturating_sub(weights + engine.state_bytes());
    assert!(beyond < 128 << 10, "{beyond} bytes are held beyond weights and state");

    drop(engine);
    let left = active_memory().unwrap() + cache_memory().unwrap();
    assert!(left < 128 << 10, "{left} bytes are left");
}
