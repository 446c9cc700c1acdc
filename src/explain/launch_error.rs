//! Reads the messages of failed launches, which carry no error code of their own.

use super::Code;
use crate::model::{Activity, Market};

/// The first row with a matching phrase wins. All in lower case.
const PHRASES: &[(Code, &[&str])] = &[
    (Code::BlockNotStarted, &["is not active yet"]),
    (
        Code::QuotaExceeded,
        &[
            "vcpulimitexceeded",
            "vcpu limit",
            "maxspotinstancecountexceeded",
            "max spot instance count",
            "instancelimitexceeded",
            "limit on the number of vcpus",
        ],
    ),
    (
        Code::ReservationFull,
        &[
            "reservationcapacityexceeded",
            "reservation does not have sufficient",
        ],
    ),
    (
        Code::SubnetFull,
        &[
            "insufficientfreeaddressesinsubnet",
            "not enough free addresses",
        ],
    ),
    (
        Code::KmsDenied,
        &["invalidkmskey", "kms key", "client error on launch"],
    ),
    (
        Code::TypeNotOffered,
        &["is not supported in your requested availability zone"],
    ),
    (Code::NoSpotCapacity, &["no spot capacity"]),
    (
        Code::NoEc2Capacity,
        &[
            "insufficientinstancecapacity",
            "do not have sufficient",
            "insufficient capacity",
            "unfulfillablecapacity",
            "unable to fulfill capacity",
            "capacity is unavailable",
        ],
    ),
    (
        Code::LaunchTemplateBroken,
        &[
            "launch template",
            "launchtemplate",
            "invalidamiid",
            "the ami id",
            "the image id",
            "specified ami",
            "and cannot be run",
            "configuration is currently not supported",
            "security group",
            "invalidgroup.",
            "key pair",
            "invalidkeypair",
            "iaminstanceprofile",
            "iam instance profile",
            "invalidblockdevicemapping",
            "invalid device name",
            "smaller than snapshot",
        ],
    ),
];

/// The market that a message names.
pub fn market(message: &str) -> Option<Market> {
    let message = message.to_lowercase();
    let spot = message.contains("spot").then_some(Market::Spot);
    message
        .contains("launch on-demand")
        .then_some(Market::OnDemand)
        .or(spot)
}

/// `usual_market` is the group's, for a message that names none.
pub fn classify(message: &str, usual_market: Market) -> Code {
    let lower = message.to_lowercase();
    let row = PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
    match row.map_or(Code::LaunchFailed, |(code, _)| *code) {
        Code::NoEc2Capacity if market(message).unwrap_or(usual_market) == Market::Spot => {
            Code::NoSpotCapacity
        }
        code => code,
    }
}

fn words(message: &str) -> impl Iterator<Item = &str> {
    message
        .split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '.'))
        .map(|word| word.trim_matches('.'))
}

pub fn word_starting<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    words(message).find(|word| word.starts_with(prefix))
}

pub fn type_name(message: &str) -> Option<&str> {
    const SIZES: [&str; 6] = ["large", "metal", "medium", "small", "micro", "nano"];
    words(message).find(|word| {
        word.split_once('.')
            .is_some_and(|(_, size)| SIZES.iter().any(|known| size.contains(known)))
    })
}

/// The zone that was asked for. Messages go on to suggest others, unreliably.
pub fn zone_in(message: &str) -> Option<&str> {
    let after = message.split_once("Availability Zone")?.1;
    Some(after.split_once('(')?.1.split_once(')')?.0)
        .filter(|zone| zone.contains('-') && !zone.contains(' '))
}

pub fn zone(activity: &Activity) -> Option<&str> {
    zone_in(&activity.message).or(activity.zone.as_deref())
}

pub fn vcpu_limit(message: &str) -> Option<u32> {
    words(message.split_once("vCPU limit of ")?.1)
        .next()?
        .parse()
        .ok()
}

/// The message without Auto Scaling's wrapping.
pub fn gist(message: &str) -> &str {
    let message = message
        .trim_end()
        .trim_end_matches("Launching EC2 instance failed.")
        .trim_end();
    message
        .strip_prefix("Could not launch ")
        .and_then(|rest| rest.split_once("Instances. "))
        .map_or(message, |(_, rest)| rest)
}
