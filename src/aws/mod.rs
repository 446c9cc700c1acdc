//! Reading AWS. SDK types go no further than this folder.
//!
//! `wants` says which reads a snapshot calls for, `reader` runs them, `read` makes the calls through `api`, and
//! `convert` turns the replies into the model.

mod api;
mod call;
mod clock;
mod convert;
mod job;
mod pace;
pub mod probe;
mod read;
mod reader;
mod session;
mod store;
mod wants;

pub use api::{Api, Shared};
pub use call::Call;
pub use clock::now;
pub use read::{
    autoscaling::activity_pages, cluster::cluster_names, prices::price, tasks::fetch_definition,
};
pub use reader::Reader;
use session::Session;
pub use session::{Access, SetupError};
pub use wants::{Interest, Plan};
