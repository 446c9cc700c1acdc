//! Reading AWS. SDK types go no further than this folder.
//!
//! `sources` declares each read, `wants` says which a snapshot calls for, `reader` runs them,
//! `read` makes the calls through `api`, and `convert` turns the replies into the model. Without
//! the `aws` feature, `absent` takes their place.

mod access;

mod plan;

pub use access::{Access, SetupError};

pub use plan::{CLUSTERS_READ_IN_FULL, Counts, Interest, Plan};

/// Marks the reservations that `ecswhy probe` makes. Its IAM policy allows no others.
pub const PROBE_TAG: (&str, &str) = ("created-by", "ecswhy-probe");

#[cfg(feature = "aws")]
mod api;
#[cfg(feature = "aws")]
mod budget;
#[cfg(feature = "aws")]
mod cache;
#[cfg(feature = "aws")]
mod clock;
#[cfg(feature = "aws")]
mod convert;
#[cfg(feature = "aws")]
mod credentials;
#[cfg(feature = "aws")]
mod job;
#[cfg(feature = "aws")]
mod pace;
#[cfg(feature = "aws")]
mod patience;
#[cfg(feature = "aws")]
pub mod probe;
#[cfg(feature = "aws")]
mod progress;
#[cfg(feature = "aws")]
mod queue;
#[cfg(feature = "aws")]
mod raw_reply;
#[cfg(feature = "aws")]
mod read;
#[cfg(feature = "aws")]
mod reader;
#[cfg(feature = "aws")]
mod refusal;
#[cfg(feature = "aws")]
mod session;
#[cfg(feature = "aws")]
mod sources;
#[cfg(feature = "aws")]
mod status;
#[cfg(feature = "aws")]
mod store;
#[cfg(feature = "aws")]
mod tail;
#[cfg(feature = "aws")]
pub mod trial;
#[cfg(feature = "aws")]
mod trust;
#[cfg(feature = "aws")]
mod wants;

#[cfg(feature = "aws")]
use session::Session;
#[cfg(feature = "aws")]
pub use {
    api::{Api, Shared},
    clock::{clock_error, now},
    credentials::allow_helpers_to_run,
    read::{
        autoscaling::old_activities,
        batch::topology,
        census::census,
        cluster::{cluster_names, service_names},
        definitions::fetch_definition,
        prices::price,
    },
    reader::Reader,
    session::profile_names,
    tail::follow_log,
};

#[cfg(not(feature = "aws"))]
mod absent;
#[cfg(not(feature = "aws"))]
pub use absent::*;
