//! Which reads a snapshot calls for, and how often. It is asked again whenever the snapshot changes, so each answer
//! from AWS starts the reads that depend on it.

use std::collections::{BTreeSet, HashSet};

use super::{Plan, job::Job};
use crate::model::*;

/// Above this many tasks or hosts, it pays to read a troubled service ahead of the rest, or in place of it.
const LARGE: u32 = 400;
/// Focused reads cost calls of their own, so only this many run.
const FOCUSED_SERVICES: usize = 6;
const FOCUSED_HOSTS: usize = 20;
const RARELY: Secs = Secs::minutes(5);
/// For what cannot change.
const ONCE: Secs = Secs::days(7);

pub struct Want {
    pub job: Job,
    pub keys: Vec<Text>,
    pub every: Secs,
}

struct Planner<'a> {
    snapshot: &'a Snapshot,
    plan: &'a Plan,
    often: Secs,
    wants: Vec<Want>,
    /// The providers that waiting work uses; `None` is a launch type.
    troubled: BTreeSet<Option<&'a ProviderName>>,
}

/// The service that a question can be narrowed to. `None` until that is settled.
pub fn scope(snapshot: &Snapshot, plan: &Plan) -> Option<Option<ServiceName>> {
    let Some(name) = plan
        .about
        .as_deref()
        .map(|name| name.strip_prefix("service:").unwrap_or(name))
    else {
        return Some(None);
    };
    let answered = |status: &Status| status.read_at.is_some() || status.error.is_some();
    if !answered(&snapshot.clusters.status)
        || (!answered(&snapshot.services.status) && snapshot.services.is_empty())
    {
        return None;
    }
    let large = snapshot
        .cluster()
        .is_some_and(|cluster| cluster.task_count.max(cluster.host_count) > LARGE);
    Some(
        snapshot
            .services
            .get(name)
            .filter(|_| large)
            .map(|service| service.name.clone()),
    )
}

pub fn wants(snapshot: &Snapshot, plan: &Plan) -> Vec<Want> {
    let often = plan.interval.unwrap_or(ONCE);
    let mut planner = Planner {
        snapshot,
        plan,
        often,
        wants: Vec::new(),
        troubled: BTreeSet::new(),
    };
    planner.want(Job::Fill(Kind::Cluster), often * 6);
    match scope(snapshot, plan) {
        None => {
            let name = plan
                .about
                .as_deref()
                .map(|name| name.strip_prefix("service:").unwrap_or(name));
            planner.keyed(Job::Focus(Kind::Services), name, ONCE);
            return planner.wants;
        }
        Some(Some(service)) => planner.one_service(&service),
        Some(None) => planner.whole_cluster(),
    }
    planner.groups();
    planner.machines();
    planner.reservations();
    planner.wants
}

impl<'a> Planner<'a> {
    fn want(&mut self, job: Job, every: Secs) {
        self.wants.push(Want {
            job,
            keys: Vec::new(),
            every,
        });
    }

    fn keyed<K: std::ops::Deref<Target = str>>(
        &mut self,
        job: Job,
        keys: impl IntoIterator<Item = K>,
        every: Secs,
    ) {
        let keys: Vec<K> = keys.into_iter().collect();
        let distinct: BTreeSet<&str> = keys
            .iter()
            .map(|key| &**key)
            .filter(|key| !key.is_empty())
            .collect();
        if !distinct.is_empty() {
            self.wants.push(Want {
                job,
                keys: distinct.into_iter().map(Text::from).collect(),
                every,
            });
        }
    }

    fn whole_cluster(&mut self) {
        let (snapshot, often) = (self.snapshot, self.often);
        // A long list is read less often, so that it leaves the shared bucket to the list of live tasks.
        let for_size = |rows: usize, least: i64| often * least.max(rows as i64 / 80);
        self.want(Job::Fill(Kind::Tasks), often);
        self.want(Job::Fill(Kind::Services), often);
        self.want(
            Job::StoppedTasks,
            for_size(
                snapshot
                    .tasks
                    .values()
                    .filter(|task| task.stop.is_some())
                    .count()
                    / 3,
                2,
            ),
        );
        self.want(Job::Fill(Kind::Hosts), for_size(snapshot.hosts.len(), 1));
        self.work();
        let large = snapshot
            .cluster()
            .is_some_and(|cluster| cluster.task_count > LARGE);
        if large && self.plan.interval.is_some() {
            let short: Vec<_> = snapshot
                .services
                .values()
                .filter(|service| service.is_short())
                .take(FOCUSED_SERVICES)
                .collect();
            short.iter().for_each(|service| {
                self.want(Job::TasksOfService(service.name.clone()), often * 2)
            });
            if snapshot.is_whole(Kind::Hosts) {
                let hosts = snapshot
                    .hosts
                    .values()
                    .filter(|host| self.troubled.contains(&host.provider.as_ref()));
                self.keyed(
                    Job::Focus(Kind::Hosts),
                    hosts.take(100).map(|host| &*host.id).collect::<Vec<_>>(),
                    often,
                );
            }
        }
        let of_cluster = snapshot
            .cluster()
            .into_iter()
            .flat_map(|cluster| &cluster.providers);
        let of_services = snapshot
            .services
            .values()
            .filter_map(Service::primary)
            .flat_map(|d| &d.strategy)
            .map(|share| &share.provider);
        let names: Vec<_> = of_cluster
            .chain(of_services)
            .chain(self.troubled.iter().flatten().copied())
            .collect();
        self.providers(names);
    }

    fn one_service(&mut self, name: &ServiceName) {
        let snapshot = self.snapshot;
        self.keyed(Job::Focus(Kind::Services), [&**name], ONCE);
        self.want(Job::TasksOfService(name.clone()), ONCE);
        self.work();
        let Some(service) = snapshot.services.get(name) else {
            return;
        };
        if service
            .events
            .iter()
            .take(5)
            .any(|event| event.message.contains("provisioning capacity limit"))
        {
            self.want(Job::Fill(Kind::Tasks), ONCE);
            self.want(Job::StoppedTasks, ONCE);
        }
        let own = service
            .deployments
            .iter()
            .flat_map(|d| snapshot.strategy_of(d))
            .map(|share| &share.provider);
        let every_host = self.troubled.contains(&None);
        let of_cluster = snapshot
            .cluster()
            .into_iter()
            .flat_map(|cluster| &cluster.providers)
            .filter(|_| every_host);
        self.providers(
            own.chain(of_cluster)
                .chain(self.troubled.iter().flatten().copied())
                .collect(),
        );
        if self.troubled.is_empty() {
            return;
        }
        if every_host
            || snapshot
                .providers
                .values()
                .any(|provider| provider.managed_instances.is_some())
        {
            self.want(Job::Fill(Kind::Hosts), ONCE);
        } else {
            let members = snapshot.groups.values().flat_map(|group| &group.members);
            self.keyed(
                Job::HostsOfInstances,
                members.map(|member| &*member.instance),
                ONCE,
            );
        }
        if snapshot.is_whole(Kind::Hosts) {
            // The emptiest hosts are the likeliest to be closest, or to have leaked a GPU.
            let mut hosts: Vec<_> = snapshot.hosts.values().collect();
            hosts.sort_by_key(|host| host.task_count);
            hosts
                .iter()
                .take(FOCUSED_HOSTS)
                .for_each(|host| self.want(Job::TasksOnHost(host.id.clone()), ONCE));
        }
    }

    fn providers(&mut self, names: Vec<&ProviderName>) {
        let names = names
            .into_iter()
            .filter(|name| !name.is_fargate())
            .map(|name| &**name);
        self.keyed(Job::Fill(Kind::Providers), names, self.often * 6);
    }

    /// Finds the troubled providers, and asks for the definitions and subnets that rules will need.
    fn work(&mut self) {
        let (snapshot, checks) = (self.snapshot, self.plan.interest.checks);
        let (mut definitions, mut subnets) = (BTreeSet::new(), Vec::new());
        for task in snapshot.tasks.values() {
            let failed = task.stop.as_ref().is_some_and(|stop| {
                task.status != TaskStatus::Stopped
                    || stop.code == "TaskFailedToStart"
                    || (stop.code == "EssentialContainerExited"
                        && task
                            .containers
                            .iter()
                            .any(|c| c.exit_code.is_some_and(|code| code != 0)))
            });
            if task.is_starting() && !task.on_fargate() {
                self.troubled.insert(task.provider.as_ref());
            }
            if failed
                || task.is_starting()
                || task.may_be_unready(snapshot.taken_at)
                || (checks && task.stop.is_none())
            {
                definitions.insert(&task.definition);
            }
        }
        for service in snapshot
            .services
            .values()
            .filter(|service| checks || service.is_short())
        {
            definitions.extend(
                service
                    .deployments
                    .iter()
                    .map(|deployment| &deployment.definition),
            );
            for (deployment, _) in service
                .wanted()
                .filter(|(own, _)| own.launch_type != Some(LaunchType::Fargate))
            {
                subnets.extend(&deployment.subnets);
                match snapshot.strategy_of(deployment) {
                    _ if !service.is_short() => {}
                    [] => self.troubled.extend([None]),
                    strategy => self
                        .troubled
                        .extend(strategy.iter().map(|share| Some(&share.provider))),
                }
            }
        }
        // Only a task's definition says which host ports it holds.
        let has_ports = |id: &&DefinitionId| {
            snapshot
                .definitions
                .get(*id)
                .is_some_and(|d| d.containers.iter().any(|c| !c.ports.is_empty()))
        };
        if !self.troubled.is_empty() && definitions.iter().any(has_ports) {
            let live = snapshot
                .tasks
                .values()
                .filter(|task| task.stop.is_none() && !task.has_eni);
            let near = live.filter(|task| {
                self.troubled.contains(&None) || self.troubled.contains(&task.provider.as_ref())
            });
            definitions.extend(
                near.map(|task| &task.definition)
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .take(30),
            );
        }
        definitions
            .into_iter()
            .filter(|id| !id.is_empty() && snapshot.definitions.get(*id).is_none())
            .for_each(|id| self.want(Job::Definition(id.clone()), ONCE));
        subnets.extend(
            snapshot
                .groups
                .values()
                .filter(|group| checks || self.is_refused(group))
                .flat_map(|group| &group.subnets),
        );
        self.keyed(
            Job::Fill(Kind::Subnets),
            subnets.into_iter().map(|id| &**id),
            RARELY,
        );
    }

    fn is_refused(&self, group: &Group) -> bool {
        let recent = |activity: &Activity| self.snapshot.taken_at - activity.at < Secs::minutes(30);
        self.snapshot
            .activities
            .values()
            .any(|own| own.group == group.name && recent(own) && own.is_failed_launch())
    }

    fn groups(&mut self) {
        let (snapshot, often, interest) = (self.snapshot, self.often, self.plan.interest);
        let names = snapshot
            .providers
            .values()
            .filter_map(|provider| provider.group.as_deref());
        self.keyed(
            Job::Fill(Kind::Groups),
            names,
            often * (1 + snapshot.hosts.len() as i64 / 1000),
        );
        let scaled = snapshot
            .providers
            .values()
            .filter(|provider| provider.scaling.is_some());
        self.keyed(
            Job::Fill(Kind::ReservationMetric),
            scaled.map(|provider| &*provider.name),
            Secs::minutes(1),
        );
        let (mut offerings, mut quotas, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for provider in snapshot.providers.values() {
            let Some(group) = snapshot
                .group_of(provider)
                .filter(|group| seen.insert(&group.name))
            else {
                continue;
            };
            let busy =
                self.troubled.contains(&Some(&provider.name)) || group.size() != group.desired;
            let (soon, later) = if busy {
                (often, often * 4)
            } else {
                (Secs::minutes(1), RARELY)
            };
            self.want(Job::OfGroup(Kind::Activities, group.name.clone()), soon);
            self.want(Job::OfGroup(Kind::Templates, group.name.clone()), later);
            if provider.scaling.is_some() {
                self.want(Job::OfGroup(Kind::Policies, group.name.clone()), later);
            }
            if interest.checks {
                self.want(Job::OfGroup(Kind::Schedules, group.name.clone()), RARELY);
            }
            if interest.checks || self.is_refused(group) {
                offerings.extend(snapshot.launch_types(group).iter().map(|name| &**name));
            }
            let over_quota = |own: &Activity| {
                own.group == group.name
                    && ["vCPU", "Vcpu", "count exceeded"]
                        .iter()
                        .any(|word| own.message.contains(word))
            };
            if interest.checks
                || interest.quotas
                || (busy && snapshot.activities.values().any(over_quota))
            {
                quotas.extend(
                    snapshot
                        .quotas_of(group)
                        .into_iter()
                        .map(|class| class.code),
                );
            }
        }
        self.keyed(Job::Fill(Kind::Offerings), offerings, ONCE);
        self.keyed(Job::Fill(Kind::Quotas), quotas.iter().copied(), RARELY);
        self.keyed(Job::Fill(Kind::QuotaUse), quotas, RARELY);
    }

    fn machines(&mut self) {
        let (snapshot, interest) = (self.snapshot, self.plan.interest);
        let members = || snapshot.groups.values().flat_map(|group| &group.members);
        let instances = members()
            .map(|member| &*member.instance)
            .chain(snapshot.hosts.values().map(|host| &*host.instance));
        self.keyed(
            Job::Fill(Kind::Instances),
            instances.filter(|id| id.starts_with("i-")),
            RARELY,
        );
        if snapshot.is_whole(Kind::Hosts) {
            let registered: HashSet<_> =
                snapshot.hosts.values().map(|host| &host.instance).collect();
            let absent: Vec<_> = members()
                .map(|member| &member.instance)
                .filter(|id| !registered.contains(id))
                .map(|id| &**id)
                .collect();
            let old = |id: &&str| {
                snapshot.instance(id).is_some_and(|own| {
                    !own.gone && snapshot.taken_at - own.launched_at > Secs::minutes(3)
                })
            };
            let elsewhere = !self.troubled.is_empty() || interest.checks;
            self.keyed(
                Job::Fill(Kind::Strays),
                absent.iter().copied().filter(|id| elsewhere && old(id)),
                RARELY,
            );
            let deaf = snapshot
                .hosts
                .values()
                .filter(|host| !host.takes_tasks())
                .map(|host| &*host.instance);
            let watched = absent
                .into_iter()
                .chain(deaf)
                .filter(|id| self.plan.interval.is_some() && id.starts_with("i-"));
            self.keyed(
                Job::Focus(Kind::Instances),
                watched.collect::<Vec<_>>(),
                self.often * 2,
            );
        }
        let managed = snapshot
            .providers
            .values()
            .filter_map(|provider| provider.managed_instances.as_ref());
        let launched = snapshot
            .groups
            .values()
            .flat_map(|group| snapshot.launch_types(group))
            .chain(managed.flat_map(Requirements::named_types));
        let of_hosts = snapshot
            .hosts
            .values()
            .map(Host::type_name)
            .chain(members().map(|member| &*member.type_name));
        let types: BTreeSet<&str> = launched.map(|name| &**name).chain(of_hosts).collect();
        // A refused type's siblings have the same GPU, and may be in stock.
        let refused = snapshot
            .groups
            .values()
            .filter(|group| self.is_refused(group))
            .flat_map(|group| snapshot.launch_types(group));
        let families = refused.filter_map(|name| Some(format!("{}.*", name.split_once('.')?.0)));
        self.keyed(
            Job::Fill(Kind::Types),
            types
                .iter()
                .map(|name| (*name).to_owned())
                .chain(families)
                .collect::<Vec<_>>(),
            ONCE,
        );
        if interest.prices {
            self.keyed(Job::Fill(Kind::Prices), types, ONCE);
        }
        if !self.troubled.is_empty() || interest.checks || interest.utilisation {
            let of_instances = snapshot
                .instances
                .values()
                .flatten()
                .map(|instance| &*instance.image);
            let images = snapshot
                .templates
                .values()
                .filter_map(|template| template.image.as_deref())
                .chain(of_instances);
            self.keyed(
                Job::Fill(Kind::Images),
                images.filter(|id| id.starts_with("ami-")),
                ONCE,
            );
        }
        if interest.utilisation && snapshot.is_whole(Kind::Instances) {
            self.want(Job::Fill(Kind::Utilisation), RARELY);
        }
        if snapshot
            .instances
            .values()
            .flatten()
            .any(|instance| instance.market == Market::Spot)
        {
            self.want(Job::Fill(Kind::SpotNotices), self.often * 2);
        }
    }

    fn reservations(&mut self) {
        let (snapshot, looking) = (self.snapshot, self.plan.interest.blocks);
        let used = snapshot.reservations_used();
        if looking || !used.is_empty() {
            self.want(Job::Fill(Kind::Reservations), Secs::minutes(1));
        }
        let blocks = || {
            snapshot
                .reservations
                .values()
                .filter(|own| own.is_block && matches!(&*own.state, "active" | "scheduled"))
        };
        if blocks().next().is_some() {
            self.want(Job::Fill(Kind::UltraServers), RARELY);
        }
        let extendable = |block: &&Reservation| {
            block.ends_at.is_some_and(|end| {
                (Secs::hours(1)..Secs::days(57)).contains(&(end - snapshot.taken_at))
            })
        };
        for block in blocks()
            .filter(|block| looking && used.contains(&block.id))
            .filter(extendable)
        {
            self.want(Job::Extensions(block.id.clone()), RARELY * 2);
        }
    }
}
