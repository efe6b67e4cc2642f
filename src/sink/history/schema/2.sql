-- Makes version 2 of version 1. It rewrites no reading, so a large file costs no more than a small one.

ALTER TABLE readings ADD COLUMN truncated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE readings ADD COLUMN overtaken INTEGER NOT NULL DEFAULT 0;

-- Uptime is how long daemons have run with this file, in milliseconds. It gives a reading an age that
-- the system clock cannot change. Readings from version 1 have none, and count back from `upgraded_at`.
ALTER TABLE readings ADD COLUMN uptime INTEGER;
ALTER TABLE state ADD COLUMN uptime INTEGER NOT NULL DEFAULT 0;
ALTER TABLE state ADD COLUMN upgraded_at INTEGER NOT NULL DEFAULT 0;

-- The newest reading's time caps it, in case the system clock is ahead just now.
UPDATE state SET upgraded_at = unixepoch() * 1000;
UPDATE state SET upgraded_at = min(
    upgraded_at, coalesce((SELECT captured_at FROM readings ORDER BY id DESC LIMIT 1), upgraded_at)
);

-- From `uptime` until the next row, the system clock was `ahead` of the uptime by this much.
CREATE TABLE clock_offsets (uptime INTEGER PRIMARY KEY, ahead INTEGER NOT NULL) STRICT;
INSERT INTO clock_offsets SELECT -(1 << 62), upgraded_at FROM state;

-- The retention in force, with `keep` in milliseconds. Version 1 did not record it. A file that exceeds
-- that version's defaults had a longer one, so it keeps what it has until a config names a limit.
ALTER TABLE state ADD COLUMN keep INTEGER NOT NULL DEFAULT 0;
ALTER TABLE state ADD COLUMN max_readings INTEGER NOT NULL DEFAULT 0;
UPDATE state SET max_readings = readings;
UPDATE state SET keep = 100 * 365 * 86400000
    WHERE upgraded_at - (SELECT captured_at FROM readings ORDER BY id LIMIT 1) > 31 * 86400000;

PRAGMA user_version = 2;
