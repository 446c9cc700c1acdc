//! Each remedy's words, risk and command.

use super::{
    Risk,
    words::{and, count},
};
use crate::{
    explain::{ClusterIndex, Command, Operation, Operation::*, Remedy, Step},
    model::*,
};

/// UpdateTaskProtection takes no more at once.
const MOST_TASKS_UNPROTECTED: usize = 10;

fn in_cluster(cluster: &ClusterIndex, operation: Operation) -> Command {
    Command::new(operation).option("cluster", &cluster.snapshot.target.cluster)
}

fn on_group(operation: Operation, group: &Group) -> Command {
    Command::new(operation).option("auto-scaling-group-name", &group.name)
}

fn update_service(cluster: &ClusterIndex, service: &Service) -> Command {
    in_cluster(cluster, UpdateService).option("service", &service.name)
}

fn terminate(instance: &InstanceId) -> Command {
    Command::new(TerminateInstanceInAutoScalingGroup)
        .option("instance-id", instance)
        .flag("no-should-decrement-desired-capacity")
}

pub fn managed_scaling(provider: &Provider, scaling: &ManagedScaling) -> Command {
    let settings = format!(
        "status=ENABLED,targetCapacity={},instanceWarmupPeriod={}",
        scaling.target, scaling.warmup.0
    );
    Command::new(UpdateCapacityProvider)
        .option("name", &provider.name)
        .option(
            "auto-scaling-group-provider",
            format!("managedScaling={{{settings}}}"),
        )
}

fn percentages(cluster: &ClusterIndex, service: &Service, minimum: u32, maximum: u32) -> Command {
    let settings = format!("minimumHealthyPercent={minimum},maximumPercent={maximum}");
    update_service(cluster, service).option("deployment-configuration", settings)
}

/// The share of a service's tasks that one task is, rounded up.
fn percent_of_one_task(service: &Service) -> u32 {
    100u32.div_ceil(service.desired.max(1))
}

fn log(cluster: &ClusterIndex, task: &Task, container: Option<&Container>) -> (String, Command) {
    let containers = cluster
        .definition_of(task)
        .map_or(&[][..], |definition| &definition.containers);
    let definition = match container {
        Some(container) => containers
            .iter()
            .find(|definition| definition.name == container.name),
        None => containers.iter().find(|definition| definition.essential),
    };
    let Some((name, logs)) =
        definition.and_then(|definition| Some((&definition.name, definition.logs.as_ref()?)))
    else {
        let text = format!(
            "Read the log of task {}, wherever its log driver sends it.",
            task.id.short()
        );
        return (
            text,
            in_cluster(cluster, DescribeTasks).option("tasks", &task.id),
        );
    };

    let mut command = Command::new(Tail).argument(&logs.group);
    command = match &logs.stream_prefix {
        Some(prefix) => command
            .option("log-stream-names", format!("{prefix}/{name}/{}", task.id))
            .option("since", "2h"),
        None => command.option("since", "30m"),
    };
    if let Some(region) = &logs.region {
        command = command.in_region((**region).into());
    }
    (
        format!("Read the log of task {}.", task.id.short()),
        command,
    )
}

fn template(group: &Group) -> Option<Command> {
    let TemplateRef::Template { id, name, version } = group.template.as_ref()? else {
        return None;
    };
    let command = Command::new(DescribeLaunchTemplateVersions);
    let command = match id {
        Some(id) => command.option("launch-template-id", id),
        None => command.option("launch-template-name", name.as_ref()?),
    };
    Some(command.option("versions", version))
}

/// The remedies that only read.
fn look(cluster: &ClusterIndex, remedy: &Remedy) -> Option<(String, Command)> {
    Some(match *remedy {
        Remedy::ReadEvents(service) => (
            "Read the service's events.".into(),
            in_cluster(cluster, DescribeServices)
                .option("services", &service.name)
                .option("query", "services[0].events[:10]"),
        ),
        Remedy::ReadActivities(group) => (
            "Read the group's activities.".into(),
            on_group(DescribeScalingActivities, group).option("max-items", 10),
        ),
        Remedy::ReadHooks(group) => (
            "See which lifecycle hook it is.".into(),
            on_group(DescribeLifecycleHooks, group),
        ),
        Remedy::ReadTemplate(group) => ("Read the launch template.".into(), template(group)?),
        Remedy::ReadProvider(provider) => (
            "Check the provider's status.".into(),
            Command::new(DescribeCapacityProviders).option("capacity-providers", &provider.name),
        ),
        Remedy::ReadTask(task) => (
            format!("Read all that ECS has on task {}.", task.id.short()),
            in_cluster(cluster, DescribeTasks).option("tasks", &task.id),
        ),
        Remedy::ReadLog(task, container) => log(cluster, task, container),
        Remedy::ReadBootLog(instance) => (
            "Read its boot log.".into(),
            Command::new(GetConsoleOutput)
                .option("instance-id", instance)
                .flag("latest")
                .option("output", "text"),
        ),
        Remedy::ReadAttributes(host) => (
            "Compare with the attributes that a host has.".into(),
            in_cluster(cluster, DescribeContainerInstances)
                .option("container-instances", &host.id)
                .option("query", "containerInstances[].attributes"),
        ),
        Remedy::TryExpression(expression) => (
            "Ask ECS which hosts match the expression.".into(),
            in_cluster(cluster, ListContainerInstances).option("filter", expression),
        ),
        Remedy::CheckDriver(host) => (
            format!(
                "Run nvidia-smi on {}, to see whether the driver works.",
                host.instance
            ),
            Command::new(StartSession).option("target", &host.instance),
        ),
        Remedy::ListReservationUsers(id) => (
            "See which instances use it.".into(),
            Command::new(DescribeInstances)
                .option(
                    "filters",
                    format!("Name=capacity-reservation-id,Values={id}"),
                )
                .option("query", "Reservations[].Instances[].InstanceId"),
        ),
        Remedy::FindBlock { like, hosts } => (
            format!(
                "Look for a block of {}.",
                count(hosts, &format!("{} host", like.type_name))
            ),
            Command::new(DescribeCapacityBlockOfferings)
                .option("instance-type", &like.type_name)
                .option("instance-count", hosts)
                .option("capacity-duration-hours", 24),
        ),
        _ => return None,
    })
}

fn change_group<'a>(remedy: &Remedy<'a>) -> Option<(String, Risk<'a>, Command)> {
    let default_scaling = ManagedScaling {
        target: 100,
        warmup: Secs(300),
        ..ManagedScaling::default()
    };
    Some(match *remedy {
        Remedy::RaiseMaximum { group, to } => (
            format!(
                "Raise the maximum of {} from {} to {to}.",
                group.name, group.max
            ),
            Risk::PaysForHosts(to.saturating_sub(group.max)),
            on_group(UpdateAutoScalingGroup, group).option("max-size", to),
        ),
        Remedy::RaiseDesired { group, to } => (
            format!(
                "Raise the desired capacity of {} from {} to {to}, for now.",
                group.name, group.desired
            ),
            Risk::PaysForHosts(to.saturating_sub(group.desired)),
            on_group(SetDesiredCapacity, group).option("desired-capacity", to),
        ),
        Remedy::Resume(group, ref processes) => (
            format!("Resume {}.", and(processes)),
            Risk::DoneOnPurpose,
            on_group(ResumeProcesses, group).list("scaling-processes", processes),
        ),
        Remedy::EnableScaling(provider) => (
            "Turn managed scaling on.".into(),
            Risk::ScalesIn,
            managed_scaling(provider, &default_scaling),
        ),
        Remedy::RestorePolicy(provider) => (
            "Have ECS write its policy again; if it does not, recreate the provider.".into(),
            Risk::ScalesIn,
            managed_scaling(provider, provider.scaling.as_ref()?),
        ),
        Remedy::RestoreTag(group) => {
            let tag = "ResourceType=auto-scaling-group,Key=AmazonECSManaged,Value=,PropagateAtLaunch=true";
            (
                "Put the tag back, in your infrastructure code too.".into(),
                Risk::ScalesIn,
                Command::new(CreateOrUpdateTags)
                    .option("tags", format!("ResourceId={},{tag}", group.name)),
            )
        }
        Remedy::FitWarmup(pool) => {
            let warmup = Secs::minutes(pool.boot.time.0 / 60 + 2);
            (
                format!(
                    "Set instanceWarmupPeriod to {}: registration takes less ({}).",
                    warmup.0, pool.boot
                ),
                Risk::Overshoots,
                managed_scaling(
                    pool.provider,
                    &ManagedScaling {
                        warmup,
                        ..pool.provider.scaling.clone()?
                    },
                ),
            )
        }
        Remedy::RequestQuota { class, vcpus } => (
            format!("Ask for a quota of {vcpus} vCPUs."),
            Risk::TakesApproval,
            Command::new(RequestServiceQuotaIncrease)
                .option("service-code", class.service.code())
                .option("quota-code", class.code)
                .option("desired-value", vcpus),
        ),
        Remedy::EnableTrunking => (
            "Turn on ENI trunking, then replace the hosts.".into(),
            Risk::AccountWide,
            Command::new(PutAccountSettingDefault)
                .option("name", "awsvpcTrunking")
                .option("value", "enabled"),
        ),
        _ => return None,
    })
}

fn change_service<'a>(
    cluster: &ClusterIndex,
    remedy: &Remedy<'a>,
) -> Option<(String, Risk<'a>, Command)> {
    Some(match *remedy {
        Remedy::UseProvider(service, provider) => (
            format!(
                "Run it with the capacity provider {} in place of a launch type.",
                provider.name
            ),
            Risk::ReplacesEveryTask,
            update_service(cluster, service)
                .option(
                    "capacity-provider-strategy",
                    format!("capacityProvider={},weight=1", provider.name),
                )
                .flag("force-new-deployment"),
        ),
        Remedy::RaiseMaximumPercent(service) => {
            let one_more = service.ceiling().max(service.desired).saturating_add(1);
            let maximum = one_more
                .saturating_mul(100)
                .div_ceil(service.desired.max(1));
            (
                format!("Raise maximumPercent to {maximum}, so that a new task starts first."),
                Risk::NeedsRoomForOneMore,
                percentages(cluster, service, service.min_healthy_percent, maximum),
            )
        }
        Remedy::LowerMinimumPercent(service) => {
            let minimum = 100 - percent_of_one_task(service);
            let risk = match service.desired {
                0 | 1 => Risk::Outage(&service.name),
                desired => Risk::FewerServe {
                    serving: desired - 1,
                    desired,
                },
            };
            (
                format!(
                    "Lower minimumHealthyPercent to {minimum}, so that an old task stops first."
                ),
                risk,
                percentages(cluster, service, minimum, service.max_percent),
            )
        }
        Remedy::LiftDistinctInstance(service) => {
            let keep =
                |expression| serde_json::json!({"type": "memberOf", "expression": expression});
            let kept: serde_json::Value = service.member_of.iter().map(keep).collect();
            (
                "Remove the constraint.".into(),
                Risk::SharedFate,
                update_service(cluster, service).option("placement-constraints", kept),
            )
        }
        Remedy::RollBack(service, definition) => (
            format!("Roll back to {definition}."),
            Risk::StartsDeployment,
            update_service(cluster, service).option("task-definition", definition),
        ),
        Remedy::DeployAgain(service) => (
            "Deploy again, once the cause is mended.".into(),
            Risk::ReplacesEveryTask,
            update_service(cluster, service).flag("force-new-deployment"),
        ),
        Remedy::ContinueDeployment(rollout, hook) => (
            "Let it go on, if it has been approved.".into(),
            Risk::ShiftsTraffic,
            Command::new(ContinueServiceDeployment)
                .option("service-deployment-arn", &rollout.arn)
                .option("hook-id", &hook.id)
                .option("action", "CONTINUE"),
        ),
        Remedy::Unprotect(ref tasks) => {
            let tasks = &tasks[..tasks.len().min(MOST_TASKS_UNPROTECTED)];
            (
                format!(
                    "Lift the protection of {}, once no work would be lost.",
                    count(tasks.len(), "task")
                ),
                Risk::InterruptsWork,
                in_cluster(cluster, UpdateTaskProtection)
                    .list("tasks", tasks.iter().map(|task| &task.id))
                    .flag("no-protection-enabled"),
            )
        }
        _ => return None,
    })
}

fn change_host<'a>(
    cluster: &ClusterIndex,
    remedy: &Remedy<'a>,
) -> Option<(String, Risk<'a>, Command)> {
    Some(match *remedy {
        Remedy::RestartAgent(host) => (
            format!("Restart the agent on {}.", host.instance),
            Risk::ContainersKeepRunning,
            Command::new(SendCommand)
                .option("instance-ids", &host.instance)
                .option("document-name", "AWS-RunShellScript")
                .option("parameters", "commands=systemctl restart ecs"),
        ),
        Remedy::Reactivate(host) => (
            format!(
                "Put {} back in service, if its drain is no longer wanted.",
                host.instance
            ),
            Risk::DoneOnPurpose,
            in_cluster(cluster, UpdateContainerInstancesState)
                .option("container-instances", &host.id)
                .option("status", "ACTIVE"),
        ),
        Remedy::ReplaceHost(host) => (
            format!("Replace {}.", host.instance),
            Risk::NoReplacement {
                tasks: host.task_count,
            },
            terminate(&host.instance),
        ),
        Remedy::RemoveVanished(instance) => (
            "Remove the vanished member, so that a new one launches.".into(),
            Risk::AlreadyGone,
            terminate(instance),
        ),
        _ => return None,
    })
}

/// `None` where the remedy does not apply after all.
pub fn step(cluster: &ClusterIndex, remedy: &Remedy) -> Option<Step> {
    if let Some((text, command)) = look(cluster, remedy) {
        return Some(Step::look(text).run(cluster.line(command)));
    }
    let (text, risk, command) = change_group(remedy)
        .or_else(|| change_service(cluster, remedy))
        .or_else(|| change_host(cluster, remedy))?;
    Some(Step::change(text, risk).run(cluster.line(command)))
}
