//! One cluster, `ml`. Its service `llm` waits on a vCPU quota, beside any number of healthy hosts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    batch, load,
    market::{self, Selection},
    serving,
    shop::Shop,
    trouble::{self, Trouble},
    wire::Request,
};

pub const ARN: &str = "arn:aws:ecs:us-east-1:123456789012";

/// Serial numbers rise by this much with each generation.
const GENERATION: usize = 1_000_000;

#[derive(Default)]
pub struct Account {
    pub shop: Option<Shop>,
    pub groups_are_deleted: bool,
    /// The event capture is on, and has this many stops of this task group.
    pub captured: Option<(&'static str, usize)>,
    /// Healthy hosts, with four tasks each, in tens.
    pub hosts: usize,
    /// The tasks of `llm` that have no host.
    pub waiting: usize,
    /// Standalone tasks that have no host.
    pub jobs: usize,
    /// The RUNNABLE jobs of Batch, if the account has it.
    pub queued: Option<usize>,
    pub page_size: usize,
    /// How far AWS's clock is ahead of ours.
    pub skew: i64,
    pub reservations: Vec<Value>,
    /// A new reservation is pending.
    pub reserves_slowly: bool,
    /// A rollout of `llm` waits for an approval, and its old task is protected.
    pub is_held: bool,
    /// The deployment of `llm` began ten minutes ago, and its predecessor is gone.
    pub is_just_deployed: bool,
    /// EC2 refuses `llm` for want of stock, and not for its quota.
    pub stock_out: Option<Selection>,
    /// `llm` wants one more task, and this many have failed in this way.
    pub trouble: Option<Trouble>,
    pub failed: usize,
    /// Other clusters like `ml`, in which only this many standalone tasks wait.
    pub others: BTreeMap<String, usize>,
    /// A cluster is listed that has just been deleted.
    pub lists_deleted: bool,
    pub lists_no_vanished_task: bool,
    /// Whether a cluster's count of pending tasks takes in those that have no host.
    pub counts_waiting: bool,
    /// Of the running task of `llm`.
    pub health: Option<&'static str>,
    /// Each service has a target group of its own, and the targets of these are unhealthy.
    pub unhealthy: Option<Vec<&'static str>>,
    /// `llm` scales up to this, and its alarm fires.
    pub max_capacity: Option<u32>,
    /// Of the target of `llm` in VPC Lattice.
    pub lattice_status: Option<&'static str>,
    /// The host of `llm` has lost its agent, and fails EC2's check.
    pub is_host_lost: bool,
    /// The field of a describe call that finds nothing, such as `tasks`.
    pub finds_no: Option<&'static str>,
    /// Each one replaces the tasks of the first ten hosts, their revisions, a host and an activity.
    pub generation: usize,
}

impl Account {
    pub fn new(hosts: usize, page_size: usize) -> Self {
        Self {
            hosts,
            waiting: 2,
            page_size,
            ..Self::default()
        }
    }

    pub fn shop(services: usize) -> Self {
        Self {
            shop: Some(Shop {
                services,
                ..Shop::default()
            }),
            ..Self::new(0, 100)
        }
    }

    pub fn now(&self) -> i64 {
        jiff::Timestamp::now().as_second() + self.skew
    }

    pub fn ago(&self, seconds: i64) -> String {
        jiff::Timestamp::from_second(self.now() - seconds)
            .unwrap()
            .to_string()
    }

    pub fn page(&self, request: &Request, key: &str, ids: Vec<String>) -> Value {
        let start = request.token().unwrap_or(0);
        let next = Some(start + self.page_size)
            .filter(|next| *next < ids.len())
            .map(|next| next.to_string());
        json!({key: ids.iter().skip(start).take(self.page_size).map(|id| format!("{ARN}:thing/ml/{id}")).collect::<Vec<_>>(), "nextToken": next})
    }

    /// Anything named `gone` vanishes between its list and its describe.
    pub fn describe(&self, request: &Request, key: &str, one: impl Fn(&str) -> Value) -> Value {
        let (gone, found): (Vec<_>, Vec<_>) = request
            .list(key)
            .into_iter()
            .map(|arn| arn.rsplit('/').next().unwrap())
            .partition(|id| {
                id.contains("gone") || id.starts_with("0000") || self.finds_no == Some(key)
            });
        json!({key: found.into_iter().map(one).collect::<Vec<_>>(), "failures": gone.iter().map(|id| json!({"arn": id, "reason": "MISSING"})).collect::<Vec<_>>()})
    }

    /// A task's id is its workload, its host or `none`, and a serial number.
    fn task_ids(&self) -> Vec<String> {
        let healthy = (0..self.hosts * 4).map(|at| {
            let serial = at
                + if at < 40 {
                    self.generation * GENERATION
                } else {
                    0
                };
            format!("app{}_{}_{serial}", at / 40 * 4 + at % 4, at / 4)
        });
        let waiting = (0..self.waiting)
            .map(|at| format!("llm_none_{at}"))
            .chain((0..self.jobs).map(|at| format!("job_none_{at}")));
        ["llm_gpu_0".to_owned()]
            .into_iter()
            .chain((!self.lists_no_vanished_task).then(|| "llm_gone_0".to_owned()))
            .chain(healthy)
            .chain(waiting)
            .collect()
    }

    fn task(&self, id: &str) -> Value {
        let [name, host, serial] = id.split('_').collect::<Vec<_>>()[..] else {
            panic!("{id}")
        };
        let serial: usize = serial.parse().unwrap();
        let revision = 1 + serial / GENERATION;
        let mut task = json!({
            "taskArn": format!("{ARN}:task/ml/{id}"), "group": format!("{}:{name}", if name == "job" { "family" } else { "service" }), "startedBy": "ecs-svc/1",
            "taskDefinitionArn": format!("{ARN}:task-definition/{name}:{revision}"), "capacityProviderName": if name.starts_with("app") { "web" } else { "gpu" },
            "lastStatus": "PROVISIONING", "desiredStatus": "RUNNING", "launchType": "A_FUTURE_TYPE", "createdAt": self.now() - 540,
            "overrides": {"containerOverrides": [{"name": name, "environment": [{"name": "TOKEN", "value": "hunter2"}]}]},
        });
        if host != "none" {
            task["containerInstanceArn"] = format!("{ARN}:container-instance/ml/{host}").into();
            task["lastStatus"] = "RUNNING".into();
            task["createdAt"] = (self.now() - 9000).into();
            task["containers"] =
                json!([{"gpuIds": if name == "llm" { vec!["GPU-1"] } else { vec![] }}]);
        }
        if self.unhealthy.is_some() && host != "none" {
            let address =
                json!({"name": "privateIPv4Address", "value": serving::address(name, host)});
            task["attachments"] =
                json!([{"type": "ElasticNetworkInterface", "details": [address]}]);
            task["startedAt"] = (self.now() - 8900).into();
        }
        if name == "llm" && host != "none" {
            task["healthStatus"] = self.health.into();
        }
        let is_replaced = name.starts_with("app")
            && serial % GENERATION < 40
            && serial / GENERATION < self.generation;
        if is_replaced {
            task["stopCode"] = "ServiceSchedulerInitiated".into();
            task["stoppedAt"] = self.now().into();
        }
        let still_waiting = if name == "job" {
            self.jobs
        } else {
            self.waiting
        };
        if is_replaced || (host == "none" && serial >= still_waiting) {
            task["lastStatus"] = "STOPPED".into();
            task["desiredStatus"] = "STOPPED".into();
        }
        if let Some(trouble) = self.trouble.filter(|_| name == "llm" && serial > 0) {
            trouble.stop(&mut task, self.now() - serial as i64);
        }
        task
    }

    fn service(&self, name: &str) -> Value {
        let mut service = self.steady_service(name);
        if self.unhealthy.is_some() {
            service["loadBalancers"] = json!([{"targetGroupArn": serving::target_group(name)}]);
        }
        if self.lattice_status.is_some() && name == "llm" {
            service["deployments"][0]["vpcLatticeConfigurations"] =
                json!([{"targetGroupArn": load::LATTICE_GROUP}]);
        }
        if self.is_just_deployed && name == "llm" {
            service["deployments"][0]["createdAt"] = (self.now() - 600).into();
        }
        if self.is_held && name == "llm" {
            let mut old = service["deployments"][0].clone();
            old["status"] = "ACTIVE".into();
            service["deployments"][0]["id"] = "ecs-svc/2".into();
            service["deployments"].as_array_mut().unwrap().push(old);
            service["currentServiceDeployment"] =
                format!("{ARN}:service-deployment/ml/llm/2").into();
            service["deploymentConfiguration"] =
                json!({"lifecycleHooks": [{"targetType": "PAUSE"}]});
        }
        service
    }

    fn steady_service(&self, name: &str) -> Value {
        let (provider, running, desired) = if name == "llm" {
            (
                "gpu",
                1,
                1 + self.waiting + usize::from(self.trouble.is_some()),
            )
        } else {
            ("web", 10, 10)
        };
        json!({"serviceName": name, "status": "ACTIVE", "desiredCount": desired, "loadBalancers": [{"targetGroupArn": trouble::TARGETS}], "deployments": [{
            "id": "ecs-svc/1", "status": "PRIMARY", "rolloutState": "A_FUTURE_STATE", "runningCount": running, "createdAt": 1_700_000_000,
            "taskDefinition": format!("{ARN}:task-definition/{name}:1"), "capacityProviderStrategy": [{"capacityProvider": provider, "weight": 1}],
        }], "events": [{"createdAt": 1_700_000_000, "message": "\u{1b}[2J\u{202e}has reached a steady state."}]})
    }

    fn passing_host(&self) -> Option<String> {
        (self.generation > 0).then(|| format!("passing{}", self.generation))
    }

    fn clusters(&self, request: &Request) -> Value {
        let mut found = Vec::new();
        let mut failures = Vec::new();
        for name in request.list("clusters") {
            let Some(waiting) = self
                .others
                .get(name)
                .copied()
                .or((name == "ml").then_some(self.waiting + self.jobs))
            else {
                failures.push(json!({"reason": "MISSING"}));
                continue;
            };
            found.push(json!({
                "clusterArn": format!("{ARN}:cluster/{name}"), "clusterName": name, "capacityProviders": ["gpu", "web", "FARGATE"],
                "runningTasksCount": self.hosts * 4, "pendingTasksCount": if self.counts_waiting { waiting } else { 0 },
            }));
        }
        json!({"clusters": found, "failures": failures})
    }

    fn host(&self, id: &str) -> Value {
        let resources = |gpus: Value| json!([{"name": "CPU", "type": "INTEGER", "integerValue": 4096}, {"name": "MEMORY", "type": "INTEGER", "integerValue": 15731}, {"name": "GPU", "type": "STRINGSET", "stringSetValue": gpus}]);
        json!({
            "containerInstanceArn": format!("{ARN}:container-instance/ml/{id}"), "ec2InstanceId": format!("i-{id}"), "status": "ACTIVE", "agentConnected": !(self.is_host_lost && id == "gpu"),
            "capacityProviderName": if id == "gpu" { "gpu" } else { "web" }, "registeredAt": self.now() - 9905, "runningTasksCount": 1,
            "registeredResources": resources(json!(["GPU-1"])), "remainingResources": resources(Value::Null), "attributes": [{"name": "ecs.instance-type", "value": "g5.xlarge"}],
        })
    }

    pub fn group(&self, name: &str) -> Value {
        let ids: Vec<_> = if name == "gpu-asg" {
            vec!["gpu".to_owned()]
        } else {
            (0..self.hosts)
                .map(|at| at.to_string())
                .chain(["gone", "stray"].map(String::from))
                .chain(self.passing_host())
                .collect()
        };
        let members: Vec<_> = ids.iter().map(|id| json!({"InstanceId": format!("i-{id}"), "InstanceType": "g5.xlarge", "LifecycleState": "InService", "HealthStatus": "Healthy"})).collect();
        let mut group = json!({
            "AutoScalingGroupName": name, "MaxSize": ids.len() + 9, "DesiredCapacity": ids.len(), "Instances": members, "AvailabilityZones": ["us-east-1a"],
            "VPCZoneIdentifier": "subnet-1", "Tags": [{"Key": "AmazonECSManaged"}], "LaunchConfigurationName": "old",
        });
        if name == "gpu-asg" {
            group["DesiredCapacity"] = (1 + self.waiting).into();
            group["LaunchTemplate"] = json!({"LaunchTemplateId": "lt-1", "Version": "$Latest"});
        }
        group
    }

    fn instance(&self, id: &str) -> Value {
        let (market, reservation) = if id == "i-stray" {
            (None, Some("cr-block"))
        } else {
            (Some("spot"), None)
        };
        json!({"instancesSet": [{"instanceId": id, "instanceType": "g5.xlarge", "imageId": "ami-1", "launchTime": self.ago(10_000),
            "subnetId": "subnet-1", "placement": {"availabilityZone": "us-east-1a"}, "groupSet": [{"groupId": "sg-hosts"}], "instanceLifecycle": market, "capacityReservationId": reservation}]})
    }

    pub fn answer(&self, request: &Request) -> Result<Value, &'static str> {
        if request.input["DryRun"] == "true" {
            return Err("DryRunOperation");
        }
        if let Some(reply) = batch::answer(self, request) {
            return Ok(reply);
        }
        match request.input["cluster"].as_str() {
            None | Some("ml") => self.answer_for_one_cluster(request),
            Some(name) => {
                let other = Self {
                    waiting: 0,
                    lists_no_vanished_task: true,
                    jobs: *self.others.get(name).ok_or("ClusterNotFoundException")?,
                    ..Self::new(self.hosts, self.page_size)
                };
                other.answer_for_one_cluster(request)
            }
        }
    }

    fn answer_for_one_cluster(&self, request: &Request) -> Result<Value, &'static str> {
        if let Some(reply) = self
            .shop
            .as_ref()
            .and_then(|shop| shop.answer(self, request))
        {
            return Ok(reply);
        }
        if let Some(reply) = super::night::answer(self, request) {
            return reply;
        }
        if let Some(reply) = load::answer(self, request) {
            return Ok(reply);
        }
        if let Some(reply) = market::answer(self, request) {
            return Ok(reply);
        }
        if let Some(reply) = serving::answer(self, request) {
            return Ok(reply);
        }
        if let Some(reply) = trouble::answer(self, request) {
            return reply;
        }
        let text = |name: &str| request.input[name].as_str().unwrap_or_default();
        Ok(match request.call.split_once(':').unwrap().1 {
            "ListClusters" => {
                let names = self.others.keys().map(String::as_str).chain(["ml"]).chain(self.lists_deleted.then_some("deleted"));
                json!({"clusterArns": names.map(|name| format!("{ARN}:cluster/{name}")).collect::<Vec<_>>()})
            }
            "DescribeClusters" => self.clusters(request),
            "DescribeCapacityProviders" => self.describe(
                request,
                "capacityProviders",
                |name| json!({"name": name, "autoScalingGroupProvider": {"autoScalingGroupArn": format!("arn:autoScalingGroupName/{name}-asg"), "managedScaling": {"status": "ENABLED"}}}),
            ),
            "ListServices" => self.page(
                request,
                "serviceArns",
                (0..self.hosts / 10 * 4)
                    .map(|at| format!("app{at}"))
                    .chain(["gone", "llm"].map(String::from))
                    .collect(),
            ),
            "DescribeServices" => self.describe(request, "services", |name| self.service(name)),
            "DescribeServiceDeployments" => json!({"serviceDeployments": [{
                "serviceArn": format!("{ARN}:service/ml/llm"), "serviceDeploymentArn": request.list("serviceDeploymentArns")[0],
                "status": "IN_PROGRESS", "lifecycleStage": "POST_SCALE_UP", "updatedAt": self.now() - 600,
                "lifecycleHookDetails": [{"hookId": "ecs-pause-1", "targetType": "PAUSE", "status": "AWAITING_ACTION"}],
            }]}),
            "ListServiceDeployments" => {
    let deployment = |number: i64, status| json!({"serviceDeploymentArn": format!("{ARN}:service-deployment/ml/llm/{number}"), "targetServiceRevisionArn": format!("{ARN}:service-revision/ml/llm/{number}"), "status": status, "createdAt": self.now() - 9000 / number});
    json!({"serviceDeployments": [deployment(2, "IN_PROGRESS"), deployment(1, "SUCCESSFUL")]})
}
"DescribeServiceRevisions" => {
    let revision = |arn: &str| json!({"serviceRevisionArn": arn, "taskDefinition": format!("{ARN}:task-definition/llm:1"), "aFutureField": arn.rsplit('/').next()});
    json!({"serviceRevisions": request.list("serviceRevisionArns").into_iter().map(revision).collect::<Vec<_>>()})
}
"GetTaskProtection" => {
                json!({"protectedTasks": [{"taskArn": request.list("tasks")[0], "protectionEnabled": true}]})
            }
            "ListTasks" if text("desiredStatus") == "STOPPED" => {
                let ids = (1..=self.failed).map(|serial| format!("llm_gpu_{serial}"));
                self.page(request, "taskArns", ids.collect())
            }
            "ListTasks" => {
let service = text("serviceName");
let host = text("containerInstance");
                let wanted = |id: &String| {
                    id.split('_')
                        .zip([service, host])
                        .all(|(part, wanted)| wanted.is_empty() || part == wanted)
                };
                self.page(
                    request,
                    "taskArns",
                    self.task_ids().into_iter().filter(wanted).collect(),
                )
            }
            "DescribeTasks" => self.describe(request, "tasks", |id| self.task(id)),
            "ListContainerInstances" => {
                let ids = ["gpu", "gone"]
                    .map(String::from)
                    .into_iter()
                    .chain((0..self.hosts).map(|at| at.to_string()))
                    .chain(self.passing_host());
                self.page(
                    request,
                    "containerInstanceArns",
                    ids.filter(|id| {
                        text("filter").is_empty() || text("filter").contains(&format!("'i-{id}'"))
                    })
                    .collect(),
                )
            }
            "DescribeContainerInstances" => {
                self.describe(request, "containerInstances", |id| self.host(id))
            }
            "DescribeTaskDefinition" => {
                json!({"taskDefinition": {"taskDefinitionArn": text("taskDefinition"), "memory": "4096", "volumes": [{"efsVolumeConfiguration": {"fileSystemId": "fs-1"}}], "containerDefinitions": [{
                    "name": "llm", "image": trouble::IMAGE, "logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "/ecs/llm"}},
                    "resourceRequirements": [{"type": "GPU", "value": "1"}, {"type": "AFutureDevice", "value": "x"}], "environment": [{"name": "TOKEN", "value": "hunter2"}],
                }]}})
            }
            "DescribeAutoScalingGroups" if self.groups_are_deleted => json!({"AutoScalingGroups": []}),
"DescribeAutoScalingGroups" => {
                json!({"AutoScalingGroups": request.list("AutoScalingGroupNames").into_iter().map(|name| self.group(name)).collect::<Vec<_>>()})
            }
            "DescribePolicies" => {
                json!({"ScalingPolicies": [{"PolicyName": "ECSManagedAutoScalingPolicy-1", "TargetTrackingConfiguration": {"TargetValue": 100, "CustomizedMetricSpecification": {}}}]})
            }
            "DescribeScalingActivities" if text("AutoScalingGroupName") == "gpu-asg" => {
                json!({"Activities": [{
                    "ActivityId": format!("a{:?}{}", request.token(), self.generation), "AutoScalingGroupName": "gpu-asg", "StartTime": self.ago(200), "StatusCode": "Failed", "Description": "Launching a new EC2 instance.",
                    "StatusMessage": "VcpuLimitExceeded - You have requested more vCPU capacity \
                                      than your current vCPU limit of 4 allows.",
                }]})
            }
            "DescribeScalingActivities" => json!({"Activities": []}),
            "DescribeLaunchConfigurations" => {
                json!({"LaunchConfigurations": [{"LaunchConfigurationName": "old", "InstanceType": "g5.xlarge"}]})
            }
            // The user data is "ECS_CLUSTER=ml\nTOKEN=hunter2".
            "DescribeLaunchTemplateVersions" => {
                json!({"launchTemplateVersionSet": [{"launchTemplateData": {"instanceType": "g5.xlarge", "imageId": "ami-1", "userData": "RUNTX0NMVVNURVI9bWwKVE9LRU49aHVudGVyMg=="}}]})
            }
            "DescribeInstances" if request.list("InstanceId").contains(&"i-gone") => {
                return Err("InvalidInstanceID.NotFound");
            }
            "DescribeInstances" => {
                json!({"reservationSet": request.list("Filter.1.Value").into_iter().filter(|id| *id != "i-gone").map(|id| self.instance(id)).collect::<Vec<_>>()})
            }
            "DescribeInstanceTypes" if request.list("InstanceType") != ["g5.xlarge"] => {
                return Err("InvalidInstanceType");
            }
            "DescribeInstanceTypeOfferings" => {
                let offer = |name: &str| json!({"instanceType": name, "location": "us-east-1a"});
                json!({"instanceTypeOfferingSet": [offer("g5.xlarge"), offer("g5.withdrawn")]})
            }
            "DescribeInstanceTypes" => {
                json!({"instanceTypeSet": [{"instanceType": "g5.xlarge", "vCpuInfo": {"defaultVCpus": 4}, "memoryInfo": {"sizeInMiB": 16384}, "gpuInfo": {"gpus": [{"count": 1, "name": "A10G"}]}}]})
            }
            "DescribeCapacityReservations" => {
                let block = json!({"capacityReservationId": "cr-block", "reservationType": "capacity-block", "state": "active", "endDate": self.ago(-3 * 86_400)});
                json!({"capacityReservationSet": self.reservations.iter().chain([&block]).collect::<Vec<_>>()})
            }
            "DescribeCapacityBlockExtensionOfferings" => {
                let hours: u32 = text("CapacityBlockExtensionDurationHours").parse().unwrap();
                let fee = format!("{:.4}", f64::from(hours) * 31.46);
                json!({"capacityBlockExtensionOfferingSet": [{"capacityBlockExtensionDurationHours": hours, "upfrontFee": fee, "currencyCode": "USD"}]})
            }
            "CreateCapacityReservation" if text("AvailabilityZone") == "us-east-1b" => {
                return Err("InsufficientInstanceCapacity");
            }
            "CreateCapacityReservation" => {
                json!({"capacityReservation": {"capacityReservationId": "cr-new", "state": if self.reserves_slowly { "pending" } else { "active" }}})
            }
            "GetServiceQuota" => json!({"Quota": {"Value": 4.0}}),
            "GetProducts" => {
                json!({"PriceList": [json!({"terms": {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": "1.2000"}}}}}}}).to_string()]})
            }
            "ListMetrics" if text("MetricName").starts_with("nvidia") => {
                json!({"Metrics": [{"Namespace": "CWAgent", "MetricName": text("MetricName"), "Dimensions": [{"Name": "InstanceId", "Value": "i-gpu"}]}]})
            }
            "ListMetrics" => json!({"Metrics": []}),
"DescribeScalableTargets" => json!({"ScalableTargets": []}),
"GetMetricData" => {
                let result = |query: &Value| {
                    let value = match query["MetricStat"]["Metric"]["MetricName"].as_str() {
                        Some("CapacityProviderReservation") => 300.0,
                        Some("ResourceCount") => 4.0,
                        _ => 87.0,
                    };
                    json!({"Id": query["Id"], "StatusCode": "Complete", "Timestamps": [self.now() - 60], "Values": [value]})
                };
                json!({"MetricDataResults": request.input["MetricDataQueries"].as_array().unwrap().iter().map(result).collect::<Vec<_>>()})
            }
            _ => json!({}),
        })
    }
}
