//! Tries each read once, asking for as little as it can, to learn whether the role may make it.

use aws_sdk_cloudwatch::types::{Metric, MetricDataQuery, MetricStat};
use aws_sdk_ec2::types::{InstanceRequirementsRequest, MemoryMiBRequest, VCpuCountRangeRequest};
use aws_smithy_types::DateTime;

use super::{Api, Session, api::Read, convert, now, read::definitions::fetch_definition};
use crate::model::{Call, ClusterName, Fault, Text, with_calls};

/// A name that nothing has.
const NOTHING: &str = "ecswhy-doctor";
const NO_TASK: &str = "00000000000000000000000000000000";
const CLUSTERS_A_CALL: usize = 100;
const SMALL_TYPE: &str = "t3.micro";
/// The On-Demand quota of G types.
const A_QUOTA: &str = "L-DB2E81BA";

/// The ARN of whoever the credentials are.
pub async fn identity(api: &Api) -> Read<Text> {
    let reply = api
        .call(Call::GetCallerIdentity, |aws| {
            aws.sts.get_caller_identity().send()
        })
        .await?;
    api.learn_account(reply.arn());
    Ok(reply.arn().unwrap_or_default().into())
}

/// A cluster that cannot be described counts as not Batch's.
pub async fn has_batch_tag(api: &Api, clusters: &[ClusterName]) -> bool {
    for page in clusters.chunks(CLUSTERS_A_CALL) {
        let names: Vec<_> = page.iter().map(ToString::to_string).collect();
        let send = |aws: &Session| {
            aws.ecs
                .describe_clusters()
                .set_clusters(Some(names.clone()))
                .include("TAGS".into())
                .send()
        };
        if let Ok(reply) = api.call(Call::DescribeClusters, send).await
            && reply
                .clusters()
                .iter()
                .any(|found| convert::service::cluster(found).is_tagged_by_batch)
        {
            return true;
        }
    }
    false
}

/// One that a service of the cluster writes to, since a policy may allow only some.
async fn log_group_in_use(api: &Api, cluster: &str) -> Option<Text> {
    /// As many as one call describes.
    const SERVICES: i32 = 10;
    let list = |aws: &Session| {
        aws.ecs
            .list_services()
            .cluster(cluster)
            .max_results(SERVICES)
            .send()
    };
    let arns = api
        .call(Call::ListServices, list)
        .await
        .ok()?
        .service_arns
        .filter(|arns| !arns.is_empty())?;
    let describe = |aws: &Session| {
        aws.ecs
            .describe_services()
            .cluster(cluster)
            .set_services(Some(arns.clone()))
            .send()
    };
    let described = api.call(Call::DescribeServices, describe).await.ok()?;

    for source in described.services() {
        let service = convert::service::service(source, now(), false);
        let Some(deployment) = service.primary() else {
            continue;
        };
        let definition = fetch_definition(api, &deployment.definition).await.ok()?;
        let mut logs = definition
            .containers
            .into_iter()
            .filter_map(|container| container.logs);
        if let Some(logs) = logs.next() {
            return Some(logs.group);
        }
    }
    None
}

/// The cluster that the calls are tried on, and ARNs of things that it does not have.
struct Subject<'a> {
    api: &'a Api,
    cluster: &'a str,
    log_group: Text,
}

impl Subject<'_> {
    fn arn(&self, service: &str, path: &str) -> String {
        let region = self.api.region();
        let account = self.api.account().cloned().unwrap_or_default();
        format!(
            "arn:{}:{service}:{region}:{account}:{path}",
            region.partition().name
        )
    }

    fn no_target_group(&self) -> String {
        self.arn(
            "elasticloadbalancing",
            &format!("targetgroup/{NOTHING}/0000000000000000"),
        )
    }

    fn no_deployment(&self) -> String {
        self.arn(
            "ecs",
            &format!("service-deployment/{}/{NOTHING}/0", self.cluster),
        )
    }

    fn no_share_policy(&self) -> String {
        self.arn("batch", &format!("scheduling-policy/{NOTHING}"))
    }
}

fn seconds_ago(seconds: i64) -> DateTime {
    DateTime::from_secs(now().0 - seconds)
}

async fn send(api: &Api, call: Call, cluster: &str) -> Read<()> {
    let in_use = match call {
        Call::GetLogEvents => log_group_in_use(api, cluster).await,
        _ => None,
    };
    let log_group = in_use.unwrap_or_else(|| format!("/ecs/{NOTHING}").into());
    let subject = Subject {
        api,
        cluster,
        log_group,
    };

    macro_rules! trial {
        ({}) => { Ok(()) };
        ({ $($request:tt)+ }) => {
            Box::pin(api.call(call, |aws: &Session| aws.$($request)+.send())).await.map(drop)
        };
    }
    macro_rules! trials {
        ($($name:ident: $action:literal, $permission:expr, $rate:ident, loss $loss:literal, trial $trial:tt;)*) => {
            match call { $(Call::$name => trial!($trial),)* }
        };
    }
    with_calls!(trials, subject)
}

fn any_query() -> MetricDataQuery {
    let metric = Metric::builder()
        .namespace(NOTHING)
        .metric_name(NOTHING)
        .build();
    let statistic = MetricStat::builder()
        .metric(metric)
        .period(60)
        .stat("Maximum")
        .build();
    MetricDataQuery::builder()
        .id("m")
        .metric_stat(statistic)
        .build()
}

fn any_requirements() -> InstanceRequirementsRequest {
    InstanceRequirementsRequest::builder()
        .v_cpu_count(VCpuCountRangeRequest::builder().min(1).max(1).build())
        .memory_mib(MemoryMiBRequest::builder().min(1).build())
        .build()
}

/// A reply that the thing asked for does not exist shows that the call was let through.
pub async fn try_read(api: &Api, call: Call, cluster: &str) -> Read<()> {
    const LET_THROUGH: [&str; 5] = [
        "InvalidInstanceType",
        "DryRunOperation",
        "ClientException",
        "InvalidParameter",
        "Validation",
    ];
    match send(api, call, cluster).await {
        Err(error) if error.fault == Fault::NotFound => Ok(()),
        Err(error)
            if error.fault == Fault::Failed
                && LET_THROUGH
                    .iter()
                    .any(|code| error.message.starts_with(code)) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}
