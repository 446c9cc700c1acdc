//! What was observed. Nothing here draws a conclusion or knows where the data came from.

mod capacity;
mod definition;
mod host;
mod quantity;
mod snapshot;
mod source;
mod text;
mod time;
mod work;

pub use capacity::*;
pub use definition::*;
pub use host::*;
pub use quantity::*;
pub use snapshot::*;
pub use source::*;
pub use text::*;
pub use time::*;
pub use work::*;
