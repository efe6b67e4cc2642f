//! Tells the readings of the built-in watch, which are not stored, from all others.
//!
//! That watch describes the whole display for a user who has set nothing up, so its text may be
//! anything. Its name is not enough to know it by: a client or a config file can take the name over.

use super::config::HistoryConfig;
use crate::{events::Event, spec::Reading};

pub struct BuiltIn {
    name: Option<String>,
    /// From this id on, readings under that name are another watch's.
    ended_at: u64,
}

impl BuiltIn {
    /// Takes the config that the daemon starts with, as a reload never brings the watch back.
    pub fn of(config: &HistoryConfig) -> Self {
        Self { name: config.built_in.clone(), ended_at: u64::MAX }
    }

    /// Notes a reload, after which the next reading has `next_id`.
    pub fn reloaded(&mut self, config: &HistoryConfig, next_id: u64) {
        if config.built_in.is_none() {
            self.ended_at = self.ended_at.min(next_id);
        }
    }

    /// Gives the event's reading if it is to be stored. Takes every event, in order.
    pub fn filter<'e>(&mut self, event: &'e Event) -> Option<&'e Reading> {
        let has_name = self.name.as_deref() == event.watch().map(|name| &**name);
        match event {
            Event::Reading(reading) if !has_name || reading.id >= self.ended_at => return Some(reading),
            Event::Removed { .. } if has_name => self.name = None,
            _ => {}
        }
        None
    }
}
