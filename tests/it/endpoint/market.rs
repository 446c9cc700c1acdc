//! What EC2 sells, for an account whose `llm` meets a stock-out.

use serde_json::{Value, json};

use super::{account::Account, wire::Request};

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    ByName,
    ByAttributes,
}

/// Name, vCPUs, GPUs and MiB on each.
const TYPES: [(&str, u32, u32, u32); 5] = [
    ("g4dn.xlarge", 4, 1, 16_384),
    ("g5.xlarge", 4, 1, 22_888),
    ("g5.2xlarge", 8, 1, 22_888),
    ("g5.4xlarge", 16, 1, 22_888),
    ("p5.4xlarge", 16, 1, 81_920),
];

fn subnets(request: &Request) -> Value {
    let subnet = |id: &str, zone: &str, zone_id: &str| json!({"subnetId": id, "availabilityZone": zone, "availabilityZoneId": zone_id, "vpcId": "vpc-1", "availableIpAddressCount": 200});
    let mut subnets = vec![subnet("subnet-1", "us-east-1a", "use1-az6")];
    if request.input["Filter.1.Name"] == "vpc-id" {
        subnets.push(subnet("subnet-2", "us-east-1b", "use1-az1"));
    }
    json!({"subnetSet": subnets})
}

fn offerings(request: &Request) -> Value {
    let patterns = request.list("Filter.1.Value");
    let is_asked = |name: &str| {
        patterns.iter().any(|pattern| {
            pattern
                .strip_suffix('*')
                .map_or(name == *pattern, |prefix| name.starts_with(prefix))
        })
    };
    let mut offerings = Vec::new();
    for (name, ..) in TYPES.iter().filter(|(name, ..)| is_asked(name)) {
        offerings.extend(["a", "b"].map(|letter| json!({"instanceType": name, "location": format!("{}{letter}", request.region)})));
    }
    json!({"instanceTypeOfferingSet": offerings})
}

fn types(request: &Request) -> Value {
    let asked = TYPES
        .iter()
        .filter(|(name, ..)| request.list("InstanceType").contains(name));
    let describe = |(name, vcpus, gpus, memory): &(&str, u32, u32, u32)| {
        json!({
            "instanceType": name, "vCpuInfo": {"defaultVCpus": vcpus}, "memoryInfo": {"sizeInMiB": vcpus * 4096},
            "gpuInfo": {"gpus": [{"count": gpus, "name": "X", "memoryInfo": {"sizeInMiB": memory}}]},
        })
    };
    json!({"instanceTypeSet": asked.map(describe).collect::<Vec<_>>()})
}

fn groups(account: &Account, request: &Request, selection: Selection) -> Value {
    let entry = match selection {
        Selection::ByName => json!({"InstanceType": "g5.xlarge", "ImageId": "ami-2"}),
        Selection::ByAttributes => {
            json!({"InstanceRequirements": {"VCpuCount": {"Min": 4, "Max": 8}, "MemoryMiB": {"Min": 1}, "AcceleratorNames": ["a10g"]}})
        }
    };
    let mut groups = Vec::new();
    for name in request.list("AutoScalingGroupNames") {
        let mut group = account.group(name);
        if let Some(template) = group.as_object_mut().unwrap().remove("LaunchTemplate") {
            group["MixedInstancesPolicy"] = json!({
                "LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": [entry]},
                "InstancesDistribution": {"OnDemandAllocationStrategy": "prioritized", "SpotAllocationStrategy": "lowest-price", "SpotInstancePools": 2},
            });
            group["Tags"] = json!([{"Key": "AmazonECSManaged"}, {"Key": "aws:cloudformation:stack-name", "Value": "ml"}]);
        }
        groups.push(group);
    }
    json!({"AutoScalingGroups": groups})
}

/// `None` for a call that a stock-out does not change.
pub fn answer(account: &Account, request: &Request) -> Option<Value> {
    let selection = account.stock_out?;
    let spot = |price: &str, ago| json!({"instanceType": "g5.xlarge", "availabilityZone": "us-east-1a", "spotPrice": price, "timestamp": account.ago(ago)});
    Some(match request.call.split_once(':')?.1 {
        "DescribeScalingActivities" if request.input["AutoScalingGroupName"] == "gpu-asg" => {
            json!({"Activities": [{
                "ActivityId": "a", "AutoScalingGroupName": "gpu-asg", "StartTime": account.ago(200), "StatusCode": "Failed", "Description": "Launching a new EC2 instance.",
                "StatusMessage": "We currently do not have sufficient g5.xlarge capacity in the \
                                  Availability Zone you requested (us-east-1a).",
            }]})
        }
        "DescribeAutoScalingGroups" => groups(account, request, selection),
        "DescribeSubnets" => subnets(request),
        "DescribeInstanceTypeOfferings" => offerings(request),
        "DescribeInstanceTypes" => types(request),
        "GetServiceQuota" => json!({"Quota": {"Value": 100.0}}),
        "GetInstanceTypesFromInstanceRequirements" => {
            json!({"instanceTypeSet": [{"instanceType": "g5.xlarge"}, {"instanceType": "g5.2xlarge"}]})
        }
        "DescribeSpotPriceHistory" => {
            json!({"spotPriceHistorySet": [spot("0.4200", 60), spot("0.9000", 9000)], "nextToken": ""})
        }
        "GetSpotPlacementScores" => {
            json!({"spotPlacementScoreSet": [{"availabilityZoneId": "use1-az6", "score": 3}, {"availabilityZoneId": "use1-az1", "score": 9}]})
        }
        "DescribeCapacityBlockOfferings" => json!({"capacityBlockOfferingSet": [{
            "capacityBlockOfferingId": "cb-1", "availabilityZone": "us-east-1b", "instanceCount": 2, "upfrontFee": "192.00", "currencyCode": "USD",
            "startDate": account.ago(-3600), "endDate": account.ago(-25 * 3600),
        }]}),
        _ => return None,
    })
}
