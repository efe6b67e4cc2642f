//! A 1080p screen with a grid of small windows, and a daemon that watches them.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use glanced::{client, proto};
use tonic::Streaming;

use super::{
    daemon::{self, Daemon, DaemonArgs},
    xvfb::{TestWindow, Xvfb},
};

pub struct Scene {
    pub daemon: Daemon,
    pub cells: Vec<TestWindow>,
    pid: u32,
    _server: Xvfb,
}

/// What the daemon's process has used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    pub megabytes: f64,
    pub threads: usize,
    pub descriptors: usize,
}

fn place(cell: usize) -> [i32; 4] {
    [20 + 180 * (cell % 10) as i32, 20 + 100 * (cell / 10) as i32, 120, 70]
}

/// One watch, named by its number, for each of the first cells.
pub fn watches(count: usize, every: &str) -> String {
    let watch = |cell| {
        let rect = place(cell);
        format!(
            "[[watch]]\nname = '{cell}'\nrect = {rect:?}\nevery = '{every}'\ntype = 'integer'\nask = 'What number is shown?'\n"
        )
    };
    (0..count).map(watch).collect()
}

impl Scene {
    /// Returns once every watch has a fresh reading. Cell `n` shows `number(n)`.
    pub async fn start(
        args: &DaemonArgs,
        config: &str,
        cells: usize,
        number: fn(usize) -> usize,
    ) -> Result<Self> {
        let server = Xvfb::start();
        let cells: Vec<_> = (0..cells).map(|cell| server.window("cell", place(cell))).collect();
        cells.iter().enumerate().for_each(|(cell, window)| _ = window.show(&number(cell).to_string()));
        let mut daemon = Daemon::start(args, config, &[], server.display()).await?;
        let pid = daemon.client.get_status(proto::GetStatusRequest {}).await?.into_inner().pid;
        let scene = Self { daemon, cells, pid, _server: server };
        scene.settle().await?;
        Ok(scene)
    }

    pub async fn settle(&self) -> Result<()> {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let fresh =
                |watch: &proto::WatchStatus| watch.reading.as_ref().is_some_and(|reading| !reading.stale);
            if self.status().await?.watches.iter().all(fresh) {
                return Ok(());
            }
        }
    }

    pub async fn status(&self) -> Result<proto::DaemonStatus> {
        Ok(self.daemon.client.clone().get_status(proto::GetStatusRequest {}).await?.into_inner())
    }

    pub async fn is_loaded(&self) -> Result<bool> {
        Ok(daemon::model(&mut self.daemon.client.clone()).await?.state() != proto::model::State::Unloaded)
    }

    /// Subscribes on a new connection.
    pub async fn subscribe(&self, watches: Vec<String>) -> Result<Streaming<proto::Event>> {
        let mut client = client::connect(&self.daemon.folder.path().join("socket")).await?;
        Ok(client.subscribe(proto::SubscribeRequest { watches, ..Default::default() }).await?.into_inner())
    }

    pub fn usage(&self) -> Result<Usage> {
        let process = format!("/proc/{}", self.pid);
        let stat = fs::read_to_string(format!("{process}/stat"))?;
        // proc_pid_stat(5) numbers the fields from 1, and the name is the second.
        let fields: Vec<_> =
            stat.rsplit(')').next().context("an empty stat file")?.split_whitespace().collect();
        let field = |number: usize| fields[number - 3].parse::<u64>();
        Ok(Usage {
            // Linux counts these in hundredths of a second.
            cpu: Duration::from_millis(10 * (field(14)? + field(15)?)),
            megabytes: resident_kilobytes(&fs::read_to_string(format!("{process}/status"))?)? / 1024.0,
            threads: field(20)? as usize,
            descriptors: fs::read_dir(format!("{process}/fd"))?.count(),
        })
    }

    /// The percentage of one core that the daemon uses while `work` runs.
    pub async fn cpu_during(&self, work: impl Future<Output = ()>) -> Result<f64> {
        let (before, began) = (self.usage()?.cpu, std::time::Instant::now());
        work.await;
        Ok(100.0 * (self.usage()?.cpu - before).div_duration_f64(began.elapsed()))
    }
}

fn resident_kilobytes(status: &str) -> Result<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
