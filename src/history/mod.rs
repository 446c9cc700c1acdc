//! What outlives a run: snapshot files, and a SQLite file of changes, launches and waits.

mod database;
mod recorder;
mod records;
mod redact;
pub mod snapshot_file;
#[cfg(test)]
mod tests;

pub use database::{Database, FRAME_LIFE, HistoryError, Retention, Seek};
pub use recorder::Recorder;
#[cfg(any(test, feature = "bench"))]
pub use recorder::Writer;
pub use records::{Episode, Record, Registration, Run, Span, Spent};
pub use redact::redact;
