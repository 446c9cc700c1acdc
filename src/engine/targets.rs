//! From the clusters that were asked for to readers of them.

use std::rc::Rc;

use futures::future::join_all;

use super::Reading;
use crate::{
    aws::{self, Access, Api, Plan, SetupError, Shared},
    model::*,
};

/// Clusters that share a profile and a region. With no names, all of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub access: Access,
    pub clusters: Vec<ClusterName>,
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
    #[error("The clusters cannot be listed ({}: {}). Name one with --cluster.", .0.call, .0.message)]
    Unlisted(ReadError),
}

fn no_clusters(api: &Api) -> TargetError {
    TargetError::Unknown(format!(
        "There are no ECS clusters in {}. Check --region and --profile.",
        api.region()
    ))
}

impl Selection {
    pub fn of_every_cluster(access: Access) -> Self {
        Self {
            access,
            clusters: Vec::new(),
            accounts: Vec::new(),
        }
    }

    pub async fn open(&self, shared: &Rc<Shared>) -> Result<(Api, Vec<ClusterName>), TargetError> {
        let api = Api::connect(self.access.clone(), shared.clone())
            .await
            .map_err(TargetError::Setup)?;
        let clusters = if self.clusters.is_empty() {
            aws::cluster_names(&api)
                .await
                .map_err(TargetError::Unlisted)?
        } else {
            self.clusters.clone()
        };
        if clusters.is_empty() {
            return Err(no_clusters(&api));
        }
        Ok((api, clusters))
    }

    /// Whether the snapshot is of a cluster that was listed, and has been deleted since. One that
    /// was asked for by name is never dropped in silence.
    pub fn has_lost(&self, snapshot: &Snapshot) -> bool {
        let is_missing = |status: &Status| {
            status
                .error
                .as_ref()
                .is_some_and(|error| error.fault == Fault::NotFound)
        };
        self.clusters.is_empty()
            && [&snapshot.clusters.status, &snapshot.tasks.status]
                .into_iter()
                .any(is_missing)
    }

    /// Reads each of its clusters once.
    pub async fn read(
        &self,
        api: &Api,
        clusters: Vec<ClusterName>,
        plan: &Plan,
    ) -> Result<Vec<Snapshot>, TargetError> {
        let read = |cluster| Reading::new(api.clone(), cluster, plan.clone()).finish();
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
        match self
            .accounts
            .iter()
            .find(|(name, wanted)| name == cluster && !account.is_empty() && wanted != account)
        {
            Some((_, wanted)) => Err(TargetError::Unknown(format!(
                "The ARN of {cluster} names the account {wanted}, but these credentials are for {account}. Pass that account's --profile."
            ))),
            None => Ok(()),
        }
    }

    /// Stands in for clusters that could not be reached, so that they show as gaps beside those that could.
    pub fn unreachable(&self, error: &TargetError) -> Snapshot {
        let error = match error {
            TargetError::Unlisted(error) => error.clone(),
            TargetError::Setup(error) => ReadError {
                call: "credentials".into(),
                fault: Fault::Credentials,
                message: error.to_string().into(),
            },
            TargetError::Unknown(text) => ReadError {
                call: Kind::Cluster.call().into(),
                fault: Fault::NotFound,
                message: text.as_str().into(),
            },
        };
        let target = Target {
            region: self.access.region.as_deref().unwrap_or_default().into(),
            cluster: if self.clusters.is_empty() {
                "*".to_owned()
            } else {
                self.clusters.join(",")
            }
            .into(),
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
) -> Result<Vec<Snapshot>, TargetError> {
    let read = async |selection: &Selection| {
        let (api, clusters) = match selection.open(shared).await {
            Ok(opened) => opened,
            Err(error) if selections.len() > 1 || matches!(error, TargetError::Unlisted(_)) => {
                return Ok(vec![selection.unreachable(&error)]);
            }
            Err(error) => return Err(error),
        };
        selection.read(&api, clusters, plan).await
    };
    let mut snapshots = join_all(selections.iter().map(read))
        .await
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let mut seen = std::collections::HashSet::new();
    snapshots.retain(|snapshot| {
        snapshot.target.account.is_empty() || seen.insert(snapshot.target.key())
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
