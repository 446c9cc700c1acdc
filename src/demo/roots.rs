//! Adds what lies behind a failure to a `World`: a network, and logs.

use super::{
    World,
    world::{HOST_GROUP, VPC},
};
use crate::model::*;

pub const ROUTE_TABLE: &str = "rtb-0d4e6f8a1b3c5d7e9";
pub const REGISTRY: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com";

impl World {
    /// Private subnets with no route out, and these endpoints.
    pub fn isolate(&mut self, services: &[&str]) {
        let table = RouteTable {
            id: ROUTE_TABLE.into(),
            is_main: true,
            ..RouteTable::default()
        };
        self.snapshot.route_tables.insert(VPC.into(), vec![table]);
        self.snapshot.nat_gateways.insert(VPC.into(), Vec::new());
        self.snapshot.endpoints.insert(VPC.into(), Vec::new());
        for service in services {
            self.endpoint(service);
        }

        let open_to = |peer: &str| {
            vec![Permit {
                ports: (0, u16::MAX),
                peer: peer.into(),
            }]
        };
        let group = SecurityGroup {
            inbound: open_to("10.0.0.0/16"),
            outbound: open_to(ANYWHERE),
        };
        self.snapshot
            .security_groups
            .insert(HOST_GROUP.into(), group);
    }

    pub fn endpoint(&mut self, service: &str) {
        let mut endpoint = VpcEndpoint {
            id: format!("vpce-0{}", self.hex(16)).into(),
            service: service.into(),
            ..VpcEndpoint::default()
        };
        if service == "s3" {
            endpoint.is_gateway = true;
            endpoint.route_tables = vec![ROUTE_TABLE.into()];
        } else {
            endpoint.has_private_dns = true;
            endpoint.subnets = self
                .snapshot
                .subnets
                .iter()
                .map(|(id, _)| id.clone())
                .collect();
            endpoint.groups = vec![HOST_GROUP.into()];
        }
        self.snapshot
            .endpoints
            .edit(&VPC.into(), |endpoints| endpoints.push(endpoint));
    }

    /// Every revision of the family has its image in ECR.
    pub fn host_in_ecr(&mut self, family: &str) {
        for (id, _) in self
            .snapshot
            .definitions
            .clone()
            .iter()
            .filter(|(id, _)| id.family() == family)
        {
            self.snapshot.definitions.edit(id, |definition| {
                for container in &mut definition.containers {
                    container.image = format!("{REGISTRY}/{id}").into();
                }
            });
        }
    }

    /// The task's log ends with these lines, written at this time.
    pub fn log(&mut self, id: &TaskId, at: Time, lines: &[&str]) {
        let events: Vec<_> = lines.iter().map(|line| (at, (*line).to_owned())).collect();
        let container = self
            .snapshot
            .tasks
            .get(id)
            .and_then(|task| task.containers.first());
        if let Some(key) = container.map(|container| log_key(id, &container.name)) {
            self.snapshot.logs.insert(key, sift_log(&events));
        }
    }
}
