//! Route tables, endpoints, gateways and security groups.

use aws_sdk_ec2::types as sdk;

use super::{text, texts};
use crate::model::*;

fn route(source: &sdk::Route) -> Option<RouteEntry> {
    let targets = [
        source.gateway_id(),
        source.nat_gateway_id(),
        source.transit_gateway_id(),
        source.vpc_peering_connection_id(),
        source.network_interface_id(),
        source.instance_id(),
        source.local_gateway_id(),
        source.carrier_gateway_id(),
        source.core_network_arn(),
    ];
    Some(RouteEntry {
        destination: source
            .destination_cidr_block()
            .or(source.destination_prefix_list_id())?
            .into(),
        target: targets
            .into_iter()
            .flatten()
            .next()
            .unwrap_or("another gateway")
            .into(),
        is_blackhole: source.state() == Some(&sdk::RouteState::Blackhole),
    })
}

pub fn route_table(source: &sdk::RouteTable, account: Option<&AccountId>) -> RouteTable {
    let associations = source.associations();
    RouteTable {
        id: text(source.route_table_id()),
        is_main: associations.iter().any(|link| link.main == Some(true)),
        is_shared: source
            .owner_id()
            .zip(account)
            .is_some_and(|(owner, account)| account != owner),
        subnets: associations
            .iter()
            .filter_map(|link| link.subnet_id())
            .map(SubnetId::from)
            .collect(),
        routes: source.routes().iter().filter_map(route).collect(),
    }
}

pub fn endpoint(source: &sdk::VpcEndpoint, region: &Region) -> Option<VpcEndpoint> {
    // AWS sends the state in another case than its model has.
    source
        .state()
        .filter(|state| state.as_str().eq_ignore_ascii_case("available"))?;
    let (_, service) = source
        .service_name()?
        .split_once(&format!("amazonaws.{region}."))?;
    Some(VpcEndpoint {
        id: text(source.vpc_endpoint_id()),
        service: service.into(),
        is_gateway: source.vpc_endpoint_type() == Some(&sdk::VpcEndpointType::Gateway),
        has_private_dns: source.private_dns_enabled == Some(true),
        route_tables: texts(source.route_table_ids()),
        subnets: texts(source.subnet_ids()),
        groups: source
            .groups()
            .iter()
            .map(|group| text(group.group_id()))
            .collect(),
    })
}

pub fn nat_gateway(source: &sdk::NatGateway) -> NatGateway {
    NatGateway {
        id: text(source.nat_gateway_id()),
        subnet: text(source.subnet_id()),
        is_available: source.state() == Some(&sdk::NatGatewayState::Available),
        is_private: source.connectivity_type() == Some(&sdk::ConnectivityType::Private),
    }
}

pub fn mount_target(source: &sdk::NetworkInterface) -> MountTarget {
    MountTarget {
        zone: text(source.availability_zone()),
        subnet: text(source.subnet_id()),
        groups: source
            .groups()
            .iter()
            .map(|group| text(group.group_id()))
            .collect(),
    }
}

fn permits(rules: &[sdk::IpPermission]) -> Vec<Permit> {
    let mut permits = Vec::new();
    for rule in rules {
        let port = |port: Option<i32>| u16::try_from(port?).ok();
        let ports = match rule.ip_protocol() {
            Some("-1") => (0, u16::MAX),
            Some("tcp" | "6") => (
                port(rule.from_port).unwrap_or(0),
                port(rule.to_port).unwrap_or(u16::MAX),
            ),
            _ => continue,
        };
        let peers = (rule.ip_ranges().iter().map(|range| range.cidr_ip()))
            .chain(
                rule.prefix_list_ids()
                    .iter()
                    .map(|list| list.prefix_list_id()),
            )
            .chain(
                rule.user_id_group_pairs()
                    .iter()
                    .map(|pair| pair.group_id()),
            );
        permits.extend(peers.flatten().map(|peer| Permit {
            ports,
            peer: peer.into(),
        }));
    }
    permits
}

pub fn security_group(source: &sdk::SecurityGroup) -> SecurityGroup {
    SecurityGroup {
        inbound: permits(source.ip_permissions()),
        outbound: permits(source.ip_permissions_egress()),
    }
}
