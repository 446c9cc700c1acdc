//! From the clusters that were asked for to readers of them.

use std::{collections::BTreeSet, rc::Rc};

use futures::future::join_all;

use super::Reading;
use crate::{
    aws::{self, Access, Api, Plan, SetupError, Shared},
    model::*,
};

/// Clusters that share a profile and a region. With no names and no queues, all of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub access: Access,
    pub clusters: Vec<ClusterName>,
    /// Each with the account, if an ARN named one.
    pub queues: Vec<(QueueName, Option<AccountId>)>,
    /// The accounts that ARNs named, by cluster.
    pub accounts: Vec<(ClusterName, AccountId)>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    #[error("{0}\nTo look around with no AWS account, run `ecswhy demo`.")]
    Setup(SetupError),
    /// No such cluster.
    #[error("{0}")]
    Unknown(String),
    #[error("{}", unlisted(.0))]
    Unlisted(ReadError),
}

fn unlisted(ReadError { call, message, .. }: &ReadError) -> String {
    if call.starts_with("batch:") {
        format!("The queues cannot be read ({call}: {message}).")
    } else {
        format!("The clusters cannot be listed ({call}: {message}). Name one with --cluster.")
    }
}

fn no_clusters(api: &Api) -> TargetError {
    TargetError::Unknown(format!(
        "There are no ECS clusters in {}. Check --region and --profile.",
        api.region()
    ))
}

fn cluster_of_queue(
    topology: &Topology,
    name: &QueueName,
    api: &Api,
) -> Result<ClusterName, TargetError> {
    let Some(queue) = topology.queues.iter().find(|queue| queue.name == *name) else {
        let names: Vec<_> = topology.queues.iter().map(|queue| &*queue.name).collect();
        let others = match names[..] {
            [] => "It has no queues: check --region and --profile.".to_owned(),
            _ => format!("Its queues are: {}.", names.join(", ")),
        };
        return Err(TargetError::Unknown(format!(
            "There is no job queue named {name} in {}. {others}",
            api.region()
        )));
    };
    topology.cluster_of(queue).cloned().ok_or_else(|| {
        TargetError::Unknown(format!(
            "The queue {name} has no environment on ECS. ecswhy does not read EKS or SageMaker."
        ))
    })
}

impl Selection {
    pub fn of_every_cluster(access: Access) -> Self {
        Self {
            access,
            clusters: Vec::new(),
            queues: Vec::new(),
            accounts: Vec::new(),
        }
    }

    pub fn is_whole_region(&self) -> bool {
        self.clusters.is_empty() && self.queues.is_empty()
    }

    /// Of the clusters that queues join, only one is given: its snapshot takes in the others.
    pub async fn list(&self, api: &Api) -> Result<Vec<ClusterName>, TargetError> {
        let mut clusters = self.clusters.clone();
        if self.is_whole_region() {
            clusters = aws::cluster_names(api)
                .await
                .map_err(TargetError::Unlisted)?;
        }
        let may_be_joined =
            clusters.len() > 1 && clusters.iter().any(ClusterName::is_named_by_batch);
        if self.queues.is_empty() && !may_be_joined {
            return Ok(clusters);
        }

        let topology = match aws::topology(api).await {
            Ok(topology) => topology,
            // Each of Batch's clusters will show the gap, and the others are none the worse.
            Err(_) if self.queues.is_empty() => return Ok(clusters),
            Err(error) => return Err(TargetError::Unlisted(error)),
        };
        for (name, _) in &self.queues {
            clusters.push(cluster_of_queue(&topology, name, api)?);
        }
        let mut covered = BTreeSet::new();
        clusters.retain(|name| {
            let is_new = covered.insert(name.clone());
            covered.extend(topology.around(name).clusters().cloned());
            is_new
        });
        Ok(clusters)
    }

    pub fn reading(&self, api: &Api, cluster: ClusterName, plan: Plan) -> Reading {
        let is_of_queue = !self.queues.is_empty() && !self.clusters.contains(&cluster);
        let mut reading = Reading::new(api.clone(), cluster, plan);
        if is_of_queue {
            reading.expect_jobs();
        }
        reading
    }

    pub async fn open(&self, shared: &Rc<Shared>) -> Result<(Api, Vec<ClusterName>), TargetError> {
        self.open_maybe_empty(shared, false).await
    }

    pub async fn open_maybe_empty(
        &self,
        shared: &Rc<Shared>,
        may_be_empty: bool,
    ) -> Result<(Api, Vec<ClusterName>), TargetError> {
        let api = Api::connect(self.access.clone(), shared.clone())
            .await
            .map_err(TargetError::Setup)?;
        let clusters = self.list(&api).await?;
        if clusters.is_empty() && !may_be_empty {
            return Err(no_clusters(&api));
        }
        Ok((api, clusters))
    }

    /// Whether the snapshot is of a cluster that was listed, and has been deleted since. One that
    /// was asked for by name is never dropped in silence.
    pub fn has_lost(&self, snapshot: &Snapshot) -> bool {
        self.is_whole_region() && snapshot.is_of_no_cluster()
    }

    /// Reads each of its clusters once.
    pub async fn read(
        &self,
        api: &Api,
        clusters: Vec<ClusterName>,
        plan: &Plan,
        watcher: &impl Fn(&Snapshot),
    ) -> Result<Vec<Snapshot>, TargetError> {
        let crowd = clusters.len();
        let read = |cluster| {
            let mut reading = self.reading(api, cluster, plan.clone());
            reading.set_crowd(crowd, false);
            reading.finish_watched(watcher)
        };
        let mut snapshots = join_all(clusters.into_iter().map(read)).await;
        snapshots.retain(|snapshot| !self.has_lost(snapshot));
        if snapshots.is_empty() {
            return Err(no_clusters(api));
        }
        for snapshot in &snapshots {
            self.verify(snapshot)?;
        }
        Ok(snapshots)
    }

    /// Says so if the snapshot is not of a cluster that was asked for.
    pub fn verify(&self, snapshot: &Snapshot) -> Result<(), TargetError> {
        let Target {
            account, cluster, ..
        } = &snapshot.target;
        if let Some(error) = snapshot
            .clusters
            .status
            .error
            .as_ref()
            .filter(|error| error.fault == Fault::NotFound)
        {
            return Err(TargetError::Unknown(error.message.to_string()));
        }

        let of_cluster = self
            .accounts
            .iter()
            .filter(|(name, _)| name == cluster)
            .map(|(name, wanted)| (&**name, wanted));
        let of_queues = self
            .queues
            .iter()
            .filter_map(|(name, wanted)| Some((&**name, wanted.as_ref()?)));
        match of_cluster
            .chain(of_queues)
            .find(|(_, wanted)| !account.is_empty() && *wanted != account)
        {
            Some((name, wanted)) => Err(TargetError::Unknown(format!(
                "The ARN of {name} names the account {wanted}, but these credentials are for \
                 {account}. Pass that account's --profile."
            ))),
            None => Ok(()),
        }
    }

    /// Stands in for clusters that could not be reached, so that they show as gaps beside those
    /// that could.
    pub fn unreachable(&self, error: &TargetError) -> Snapshot {
        let error = match error {
            TargetError::Unlisted(error) => error.clone(),
            TargetError::Setup(error) => ReadError {
                call: "credentials".into(),
                fault: Fault::Credentials,
                message: error.to_string().into(),
            },
            TargetError::Unknown(text) => ReadError {
                call: SourceKind::Cluster.call().into(),
                fault: Fault::NotFound,
                message: text.as_str().into(),
            },
        };

        let queues = self.queues.iter().map(|(name, _)| &**name);
        let names: Vec<_> = self
            .clusters
            .iter()
            .map(|name| &**name)
            .chain(queues)
            .collect();
        let target = Target {
            region: self.access.region.as_deref().unwrap_or_default().into(),
            cluster: if names.is_empty() {
                "*".into()
            } else {
                names.join(",").into()
            },
            profile: self.access.named_profile().map(Text::from),
            ..Target::default()
        };
        Snapshot::unread(target, aws::now(), error)
    }
}

/// Reads every selected cluster once.
pub async fn read_once(
    selections: &[Selection],
    plan: &Plan,
    shared: &Rc<Shared>,
    watcher: impl Fn(&Snapshot),
) -> Result<Vec<Snapshot>, TargetError> {
    let read = async |selection: &Selection| {
        let (api, clusters) = match selection.open(shared).await {
            Ok(opened) => opened,
            Err(error) if selections.len() > 1 || matches!(error, TargetError::Unlisted(_)) => {
                return Ok(vec![selection.unreachable(&error)]);
            }
            Err(error) => return Err(error),
        };
        selection.read(&api, clusters, plan, &watcher).await
    };
    let mut snapshots = join_all(selections.iter().map(read))
        .await
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let mut seen = std::collections::HashSet::new();
    snapshots.retain(|snapshot| {
        let is_new = snapshot.target.account.is_empty() || seen.insert(snapshot.target.key());
        seen.extend(snapshot.sibling_keys());
        is_new
    });
    Ok(snapshots)
}

/// Runs AWS work to its end on this thread.
pub fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let output = runtime.block_on(work);
    // A lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(output)
}
