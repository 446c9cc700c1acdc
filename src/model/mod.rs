//! What was observed, and what AWS's messages mean. Nothing here draws a conclusion or knows
//! where the data came from.

mod capacity;
mod definition;
mod event;
mod host;
mod keeper;
pub mod launch_error;
mod market;
mod message;
mod mixed;
mod names;
mod need;
mod partition;
mod quantity;
mod rollout;
mod secrets;
mod snapshot;
mod source;
mod sources;
mod stop;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod work;

pub use capacity::*;
pub use definition::*;
pub use event::*;
pub use host::*;
pub use keeper::Keeper;
pub use launch_error::LaunchError;
pub use market::*;
pub use message::*;
pub use mixed::*;
pub use names::ChosenNames;
pub use need::*;
pub use quantity::*;
pub use rollout::*;
pub use secrets::mask_secrets;
pub use snapshot::*;
pub use source::*;
pub use sources::*;
pub use stop::*;
pub use text::*;
pub use time::*;
pub use work::*;
