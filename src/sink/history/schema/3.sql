-- Makes version 3 of version 2. It rewrites no reading.

-- Where a reading was made. `rect` is in JSON.
ALTER TABLE readings ADD COLUMN rect TEXT;
ALTER TABLE readings ADD COLUMN title TEXT NOT NULL DEFAULT '';
ALTER TABLE readings ADD COLUMN app TEXT NOT NULL DEFAULT '';

-- A screen's text shares the lines that stay from one reading to the next. Such a reading lists its
-- lines in JSON, as runs of [first id, last id], and its `text` holds only those that are new.
ALTER TABLE readings ADD COLUMN lines TEXT;

-- No reading after `last_id` has the line. It is null while the line is on the screen.
CREATE TABLE lines (id INTEGER PRIMARY KEY, text TEXT NOT NULL, last_id INTEGER) STRICT;
CREATE INDEX lines_by_last_id ON lines (last_id);

-- The times in which a watch saw its region, with its question then. Between them no reading held. A
-- period with no question marks the watch's removal.
CREATE TABLE periods (
    id INTEGER PRIMARY KEY,
    watch TEXT NOT NULL,
    ask TEXT NOT NULL,
    first_id INTEGER NOT NULL,
    ended_at INTEGER NOT NULL
) STRICT;
CREATE INDEX periods_by_watch ON periods (watch);

PRAGMA user_version = 3;
