-- Makes version 1 of an empty file. docs/history.md describes the newest version.

CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    watch TEXT NOT NULL,
    frame INTEGER NOT NULL,
    captured_at INTEGER NOT NULL,
    text TEXT NOT NULL,
    value TEXT NOT NULL,
    confidence REAL,
    served_by TEXT NOT NULL,
    latency_ms REAL NOT NULL,
    stale INTEGER NOT NULL
) STRICT;

CREATE INDEX readings_by_watch ON readings (watch);

-- Turns a span of time into a span of ids, even where the clock has jumped. Every query can then
-- run in the order of ids, which is the only one that the index of words has.
CREATE TABLE minutes (
    minute INTEGER PRIMARY KEY,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL
) STRICT;

-- The watch is in hexadecimal, which makes it one word whatever its name.
CREATE VIRTUAL TABLE words USING fts5 (
    text, watch, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

CREATE TABLE state (next_id INTEGER NOT NULL, readings INTEGER NOT NULL) STRICT;
INSERT INTO state VALUES (1, 0);

CREATE TRIGGER reading_added AFTER INSERT ON readings BEGIN
    INSERT INTO words (rowid, text, watch) VALUES (new.id, new.text, hex(new.watch));
    INSERT INTO minutes VALUES (new.captured_at / 60000, new.id, new.id)
        ON CONFLICT (minute) DO UPDATE SET first_id = min(first_id, new.id), last_id = max(last_id, new.id);
    UPDATE state SET readings = readings + 1;
END;

CREATE TRIGGER reading_removed AFTER DELETE ON readings BEGIN
    INSERT INTO words (words, rowid, text, watch) VALUES ('delete', old.id, old.text, hex(old.watch));
    UPDATE state SET readings = readings - 1;
END;

PRAGMA application_id = 0x676c6e63;
PRAGMA user_version = 1;
