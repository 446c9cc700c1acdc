//! The units of reading: what each fills, and the read that does it.

use super::{
    Api,
    api::Read,
    read::{autoscaling, cloudwatch, cluster, ec2, hosts, prices, tasks, tasks::Among},
    store::{Store, in_batches},
};
use crate::model::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    /// A whole source, or the rows of it that the job's keys name.
    Fill(Kind),
    /// Rows of a source that are read more often than the rest, or in place of it.
    Focus(Kind),
    OfGroup(Kind, GroupName),
    StoppedTasks,
    HostsOfInstances,
    TasksOfService(ServiceName),
    TasksOnHost(HostId),
    Definition(DefinitionId),
    Extensions(ReservationId),
}

impl Job {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Fill(kind) | Self::Focus(kind) | Self::OfGroup(kind, _) => *kind,
            Self::StoppedTasks => Kind::Tasks,
            Self::HostsOfInstances => Kind::Hosts,
            Self::TasksOfService(_) | Self::TasksOnHost(_) => Kind::Listings,
            Self::Definition(_) => Kind::Definitions,
            Self::Extensions(_) => Kind::Extensions,
        }
    }

    /// AWS charges for it, or allows very few.
    pub fn is_dear(&self) -> bool {
        matches!(
            self.kind(),
            Kind::ReservationMetric | Kind::QuotaUse | Kind::Utilisation | Kind::Extensions
        )
    }

    pub async fn run(&self, api: &Api, store: &Store, keys: &[Text]) -> Read<()> {
        match self {
            Self::Fill(Kind::Cluster) => cluster::cluster(api, store).await,
            Self::Fill(Kind::Providers) => cluster::providers(api, store, keys).await,
            Self::Fill(Kind::Services) => cluster::services(api, store).await,
            Self::Focus(Kind::Services) => {
                in_batches(keys, 10, async |names| {
                    cluster::describe_services(api, store, names).await
                })
                .await
            }
            Self::Fill(Kind::Tasks) => tasks::tasks(api, store, Among::All, false).await,
            Self::StoppedTasks => tasks::tasks(api, store, Among::All, true).await,
            Self::TasksOfService(name) => {
                tasks::listing(
                    api,
                    store,
                    Among::Service(name),
                    &WorkloadId::of_service(name),
                )
                .await
            }
            Self::TasksOnHost(id) => tasks::listing(api, store, Among::Host(id), id).await,
            Self::Definition(id) => tasks::definition(api, store, id).await,
            Self::Fill(Kind::Hosts) => hosts::all(api, store).await,
            Self::Focus(Kind::Hosts) => {
                in_batches(keys, 100, async |ids| {
                    hosts::describe(api, store, ids).await
                })
                .await
            }
            Self::HostsOfInstances => hosts::of_instances(api, store, keys).await,
            Self::Fill(Kind::Strays) => hosts::strays(api, store, keys).await,
            Self::Fill(Kind::Groups) | Self::Focus(Kind::Groups) => {
                autoscaling::groups(api, store, keys).await
            }
            Self::OfGroup(Kind::Policies, group) => autoscaling::policies(api, store, group).await,
            Self::OfGroup(Kind::Schedules, group) => {
                autoscaling::schedules(api, store, group).await
            }
            Self::OfGroup(Kind::Activities, group) => {
                autoscaling::activities(api, store, group).await
            }
            Self::OfGroup(Kind::Templates, group) => ec2::template(api, store, group).await,
            Self::Fill(Kind::Instances) | Self::Focus(Kind::Instances) => {
                ec2::instances(api, store, keys).await
            }
            Self::Fill(Kind::Types) => ec2::types(api, store, keys).await,
            Self::Fill(Kind::Offerings) => ec2::offerings(api, store, keys).await,
            Self::Fill(Kind::Images) => ec2::images(api, store, keys).await,
            Self::Fill(Kind::Subnets) => ec2::subnets(api, store, keys).await,
            Self::Fill(Kind::Reservations) => ec2::reservations(api, store).await,
            Self::Fill(Kind::UltraServers) => ec2::ultraservers(api, store).await,
            Self::Extensions(id) => ec2::extensions(api, store, id).await,
            Self::Fill(Kind::SpotNotices) => ec2::spot_notices(api, store).await,
            Self::Fill(Kind::Quotas) => ec2::quotas(api, store, keys).await,
            Self::Fill(Kind::ReservationMetric) => {
                cloudwatch::reservation_metric(api, store, keys).await
            }
            Self::Fill(Kind::QuotaUse) => cloudwatch::quota_use(api, store, keys).await,
            Self::Fill(Kind::Utilisation) => cloudwatch::utilisation(api, store).await,
            Self::Fill(Kind::Prices) => prices::prices(api, store, keys).await,
            other => Err(ReadError {
                call: other.kind().call().into(),
                fault: Fault::Failed,
                message: format!("ecswhy has no read for {other:?}").into(),
            }),
        }
    }
}

/// The source that says which rows of `kind` there are to read.
pub fn prerequisite(kind: Kind) -> Option<Kind> {
    match kind {
        Kind::Providers => Some(Kind::Cluster),
        Kind::Groups | Kind::ReservationMetric => Some(Kind::Providers),
        Kind::Policies | Kind::Schedules | Kind::Activities | Kind::Templates | Kind::Instances => {
            Some(Kind::Groups)
        }
        _ => None,
    }
}
