//! What a person can run about a wait. `wording/remedy.rs` gives each its words, risk and command.

use super::{IndexedHost, Pool};
use crate::model::*;

#[derive(Clone)]
pub enum Remedy<'a> {
    // These only read.
    ReadEvents(&'a Service),
    ReadActivities(&'a Group),
    ReadHooks(&'a Group),
    ReadTemplate(&'a Group),
    ReadProvider(&'a Provider),
    ReadTask(&'a Task),
    ReadLog(&'a Task, Option<&'a Container>),
    ReadBootLog(&'a InstanceId),
    ReadAttributes(&'a IndexedHost<'a>),
    TryExpression(&'a str),
    CheckDriver(&'a IndexedHost<'a>),
    ListReservationUsers(&'a str),
    FindBlock { like: &'a Reservation, hosts: u32 },

    // These change a group or its provider.
    RaiseMaximum { group: &'a Group, to: u32 },
    RaiseDesired { group: &'a Group, to: u32 },
    Resume(&'a Group, Vec<Process>),
    EnableScaling(&'a Provider),
    RestorePolicy(&'a Provider),
    RestoreTag(&'a Group),
    FitWarmup(&'a Pool<'a>),
    RequestQuota { class: QuotaClass, vcpus: u32 },
    EnableTrunking,

    // These change a service.
    UseProvider(&'a Service, &'a Provider),
    RaiseMaximumPercent(&'a Service),
    LowerMinimumPercent(&'a Service),
    LiftDistinctInstance(&'a Service),
    RollBack(&'a Service, &'a DefinitionId),
    DeployAgain(&'a Service),
    ContinueDeployment(&'a ServiceDeployment, &'a Hook),
    Unprotect(Vec<&'a Task>),

    // These change a host.
    RestartAgent(&'a IndexedHost<'a>),
    Reactivate(&'a IndexedHost<'a>),
    ReplaceHost(&'a IndexedHost<'a>),
    RemoveVanished(&'a InstanceId),
}
