//! The versions of the file's format, and the migrations between them.

use std::path::Path;

use rusqlite::Connection;

use super::error::HistoryError;

const APPLICATION_ID: i64 = 0x676c_6e63;
/// Each takes the version at its index to the next. A new file is version 0, and goes through them all.
const MIGRATIONS: [&str; 3] =
    [include_str!("schema/1.sql"), include_str!("schema/2.sql"), include_str!("schema/3.sql")];
const VERSION: i64 = MIGRATIONS.len() as i64;

/// The file's version, which is 0 if it is empty. A file that this release cannot read is an error.
pub fn version(db: &Connection, path: &Path) -> Result<i64, HistoryError> {
    let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    let found: rusqlite::Result<(i64, i64, i64)> = db.query_row(identity, [], |row| row.try_into());
    match found.map_err(|error| HistoryError::sqlite(path, error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, known @ 1..=VERSION, _) => Ok(known),
        (APPLICATION_ID, newer, _) if newer > VERSION => Err(HistoryError::Newer(path.to_owned(), newer)),
        _ => Err(HistoryError::Foreign(path.to_owned())),
    }
}

/// Brings a file to the newest version. One that fails, or is interrupted, stays as it was.
pub fn migrate(db: &mut Connection, from: i64) -> rusqlite::Result<()> {
    let change = db.transaction()?;
    MIGRATIONS.iter().skip(from as usize).try_for_each(|sql| change.execute_batch(sql))?;
    change.commit()
}
