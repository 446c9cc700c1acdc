//! Fargate services in place of the cluster's hosts, each with three tasks, auto scaling, and a target
//! group on an Application Load Balancer that ten share.

use serde_json::{Value, json};

use super::{Account, account::ARN, serving::target_group, wire::Request};

const TASKS_EACH: usize = 3;

#[derive(Default)]
pub struct Shop {
    /// They are named `app0` and up.
    pub services: usize,
    /// Its targets fail their checks.
    pub unhealthy: Option<String>,
    /// CloudWatch has yet to hear of that.
    pub counts_lag: bool,
    /// An alarm on its target group fires.
    pub is_alarmed: bool,
    /// Other targets of each group keep its healthy count high, and the same.
    pub groups_are_shared: bool,
}

fn number(name: &str) -> usize {
    name.trim_start_matches("app").parse().unwrap()
}

fn service_of(target_group: &Value) -> &str {
    target_group.as_str().unwrap().split('/').nth(1).unwrap()
}

fn task(account: &Account, id: &str) -> Value {
    let (name, _) = id.split_once('_').unwrap();
    json!({
        "taskArn": format!("{ARN}:task/ml/{id}"), "group": format!("service:{name}"), "startedBy": "ecs-svc/1", "launchType": "FARGATE",
        "taskDefinitionArn": format!("{ARN}:task-definition/{name}:1"), "lastStatus": "RUNNING", "desiredStatus": "RUNNING",
        "createdAt": account.now() - 9000, "startedAt": account.now() - 8900,
        "attachments": [{"type": "ElasticNetworkInterface", "details": [{"name": "privateIPv4Address", "value": id}]}],
    })
}

fn service(name: &str) -> Value {
    json!({"serviceName": name, "status": "ACTIVE", "desiredCount": TASKS_EACH, "loadBalancers": [{"targetGroupArn": target_group(name)}], "deployments": [{
        "id": "ecs-svc/1", "status": "PRIMARY", "runningCount": TASKS_EACH, "createdAt": 1_700_000_000, "launchType": "FARGATE",
        "taskDefinition": format!("{ARN}:task-definition/{name}:1"),
    }]})
}

impl Shop {
    fn names(&self) -> impl Iterator<Item = String> {
        (0..self.services).map(|at| format!("app{at}"))
    }

    fn is_unhealthy(&self, name: &str) -> bool {
        self.unhealthy.as_deref() == Some(name)
    }

    fn metric(&self, query: &Value, now: i64) -> Value {
        let metric = &query["MetricStat"]["Metric"];
        let is_counted_unhealthy =
            || self.is_unhealthy(service_of(&metric["Dimensions"][0]["Value"])) && !self.counts_lag;
        let count = match metric["MetricName"].as_str() {
            Some("HealthyHostCount") if self.groups_are_shared => 2 * TASKS_EACH,
            Some("HealthyHostCount") if !is_counted_unhealthy() => TASKS_EACH,
            Some("UnHealthyHostCount") if is_counted_unhealthy() => TASKS_EACH,
            _ => 0,
        };
        json!({"Id": query["Id"], "StatusCode": "Complete", "Timestamps": [now - 60], "Values": [count as f64]})
    }

    fn target_groups(&self, request: &Request) -> Value {
        let group = |name: String| {
            let balancer = format!(
                "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/front/{}",
                number(&name) / 10
            );
            json!({"TargetGroupArn": target_group(&name), "LoadBalancerArns": [balancer]})
        };
        let size: usize = request.input["PageSize"].as_str().unwrap().parse().unwrap();
        let start = request.input["Marker"].as_str().map_or(0, number);
        let next = Some(start + size).filter(|next| *next < self.services);
        json!({"TargetGroups": self.names().skip(start).take(size).map(group).collect::<Vec<_>>(), "NextMarker": next})
    }

    pub fn answer(&self, account: &Account, request: &Request) -> Option<Value> {
        let input = &request.input;
        let tasks_of = |name: String| (0..TASKS_EACH).map(move |at| format!("{name}_{at}"));

        Some(match request.call.split_once(':')?.1 {
            "DescribeClusters" => {
                json!({"clusters": [{"clusterArn": format!("{ARN}:cluster/ml"), "clusterName": "ml", "runningTasksCount": self.services * TASKS_EACH}]})
            }
            "ListContainerInstances" => json!({"containerInstanceArns": []}),
            "ListServices" => account.page(request, "serviceArns", self.names().collect()),
            "DescribeServices" => account.describe(request, "services", service),
            "ListTasks" if input["desiredStatus"] == "RUNNING" => {
                let is_asked_for =
                    |name: &String| input["serviceName"].is_null() || input["serviceName"] == *name;
                account.page(
                    request,
                    "taskArns",
                    self.names()
                        .filter(is_asked_for)
                        .flat_map(tasks_of)
                        .collect(),
                )
            }
            "DescribeTasks" => account.describe(request, "tasks", |id| task(account, id)),
            "DescribeTargetGroups" if input["PageSize"].is_string() => self.target_groups(request),
            "DescribeTargetHealth" => {
                let name = service_of(&input["TargetGroupArn"]);
                let state = if self.is_unhealthy(name) {
                    "unhealthy"
                } else {
                    "healthy"
                };
                let target = |id| json!({"Target": {"Id": id, "Port": 80}, "TargetHealth": {"State": state}});
                json!({"TargetHealthDescriptions": tasks_of(name.to_owned()).map(target).collect::<Vec<_>>()})
            }
            "DescribeScalableTargets" => {
                let target = |id| json!({"ResourceId": id, "MinCapacity": 1, "MaxCapacity": 20});
                json!({"ScalableTargets": request.list("ResourceIds").into_iter().map(target).collect::<Vec<_>>()})
            }
            "DescribeAlarms" => {
                let alarm = |name| json!({"AlarmName": "down", "StateValue": "ALARM", "Dimensions": [{"Name": "TargetGroup", "Value": format!("targetgroup/{name}/1")}]});
                let alarmed = self.unhealthy.iter().filter(|_| self.is_alarmed);
                json!({"MetricAlarms": alarmed.map(alarm).collect::<Vec<_>>()})
            }
            "GetMetricData" => {
                let queries = input["MetricDataQueries"].as_array()?.iter();
                json!({"MetricDataResults": queries.map(|query| self.metric(query, account.now())).collect::<Vec<_>>()})
            }
            _ => return None,
        })
    }
}
