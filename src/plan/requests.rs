//! Folds a group's activities into requests, so that 200 retries are one.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::{Fate, Trial};
use crate::{explain::Code, model::*};

/// Auto Scaling logs nothing when demand is withdrawn before it was met: the retries just stop.
const ABANDONED: Secs = Secs::hours(1);
/// One change of the desired capacity makes at most this many requests.
const LARGEST_RISE: usize = 1000;
/// A longer boot is that of a restarted instance, or of one from a warm pool.
const LONGEST_BOOT: Secs = Secs::hours(2);

struct Requests {
    /// What is true of every request of the group.
    blank: Trial,
    market: Market,
    /// Oldest first.
    open: VecDeque<Trial>,
    done: Vec<Trial>,
}

impl Requests {
    fn asked_at(&self, asked_at: Time) -> Trial {
        Trial {
            asked_at,
            ..self.blank.clone()
        }
    }

    fn close(&mut self, trial: Trial, result: Fate, at: Time) {
        let took = (at - trial.asked_at).max(Secs::ZERO);
        self.done.push(Trial {
            result,
            took,
            ..trial
        });
    }

    /// Closes the newest. One that EC2 never refused says nothing of EC2.
    fn withdraw(&mut self, hosts: usize, result: Fate, at: Time) {
        for trial in self.open.split_off(self.open.len().saturating_sub(hosts)) {
            if !trial.failures.is_empty() {
                self.close(trial, result, at);
            }
        }
    }

    fn refuse(&mut self, activity: &Activity) {
        let cause =
            Text::from(Code::from(LaunchError::of(&activity.message, self.market)).as_str());
        if self.open.is_empty() {
            self.open.push_back(self.asked_at(activity.at));
        }
        for trial in self
            .open
            .iter_mut()
            .filter(|trial| !trial.failures.contains(&cause))
        {
            // A request counts against the zone and type that first refused it.
            if trial.failures.is_empty() {
                trial.zone = launch_error::zone(activity).unwrap_or_default().into();
                if let Some(name) = launch_error::type_name(&activity.message) {
                    trial.type_name = name.into();
                }
            }
            trial.failures.push(cause.clone());
        }
    }

    fn deliver(&mut self, activity: &Activity, host: Option<&Registration>) {
        let mut trial = self
            .open
            .pop_front()
            .unwrap_or_else(|| self.asked_at(activity.at));
        if trial.failures.is_empty() {
            trial.zone = launch_error::zone(activity).unwrap_or_default().into();
            if let Some(host) = host {
                trial.type_name = (*host.type_name).into();
                trial.market = host.market.to_string().into();
            }
        }
        let boot = host.map(|host| host.registered_at - activity.at);
        trial.boot = boot.filter(|boot| (Secs::ZERO..LONGEST_BOOT).contains(boot));
        self.close(trial, Fate::Filled, activity.at);
    }
}

/// A refusal names its type and zone, and a launch may not. Counting the one without the other
/// would make a type that is nearly always filled look as if it never were.
fn drop_one_sided(trials: &mut [Trial], field: fn(&mut Trial) -> &mut Text) {
    if trials
        .iter_mut()
        .any(|trial| trial.failures.is_empty() && field(trial).is_empty())
    {
        for trial in trials {
            *field(trial) = Text::default();
        }
    }
}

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
    let blank = Trial {
        cloud: "aws".into(),
        region: (*snapshot.target.region).into(),
        type_name: match snapshot.launch_types(group) {
            [only] => (**only).into(),
            _ => Text::default(),
        },
        market: market.to_string().into(),
        ..Trial::default()
    };
    let mut requests = Requests {
        blank,
        market,
        open: VecDeque::new(),
        done: Vec::new(),
    };

    let mut seen = BTreeSet::new();
    let mut last = Time::default();
    for activity in activities {
        if activity.at - last > ABANDONED {
            requests.withdraw(usize::MAX, Fate::NeverFilled, last);
        }
        last = activity.at;

        // The desired capacity of a weighted group is not a number of hosts.
        for (at, from, to) in activity
            .desired_changes()
            .filter(|change| !group.weighted && seen.insert(*change))
        {
            let rise = (to.saturating_sub(from) as usize).min(LARGEST_RISE);
            requests.open.extend(vec![requests.asked_at(at); rise]);
            requests.withdraw(from.saturating_sub(to) as usize, Fate::NeverFilled, at);
        }
        if activity.is_failed_launch() {
            requests.refuse(activity);
        } else if activity.is_launch() {
            requests.deliver(activity, activity.instance().and_then(|id| hosts.get(id)));
        }
    }

    if snapshot.taken_at - last > ABANDONED {
        requests.withdraw(usize::MAX, Fate::NeverFilled, last);
    } else {
        requests.withdraw(usize::MAX, Fate::StillWaiting, snapshot.taken_at);
    }
    drop_one_sided(&mut requests.done, |trial| &mut trial.type_name);
    drop_one_sided(&mut requests.done, |trial| &mut trial.zone);
    requests.done
}
