//! The settings that decide a failure, and the last lines of the container that failed.

use super::Wording;
use crate::{
    capacity::Case,
    explain::{Code, Verdict},
    model::{Definition, SourceKind, target_group_name},
};

fn container_checks(definition: &Definition) -> impl Iterator<Item = String> {
    definition.containers.iter().filter_map(|container| {
        let check = container.health.as_ref()?;
        let setting = |field| definition.setting(&container.name, field);
        let command = setting("healthCheck.command").map_or(String::new(), |command| {
            format!(
                " runs \"{}\"",
                command
                    .trim_start_matches("CMD-SHELL ")
                    .trim_start_matches("CMD ")
            )
        });
        let timeout = setting("healthCheck.timeout")
            .map_or(String::new(), |seconds| format!(", timeout {seconds}s"));
        Some(format!(
            "The health check of {}{command}: interval {}{timeout}, retries {}, startPeriod {}.",
            container.name, check.interval, check.retries, check.start_period
        ))
    })
}

fn balancer_checks(case: &Case) -> Vec<String> {
    let Some(service) = case.demand.service else {
        return Vec::new();
    };
    let traffic = service
        .balanced_ports
        .first()
        .map_or(String::new(), |(container, port)| {
            format!(" Traffic goes to port {port} of {container}.")
        });

    let mut checks = Vec::new();
    for arn in &service.target_groups {
        let Some(group) = case.cluster.snapshot.target_groups.get(arn) else {
            continue;
        };
        let port = group
            .check_port
            .map_or("the traffic port".to_owned(), |port| format!("port {port}"));
        let path = group
            .path
            .as_ref()
            .map_or(String::new(), |path| format!("{path} on "));
        let expected = group
            .expected
            .as_ref()
            .map_or(String::new(), |codes| format!(", and expects {codes}"));
        checks.push(format!(
            "Target group {} checks {path}{port} every {}{expected}. The grace period is {}.{traffic}",
            target_group_name(arn), group.interval, service.health_grace
        ));
    }
    checks
}

fn command_of(definition: &Definition, container: &str) -> Option<String> {
    let parts = ["entryPoint", "command"]
        .map(|field| definition.setting(container, field).map(|value| &**value));
    let line = Vec::from_iter(parts.into_iter().flatten()).join(" ");
    (!line.is_empty()).then(|| format!("Container {container} runs \"{line}\"."))
}

/// Where a container's log goes, if not to CloudWatch Logs.
fn log_elsewhere(definition: &Definition, container: &str) -> Option<String> {
    if !definition.is_whole() || definition.container(container)?.logs.is_some() {
        return None;
    }
    let options = definition
        .settings
        .iter()
        .filter(|each| each.container == *container && each.field == "logConfiguration.options");
    let output = options.into_iter().find(|option| option.item == "Name");

    Some(
        match (
            definition.setting(container, "logConfiguration.logDriver"),
            output,
        ) {
            (Some(_), Some(output)) => format!(
                "The log of {container} goes through FireLens to {}. Look there.",
                output.value
            ),
            (Some(driver), None) => {
                format!("The log of {container} goes to the {driver} log driver. Look there.")
            }
            (None, _) => format!(
                "Container {container} has no log driver. On EC2, docker logs on its instance shows its output; on Fargate it is lost."
            ),
        },
    )
}

pub fn add(case: &Case, verdict: &Verdict, mut wording: Wording) -> Wording {
    let definition = case
        .cluster
        .snapshot
        .definitions
        .get(&case.demand.definition);
    if verdict.headline.code == Code::HealthCheckFailing {
        for check in definition.into_iter().flat_map(container_checks) {
            wording = wording.reported(SourceKind::Definitions, check);
        }
        for check in balancer_checks(case) {
            wording = wording.reported(SourceKind::TargetGroups, check);
        }
    }

    let Some((container, log)) = verdict.inquiry.witness else {
        return wording;
    };
    wording.log = log
        .iter()
        .flat_map(|log| &log.last_lines)
        .map(|line| line.text.to_string())
        .collect();
    let has_exited = verdict.headline.code == Code::AppCrashing;
    wording
        .reported(
            SourceKind::Definitions,
            definition
                .filter(|_| has_exited)
                .and_then(|definition| command_of(definition, container)),
        )
        .reported(
            SourceKind::Definitions,
            definition.and_then(|definition| log_elsewhere(definition, container)),
        )
}
