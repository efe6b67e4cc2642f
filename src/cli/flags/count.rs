//! A flag's value that is a count.

use clap::builder::RangedU64ValueParser;

use crate::limits::Limit;

/// Accepts a number from 1 to the limit.
pub fn count(limit: Limit) -> RangedU64ValueParser<u32> {
    RangedU64ValueParser::new().range(1..=limit.most as u64)
}
