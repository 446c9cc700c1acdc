//! What EC2 says of capacity that we do not have yet.

use serde::{Deserialize, Serialize};

use super::{Text, Time, TypeName, Zone, ZoneId};

/// A number of hosts, of any of some types.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub types: Vec<TypeName>,
    pub hosts: u32,
}

impl Order {
    /// `2/g5.xlarge/g6.xlarge`, under which its answer is stored.
    pub fn key(&self) -> Text {
        let types: Vec<_> = self.types.iter().map(|name| &**name).collect();
        format!("{}/{}", self.hosts, types.join("/")).into()
    }

    pub fn of_key(key: &str) -> Option<Self> {
        let (hosts, types) = key.split_once('/')?;
        Some(Self {
            types: types.split('/').map(TypeName::from).collect(),
            hosts: hosts.parse().ok()?,
        })
    }
}

/// Dollars an hour, in each zone.
pub type SpotPrices = Vec<(Zone, f64)>;

/// From 1 to 10, for the best zones.
pub type SpotScores = Vec<(ZoneId, u32)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockOffer {
    pub id: Text,
    pub zone: Zone,
    pub hosts: u32,
    pub starts_at: Time,
    pub ends_at: Time,
    pub fee: Text,
    pub currency: Text,
}
