//! Finds the troubled services of a large cluster before its lists reach them: from a group that
//! lacks hosts to a few hosts that it has, and from their tasks to the services.

use super::*;

const GROUPS: usize = 2;
const HOSTS_OF_EACH: usize = 2;
/// One call's worth.
const SERVICES: usize = 10;

impl<'a> Planner<'a> {
    /// Whether someone is watching the first read of a large cluster.
    pub(super) fn is_scouting(&self) -> bool {
        self.snapshot.loading
            && is_large(self.snapshot)
            && (self.plan.interval.is_some() || self.plan.is_watched)
    }

    pub(super) fn scouted_instances(&self) -> Vec<&'a str> {
        let snapshot = self.snapshot;
        let lacks_hosts = |group: &&Group| {
            let is_full = group.max > 0 && group.size() >= group.max;
            (group.size() < group.desired, is_full)
        };
        let mut suspects: Vec<_> = snapshot.groups.values().collect();
        suspects.retain(|group| lacks_hosts(group) != (false, false));
        suspects.sort_by_key(|group| std::cmp::Reverse(lacks_hosts(group)));

        let mut instances = Vec::new();
        for group in suspects.into_iter().take(GROUPS) {
            let members = group.members.iter().take(HOSTS_OF_EACH);
            instances.extend(members.map(|member| text(&member.instance)));
        }
        instances
    }

    pub(super) fn scouted_hosts(&self) -> Vec<&'a HostId> {
        let instances = self.scouted_instances();
        let hosts = self.snapshot.hosts.values();
        hosts
            .filter(|host| instances.contains(&text(&host.instance)))
            .map(|host| &host.id)
            .collect()
    }

    /// Those of the tasks that have not started, and then those on the scouted hosts.
    pub(super) fn scouted_services(&self) -> Vec<&'a str> {
        let hosts = self.scouted_hosts();
        let mut starting = BTreeSet::new();
        let mut neighbours = BTreeSet::new();
        for task in self.snapshot.tasks.values().filter(|task| task.is_live()) {
            if !task.is_running() {
                starting.extend(task.workload.service());
            } else if task.host.as_ref().is_some_and(|host| hosts.contains(&host)) {
                neighbours.extend(task.workload.service());
            }
        }
        starting
            .into_iter()
            .chain(neighbours)
            .take(SERVICES)
            .collect()
    }
}
