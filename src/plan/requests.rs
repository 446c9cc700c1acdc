//! Folds a group's activities into requests, so that 200 retries are one.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::{Fate, Trial};
use crate::{explain::Code, history::Registration, model::*};

/// Auto Scaling logs nothing when demand is withdrawn before it was met: the retries just stop.
const ABANDONED: Secs = Secs::hours(1);

/// `activities` are one group's, in any order.
pub fn requests(
    snapshot: &Snapshot,
    group: &Group,
    activities: &[&Activity],
    hosts: &HashMap<InstanceId, Registration>,
) -> Vec<Trial> {
    let mut activities = activities.to_vec();
    activities.sort_by_key(|activity| (activity.at, activity.is_delivered_launch()));
    let market = snapshot.market_of(group);
    let blank = |asked_at| Trial {
        cloud: "aws".into(),
        region: (*snapshot.target.region).into(),
        type_name: if let [only] = snapshot.launch_types(group) {
            (**only).into()
        } else {
            Text::default()
        },
        market: market.to_string().into(),
        asked_at,
        ..Trial::default()
    };
    let close = |trial: Trial, result, at: Time| Trial {
        result,
        took: (at - trial.asked_at).max(Secs::ZERO),
        ..trial
    };
    let (mut open, mut done, mut seen, mut last) = (
        VecDeque::<Trial>::new(),
        Vec::new(),
        BTreeSet::new(),
        Time::default(),
    );
    for activity in activities {
        if activity.at - last > ABANDONED {
            done.extend(
                open.drain(..)
                    .filter(|own| !own.failures.is_empty())
                    .map(|own| close(own, Fate::NeverFilled, last)),
            );
        }
        for (at, from, to) in activity
            .desired_changes()
            .filter(|change| seen.insert(*change))
        {
            open.extend((from..to).take(1000).map(|_| blank(at)));
            let withdrawn =
                open.split_off(open.len().saturating_sub(from.saturating_sub(to) as usize));
            done.extend(
                withdrawn
                    .into_iter()
                    .filter(|own| !own.failures.is_empty())
                    .map(|own| close(own, Fate::NeverFilled, at)),
            );
        }
        last = activity.at;
        let zone = Text::from(launch_error::zone(activity).unwrap_or_default());
        if activity.is_failed_launch() {
            let cause = Text::from(Code::from(LaunchError::of(&activity.message, market)).as_str());
            open.extend(open.is_empty().then(|| blank(activity.at)));
            for trial in open
                .iter_mut()
                .filter(|trial| !trial.failures.contains(&cause))
            {
                // A request counts against the zone and type that first refused it.
                if trial.failures.is_empty() {
                    trial.zone = zone.clone();
                    trial.type_name = launch_error::type_name(&activity.message)
                        .map_or(trial.type_name.clone(), Text::from);
                }
                trial.failures.push(cause.clone());
            }
        } else if activity.is_launch() {
            let (mut trial, host) = (
                open.pop_front().unwrap_or_else(|| blank(activity.at)),
                activity.instance().and_then(|id| hosts.get(id)),
            );
            if trial.failures.is_empty() {
                trial.zone = zone;
                host.iter().for_each(|host| {
                    (trial.type_name, trial.market) =
                        ((*host.type_name).into(), host.market.to_string().into())
                });
            }
            trial.boot = host
                .map(|host| host.registered_at - activity.at)
                .filter(|boot| (Secs::ZERO..Secs::hours(2)).contains(boot));
            done.push(close(trial, Fate::Filled, activity.at));
        }
    }
    let (fate, until) = if snapshot.taken_at - last > ABANDONED {
        (Fate::NeverFilled, last)
    } else {
        (Fate::StillWaiting, snapshot.taken_at)
    };
    done.extend(
        open.into_iter()
            .filter(|own| !own.failures.is_empty())
            .map(|own| close(own, fate, until)),
    );
    done
}
