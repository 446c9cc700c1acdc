//! vCPU quotas, and the types that count against each.

use super::Market;

/// Spelled as in the `AWS/Usage` metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum QuotaService {
    #[strum(serialize = "EC2")]
    Ec2,
    Fargate,
}

impl QuotaService {
    /// Its name in Service Quotas.
    pub fn code(self) -> &'static str {
        match self {
            Self::Ec2 => "ec2",
            Self::Fargate => "fargate",
        }
    }
}

/// A vCPU quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuotaClass {
    pub service: QuotaService,
    pub code: &'static str,
    /// Its `Class` in the `AWS/Usage` metrics.
    pub usage_class: &'static str,
}

impl QuotaClass {
    pub const FARGATE: Self = Self::new(QuotaService::Fargate, "L-3032A538", "Standard/OnDemand");
    pub const OF_EC2: [Self; 6] = [
        Self::new(QuotaService::Ec2, "L-DB2E81BA", "G/OnDemand"),
        Self::new(QuotaService::Ec2, "L-3819A6DF", "G/Spot"),
        Self::new(QuotaService::Ec2, "L-417A185B", "P/OnDemand"),
        Self::new(QuotaService::Ec2, "L-7212CCBC", "P/Spot"),
        Self::new(QuotaService::Ec2, "L-1216C47A", "Standard/OnDemand"),
        Self::new(QuotaService::Ec2, "L-34B43A08", "Standard/Spot"),
    ];

    const fn new(service: QuotaService, code: &'static str, usage_class: &'static str) -> Self {
        Self {
            service,
            code,
            usage_class,
        }
    }

    pub fn with_code(code: &str) -> Option<Self> {
        Self::OF_EC2
            .into_iter()
            .chain([Self::FARGATE])
            .find(|class| class.code == code)
    }

    pub fn of(type_name: &str, market: Market) -> Option<Self> {
        let family = match type_name.split(|c: char| !c.is_ascii_alphabetic()).next()? {
            "g" | "gr" | "vt" => "G",
            "p" => "P",
            "a" | "c" | "d" | "h" | "i" | "m" | "r" | "t" | "z" => "Standard",
            _ => return None,
        };
        let market = match market {
            Market::OnDemand => "OnDemand",
            Market::Spot => "Spot",
            Market::Block => return None,
        };
        Self::OF_EC2
            .into_iter()
            .find(|class| class.usage_class.split_once('/') == Some((family, market)))
    }
}
