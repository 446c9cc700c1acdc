//! The rules for tasks that have no host: a file for each stage of the path.

mod asides;
mod deployment;
mod launch;
mod launch_steps;
mod placement;
mod progress;
mod registration;
mod request;
mod reservation;
mod scaling;
mod size;

pub use deployment::{deployment_limits, deployment_steps, rollout_failed};
pub use launch::{from_service_event, live_failures};
pub use launch_steps::ask_quota;
pub use placement::{agent_steps, no_gpu_steps};
pub use scaling::{
    at_max, mend_policy, policy_fault, raise_maximum, restore_scaling, resume, set_warmup,
    use_provider,
};

use super::{Case, Finding};

type Rule = fn(&Case) -> Option<Finding>;

/// The rules that ask whether any new host would help. Among equal ranks, the earlier rule wins.
const REQUEST: &[Rule] = &[
    request::unread_types,
    request::attribute_missing,
    request::constraint_unmatched,
    request::subnet_mismatch,
    size::never_fits,
    size::smallest_type,
];

const STATE: &[Rule] = &[
    |case| deployment_limits(case.scene, case.batch),
    scaling::provisioning_limit,
    reservation::outside_window,
    placement::host_has_no_gpu,
    placement::agent_disconnected,
    placement::gpu_leaked,
    deployment::deadlock,
    registration::not_registered,
    registration::vanished_member,
    placement::undecided,
    scaling::bypassed,
    scaling::disabled,
    scaling::suspended,
    scaling::at_max,
    scaling::policy_broken,
    request::one_per_host,
    placement::fleet_full,
    asides::spot_interrupted,
    asides::host_draining,
    asides::host_outside_provider,
    asides::gpus_fragmented,
];

/// Whatever rules out every new host, and every host that there is.
pub fn request_faults(case: &Case) -> Vec<Finding> {
    REQUEST.iter().filter_map(|rule| rule(case)).collect()
}

pub fn findings(case: &Case) -> Vec<Finding> {
    if case.shortfall() == 0 {
        return [
            deployment_limits(case.scene, case.batch),
            scaling::provisioning_limit(case),
            Some(progress::has_room(case)),
        ]
        .into_iter()
        .chain([asides::spot_interrupted(case)])
        .flatten()
        .collect();
    }
    let mut findings = request_faults(case);
    let hopeless = findings
        .iter()
        .any(|finding| finding.code != super::Code::Unknown);
    findings.extend(STATE.iter().filter_map(|rule| rule(case)));
    findings.extend(launch::errors(case));
    if !hopeless {
        findings.extend(progress::under_way(case));
    }
    findings
}
