//! One cluster at one moment.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::*;

/// How the names start of the types that AWS sells in Capacity Blocks.
const BLOCK_FAMILIES: [&str; 4] = ["p4", "p5", "p6", "trn"];

/// One cluster in one account and region.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub account: AccountId,
    pub region: Region,
    pub cluster: ClusterName,
    /// The profile that it was read with, for the commands that we suggest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Text>,
}

impl Target {
    /// The same for every profile that reaches the cluster.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.account, self.region, self.cluster)
    }

    pub fn cluster_arn(&self) -> String {
        format!(
            "arn:{}:ecs:{}:{}:cluster/{}",
            self.region.partition().name,
            self.region,
            self.account,
            self.cluster
        )
    }

    pub fn task_arn(&self, task: &TaskId) -> String {
        format!(
            "arn:{}:ecs:{}:{}:task/{}/{task}",
            self.region.partition().name,
            self.region,
            self.account,
            self.cluster
        )
    }
}

impl Snapshot {
    pub fn is_whole(&self, kind: Kind) -> bool {
        self.source(kind).status().is_whole(self.taken_at)
    }

    /// Whether a failed read of this source could have kept a wait from being seen.
    pub fn gap_hides_waits(&self, kind: Kind, fault: Fault) -> bool {
        let lacks_definition = |task: &Task| {
            task.may_be_unready(self.taken_at)
                && !task.workload.is_managed_daemon()
                && self.definitions.get(&task.definition).is_none()
        };
        match kind.hides() {
            Hides::Waits => true,
            Hides::Jobs => self.is_of_batch(),
            Hides::WaitsOfOneService => self.scope.is_some(),
            Hides::UnreadyTasks => self.tasks.values().any(lacks_definition),
            Hides::HeldRollouts => fault != Fault::Denied,
            Hides::Reclaims
            | Hides::BlockHosts
            | Hides::SpotNotices
            | Hides::Causes
            | Hides::Roots
            | Hides::Detail => false,
        }
    }

    /// Whether tasks and services were read, and no read has failed that could hide a wait.
    pub fn shows_every_wait(&self) -> bool {
        let hides = |kind: &Kind| {
            let error = self.source(*kind).status().error.as_ref();
            error.is_some_and(|error| self.gap_hides_waits(*kind, error.fault))
        };
        self.is_whole(Kind::Tasks) && self.is_whole(Kind::Services) && !Kind::ALL.iter().any(hides)
    }

    /// Stands in for a cluster of which nothing is known, so that it shows as a gap.
    pub fn unread(target: Target, at: Time, error: ReadError) -> Self {
        let mut snapshot = Self {
            target,
            taken_at: at,
            ..Self::default()
        };
        snapshot.tasks.status.error = Some(error);
        snapshot
    }

    fn gap_hides_reclaim(&self, kind: Kind) -> bool {
        let may_be_in_block = |host: &Host| {
            let is_sold_in_blocks = BLOCK_FAMILIES
                .iter()
                .any(|family| host.type_name().starts_with(family));
            is_sold_in_blocks && self.instances.get(&host.instance).is_none()
        };
        match kind.hides() {
            Hides::Reclaims => !self.reservations_used().is_empty(),
            Hides::BlockHosts => self.hosts.values().any(may_be_in_block),
            _ => false,
        }
    }

    /// Whether a failed read of this source could have kept a warning from being given.
    pub fn gap_hides_warnings(&self, kind: Kind) -> bool {
        kind.hides() == Hides::SpotNotices || self.gap_hides_reclaim(kind)
    }

    /// Whether a block's reclaim could be near, and unseen for a failed read.
    pub fn gaps_hide_reclaim(&self) -> bool {
        Kind::ALL.iter().any(|kind| {
            self.source(*kind).status().error.is_some() && self.gap_hides_reclaim(*kind)
        })
    }

    /// Whether a failed read could have kept `check` from a finding.
    pub fn gaps_hide_findings(&self) -> bool {
        Kind::ALL.iter().any(|kind| {
            let matters = match kind.hides() {
                Hides::HeldRollouts | Hides::Roots | Hides::Detail => false,
                Hides::Jobs => self.is_of_batch(),
                _ => true,
            };
            matters && self.source(*kind).status().error.is_some()
        })
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.clusters.values().next()
    }

    /// Whether every task of a workload, or on a host, is here.
    pub fn knows_tasks_of(&self, workload_or_host: &str) -> bool {
        self.is_whole(Kind::Tasks)
            || (self.listings.status.error.is_none()
                && self.listings.get(workload_or_host).is_some())
    }

    pub fn instance(&self, id: &str) -> Option<&Instance> {
        self.instances.get(id)?.as_ref()
    }

    /// EC2 was asked, and no longer runs it.
    pub fn is_gone(&self, id: &str) -> bool {
        self.instances
            .get(id)
            .is_some_and(|known| known.as_ref().is_none_or(|instance| instance.gone))
    }

    pub fn group_of(&self, provider: &Provider) -> Option<&Group> {
        self.groups.get(provider.group.as_ref()?)
    }

    /// The strategy that a deployment runs under: its own, or the cluster's default.
    pub fn strategy_of<'a>(&'a self, deployment: &'a Deployment) -> &'a [Share] {
        match self.cluster() {
            Some(cluster) if deployment.strategy.is_empty() && deployment.launch_type.is_none() => {
                &cluster.default_strategy
            }
            _ => &deployment.strategy,
        }
    }

    /// The attribute-based selection that a group uses, if any.
    pub fn requirements_of<'a>(&'a self, group: &'a Group) -> Option<&'a Requirements> {
        let of_template = || {
            self.templates
                .get(&group.name)?
                .requirements
                .as_ref()
                .filter(|_| group.types.is_empty())
        };
        group.requirements.as_ref().or_else(of_template)
    }

    /// The types that a group would launch now. Empty when they are not known by name.
    pub fn launch_types<'a>(&'a self, group: &'a Group) -> &'a [TypeName] {
        match (self.requirements_of(group), self.templates.get(&group.name)) {
            (Some(requirements), _) => requirements.named_types(),
            (None, Some(template)) if group.types.is_empty() => template.type_name.as_slice(),
            (None, _) => &group.types,
        }
    }

    pub fn vpc_of(&self, group: &Group) -> Option<&VpcId> {
        Some(&self.subnets.get(group.subnets.first()?)?.vpc)
    }

    /// Whether a zone is known to sell a type.
    pub fn sells(&self, type_name: &str, zone: &Zone) -> bool {
        self.offerings
            .get(type_name)
            .is_some_and(|zones| zones.contains(zone))
    }

    pub fn market_of(&self, group: &Group) -> Market {
        match self.templates.get(&group.name) {
            _ if group.buys_spot => Market::Spot,
            Some(template) => template.market,
            None => Market::OnDemand,
        }
    }

    /// The reservations that a group launches into.
    pub fn reservations_of<'a>(
        &'a self,
        group: &'a Group,
    ) -> impl Iterator<Item = &'a ReservationId> {
        group.reservations.iter().chain(
            self.templates
                .get(&group.name)
                .and_then(|t| t.reservation.as_ref()),
        )
    }

    /// The reservations outside which a group launches nothing.
    pub fn reservations_confining<'a>(
        &'a self,
        group: &'a Group,
    ) -> impl Iterator<Item = &'a ReservationId> {
        self.reservations_of(group)
            .filter(|_| !group.reservations_first)
    }

    /// The reservations that this cluster's groups target or its instances run in.
    pub fn reservations_used(&self) -> BTreeSet<&ReservationId> {
        let running = self
            .instances
            .values()
            .flatten()
            .filter(|instance| !instance.gone);
        let targeted = self
            .groups
            .values()
            .flat_map(|group| self.reservations_of(group));
        running
            .filter_map(|instance| instance.reservation.as_ref())
            .chain(targeted)
            .collect()
    }

    /// The AMIs of its templates and instances.
    pub fn images_in_use(&self) -> BTreeSet<&ImageId> {
        let mut images = BTreeSet::new();
        let of_instances = self
            .instances
            .values()
            .flatten()
            .map(|instance| &instance.image);
        for image in self
            .templates
            .values()
            .filter_map(|template| template.image.as_ref())
            .chain(of_instances)
        {
            if image.starts_with("ami-") {
                images.insert(image);
            }
        }
        images
    }

    /// The vCPU quotas that a group's launches count against.
    pub fn quotas_of(&self, group: &Group) -> Vec<QuotaClass> {
        let markets = [
            Some(self.market_of(group)),
            (group.on_demand_base > 0).then_some(Market::OnDemand),
        ];
        let of_type = |name: &TypeName| markets.map(|market| QuotaClass::of(name, market?));
        let mut classes: Vec<_> = self
            .launch_types(group)
            .iter()
            .flat_map(of_type)
            .flatten()
            .collect();
        classes.sort();
        classes.dedup();
        classes
    }
}
