//! The queue `research`, whose one environment has the cluster `ml` and is disabled.

use serde_json::{Value, json};

use super::{Account, wire::Request};

const ARN: &str = "arn:aws:batch:us-east-1:123456789012";

/// Its id is its place in the queue.
fn job(account: &Account, id: &str) -> Value {
    let place: i64 = id.parse().unwrap();
    json!({
        "jobId": id, "jobName": format!("sweep-{place}"), "status": "RUNNABLE", "createdAt": (account.now() - 90_000 + place) * 1000,
        "jobQueue": format!("{ARN}:job-queue/research"), "jobDefinition": format!("{ARN}:job-definition/sweep:1"),
        "parameters": {"token": "hunter2"},
        "container": {"command": ["hunter2"], "environment": [{"name": "TOKEN", "value": "hunter2"}], "resourceRequirements": [{"type": "VCPU", "value": "2"}]},
    })
}

pub fn answer(account: &Account, request: &Request) -> Option<Value> {
    let name = request.call.strip_prefix("batch:")?;
    let Some(queued) = account.queued else {
        return Some(json!({"computeEnvironments": [], "jobQueues": []}));
    };
    let id = |place: usize| format!("{place:08}");
    Some(match name {
        "DescribeComputeEnvironments" => json!({"computeEnvironments": [{
            "computeEnvironmentName": "a10-hosts", "ecsClusterArn": "arn:aws:ecs:us-east-1:123456789012:cluster/ml", "state": "DISABLED",
            "computeResources": {"type": "EC2", "maxvCpus": 64, "instanceTypes": ["g5.xlarge"]},
        }]}),
        "DescribeJobQueues" => json!({"jobQueues": [{
            "jobQueueName": "research", "computeEnvironmentOrder": [{"order": 1, "computeEnvironment": format!("{ARN}:compute-environment/a10-hosts")}],
        }]}),
        "GetJobQueueSnapshot" => {
            let front: Vec<_> = (0..queued.min(100))
                .map(|place| json!({"jobArn": format!("{ARN}:job/{}", id(place))}))
                .collect();
            json!({"frontOfQueue": {"jobs": front}})
        }
        "ListJobs" if request.input["jobStatus"] == "RUNNABLE" => {
            let start = request.token().unwrap_or(0);
            let page: Vec<_> = (0..queued)
                .rev()
                .skip(start)
                .take(1000)
                .map(|place| job(account, &id(place)))
                .collect();
            json!({"jobSummaryList": page, "nextToken": (start + 1000 < queued).then(|| (start + 1000).to_string())})
        }
        "DescribeJobs" => {
            let known = request
                .list("jobs")
                .into_iter()
                .filter(|id| id.parse::<i64>().is_ok());
            json!({"jobs": known.map(|id| job(account, id)).collect::<Vec<_>>()})
        }
        _ => json!({}),
    })
}
