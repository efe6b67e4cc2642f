//! Times `glanced history`, from its start to its exit, on a million made-up readings.

use std::{
    fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use rusqlite::Connection;

const RUNS: usize = 5;

/// A reading every 2 s from 1 December 2026. Nine in ten are numbers, of three watches, and the
/// rest are sentences. The watch `rare` and the word `segfault` each have ten readings.
const FILL: &str = "
    WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 1000000),
    made AS (SELECT id,
        iif(id % 100000 = 10, 'rare', iif(id % 10 = 0, 'log', 'gauge' || (id % 3))) AS watch,
        iif(id % 10 = 0,
            format('The terminal shows that job %d of the build has %s', id * 7919 % 5003,
                iif(id % 100000 = 20, 'a segfault', iif(id % 20 = 0, 'passed', 'failed'))),
            format('%d', id * 31 % 101)) AS text
        FROM n)
    INSERT INTO readings
    SELECT id, watch, id, (unixepoch('2026-12-01') + id * 2) * 1000, text, json_quote(text), 0.9, 'model', 20, 0
    FROM made";

const QUERIES: [(&str, &[&str]); 9] = [
    ("the newest", &[]),
    ("a rare watch", &["rare"]),
    (
        "two watches, an old hour",
        &["gauge1", "log", "--since", "2026-12-02T10:00Z", "--until", "2026-12-02T11:00Z"],
    ),
    ("a rare word", &["--search", "segfault"]),
    ("common words", &["--search", "the build failed"]),
    ("common words that never meet", &["--search", "passed failed"]),
    ("a common word, a rare watch", &["rare", "--search", "terminal"]),
    ("a common word, long ago", &["--search", "terminal", "--until", "2026-12-02T00:00Z"]),
    ("punctuation alone, never found", &["--search", "%"]),
];

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("history-bench");
    let (file, config) = (folder.join("history.db"), folder.join("config.toml"));
    if !config.exists() {
        eprintln!("filling {}, once", file.display());
        fs::create_dir_all(&folder)?;
        fs::write(&file, "")?;
        let db = Connection::open(&file)?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        db.execute_batch(include_str!("../src/sink/history/schema/1.sql"))?;
        db.execute_batch(FILL)?;
        db.execute_batch(include_str!("../src/sink/history/schema/2.sql"))?;
        fs::write(&config, "[history]\nfile = \"history.db\"")?;
    }
    println!("{} MB; the median of {RUNS} runs, with --limit 100 --json", fs::metadata(&file)?.len() >> 20);
    for (name, flags) in QUERIES {
        let mut runs = (0..RUNS).map(|_| time(&config, flags)).collect::<Result<Vec<_>>>()?;
        runs.sort();
        let (median, found) = runs[RUNS / 2];
        println!("{name:32} {found:3} found  {:6.1} ms", median.as_secs_f64() * 1000.0);
    }
    Ok(())
}

fn time(config: &Path, flags: &[&str]) -> Result<(Duration, usize)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_glanced"));
    command.args(["history", "--limit", "100", "--json", "--config"]).arg(config).args(flags);
    let start = Instant::now();
    let output = command.output()?;
    let elapsed = start.elapsed();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((elapsed, String::from_utf8(output.stdout)?.lines().count()))
}
