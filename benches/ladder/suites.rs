//! The benchmark suites. Contenders take turns within each repeat, so that drift affects all alike.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::try_join_all;
use image::RgbImage;

use crate::{
    busy,
    daemon::Daemon,
    draw, ours,
    peer::Peer,
    report::Row,
    work::{self, Image, Role, Timing, Turn, Work},
};

const CACHED: usize = 0;
const PLAIN: usize = 1;
const PEER: usize = 2;
const TOGETHER: u32 = 16;
const QUESTION: &str = "What number is shown?";

pub struct Contenders {
    pub cached: Daemon,
    pub plain: Daemon,
    pub peer: Option<Peer>,
    pub repeats: u32,
    pub pause: Duration,
}

impl Contenders {
    fn all(&self) -> std::ops::Range<usize> {
        CACHED..PEER + usize::from(self.peer.is_some())
    }

    async fn send(&self, contender: usize, work: &Work) -> Result<Timing> {
        match (contender, &self.peer) {
            (PEER, Some(peer)) => peer.time(work).await,
            (PLAIN, _) => ours::time(&self.plain.client, work).await,
            _ => ours::time(&self.cached.client, work).await,
        }
    }

    async fn time(&self, contender: usize, work: &Work) -> Result<Timing> {
        let timing = self.send(contender, work).await;
        tokio::time::sleep(self.pause).await;
        timing
    }

    pub async fn warm_up(&self) -> Result<()> {
        for contender in self.all() {
            self.time(contender, &Work::new([Turn::about(&work::crop(0), "Hello?")?], 4)).await?;
        }
        Ok(())
    }

    pub async fn crops(&self) -> Result<Vec<Row>> {
        let [mut new, mut new_first, mut tile, mut question, mut same] = [
            "a new 120×70 crop, 4 tokens",
            "a new crop: first token",
            "the same crop in another prompt: first token",
            "the same crop, another question: first token",
            "the same crop and question",
        ]
        .map(Row::new);
        for repeat in 0..self.repeats {
            let crop = work::crop(100 + repeat);
            let first = Work::new([Turn::about(&crop, QUESTION)?], 4);
            let other = Work::new([Turn::about(&crop, "What colour is the text?")?], 4);
            // A new system prompt leaves only the tile's features to reuse.
            let briefed =
                Work::new([Turn::text(Role::System, format!("Test {repeat}.")), first.turns[0].clone()], 4);
            for who in self.all() {
                let timing = self.time(who, &first).await?;
                new.samples[who].push(timing.total);
                new_first.samples[who].push(timing.first_token);
                let work_again = [(&mut same, &first), (&mut question, &other), (&mut tile, &briefed)];
                for (index, (row, work)) in work_again.into_iter().enumerate() {
                    let timing = self.time(who, work).await?;
                    row.samples[who].push(if index == 0 { timing.total } else { timing.first_token });
                }
            }
        }
        Ok(vec![new, new_first, tile, question, same])
    }

    /// Times new crops as watches send them, singly and at once. Each row runs apart, as a steady load would.
    pub async fn reads(&self) -> Result<Vec<Row>> {
        let mut numbers = 1000..;
        let mut reads = |count, tokens| -> Result<Vec<_>> {
            let read = |number| Ok(Work::new([Turn::about(&work::crop(number), QUESTION)?], tokens));
            numbers.by_ref().take(count as usize).map(read).collect()
        };
        let mut rows = Vec::new();
        for (count, tokens) in [(1, 4), (1, 24), (TOGETHER, 4)] {
            let crops =
                if count == 1 { "a new crop".to_owned() } else { format!("{count} new crops at once") };
            let mut row = Row::new(format!("{crops}, {tokens} tokens"));
            for _ in 0..self.repeats {
                let reads = reads(count, tokens)?;
                for who in self.all() {
                    let began = Instant::now();
                    try_join_all(reads.iter().map(|read| self.send(who, read))).await?;
                    row.samples[who].push(began.elapsed());
                    tokio::time::sleep(self.pause).await;
                }
            }
            rows.push(row);
        }
        Ok(rows)
    }

    /// Times the same work on an idle machine and on a busy one.
    pub async fn sharing(&self) -> Result<Vec<Row>> {
        let mut rows = ["a new crop, 24 tokens", "the same while every core is busy"].map(Row::new);
        for repeat in 0..self.repeats {
            for (is_busy, row) in [false, true].into_iter().zip(&mut rows) {
                let crop = work::crop(300 + 2 * repeat + u32::from(is_busy));
                let read = Work::new([Turn::about(&crop, QUESTION)?], 24);
                let _busy = is_busy.then(busy::start);
                for who in self.all().filter(|&who| who != PLAIN) {
                    row.samples[who].push(self.time(who, &read).await?.total);
                }
            }
        }
        Ok(rows.into())
    }

    /// Turns 1, 4 and 7 bring a new image. Each contender gets its own replies back.
    pub async fn conversation(&self) -> Result<Vec<Row>> {
        let mut rows =
            [2, 10].map(|turn| (turn, Row::new(format!("turn {turn} of a conversation: first token"))));
        for who in self.all() {
            let mut turns = Vec::new();
            for number in 1..=10 {
                let text = "Tell me more about it.";
                turns.push(match number {
                    1 | 4 | 7 => Turn::about(&work::crop(200 + number), QUESTION)?,
                    _ => Turn::text(Role::User, text),
                });
                let timed = rows.iter_mut().find(|(turn, _)| *turn == number).map(|(_, row)| row);
                // Without a cache an earlier turn changes nothing, so it need not be run.
                let reply = match (who, &timed) {
                    (PLAIN, None) => "It is a number.".to_owned(),
                    _ => {
                        let timing = self.time(who, &Work::new(turns.clone(), 6)).await?;
                        timed.into_iter().for_each(|row| row.samples[who].push(timing.first_token));
                        timing.text
                    }
                };
                turns.push(Turn::text(Role::Assistant, reply));
            }
        }
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    /// One digit changes, at each of twelve places spread evenly over the frame.
    pub async fn frames(&self) -> Result<Vec<Row>> {
        let mut rows = ["first token", "first token, inside the daemon"].map(|until| Row {
            mean: true,
            ..Row::new(format!("a 1080p frame with one small change: {until}"))
        });
        let describe = |frame: &RgbImage| {
            let image = Some(Image::Pixels(frame.clone()));
            Work::new([Turn { image, ..Turn::text(Role::User, "Describe the screen.") }], 1)
        };
        let mut note = |who: usize, timing: Timing| {
            rows[0].samples[who].push(timing.first_token);
            rows[1].samples[who].push(timing.inside);
        };
        let mut frame = work::screen();
        // A GPU needs a warm-up frame of each size to load its kernels. On a CPU that would take too long.
        let first = self.time(PLAIN, &describe(&frame)).await?;
        let is_quick = first.total < Duration::from_secs(5);
        if !is_quick {
            note(PLAIN, first);
        }
        self.time(CACHED, &describe(&frame)).await?;
        for place in 0..12 {
            // The places are visited out of order, as real changes are scattered.
            let place = place * 5 % 12;
            draw::text(&mut frame, "8", (240 + 480 * (place % 4), 160 + 360 * (place / 4)), 28, work::INK);
            for who in [CACHED, PLAIN].into_iter().filter(|&who| who == CACHED || is_quick) {
                note(who, self.time(who, &describe(&frame)).await?);
            }
        }
        Ok(rows.into())
    }

    /// Times decoding, from the first token to the 64th.
    pub async fn drafts(&self) -> Result<Vec<Row>> {
        let mut rows = ["decoding 64 tokens that repeat", "decoding 64 tokens that do not"].map(Row::new);
        let story = |number: u32| {
            let subject =
                ["the sea", "a city", "music", "a forest", "trains", "winter", "bread"][number as usize % 7];
            Work::new([Turn::text(Role::User, format!("Part {number}. Tell me about {subject}."))], 64)
        };
        let decoding = |timing: &Timing| timing.total - timing.first_token;
        for repeat in 0..self.repeats {
            let mut draft = None;
            for (number, row) in (2 * repeat..).zip(&mut rows) {
                // The speed of a step differs by a tenth between processes, so one daemon does both.
                let plain = self.time(CACHED, &Work { no_cache: true, ..story(number) }).await?;
                row.samples[PLAIN].push(decoding(&plain));
                if self.peer.is_some() {
                    row.samples[PEER].push(decoding(&self.time(PEER, &story(number)).await?));
                }
                // The first story's text is a correct draft for that story, and a wrong one for the second.
                let drafted = Work { draft: draft.get_or_insert(plain.text).clone(), ..story(number) };
                row.samples[CACHED].push(decoding(&self.time(CACHED, &drafted).await?));
            }
        }
        Ok(rows.into())
    }
}
