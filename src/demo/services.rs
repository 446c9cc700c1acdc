//! ECS's service scheduler: it keeps the count, and rolls a deployment out within its percentages.

use super::Simulation;
use crate::model::*;

impl Simulation {
    fn retire(&mut self, task: &Task) {
        self.world.stop(
            &task.id,
            Secs::ZERO,
            "ServiceSchedulerInitiated",
            "Scaling activity initiated by deployment",
        );
    }

    pub(super) fn keep_up(&mut self, service: &Service) {
        let Some(deployment) = service.primary() else {
            return;
        };
        let workload = service.workload();
        let live = self.live(|task| task.workload == workload);
        let (new, mut old): (Vec<_>, Vec<_>) = live
            .into_iter()
            .partition(|task| task.started_by == deployment.id);
        let new_serving = new.iter().filter(|task| task.is_running()).count();
        let desired = service.desired as usize;

        let (floor, ceiling) = match service.rollout {
            Rollout::Rolling => (service.floor() as usize, service.ceiling() as usize),
            Rollout::BlueGreen | Rollout::TaskSets if new_serving < desired => {
                (usize::MAX, usize::MAX)
            }
            Rollout::BlueGreen | Rollout::TaskSets => (0, usize::MAX),
        };
        self.world.random.shuffle(&mut old);
        old.sort_by_key(|task| !task.is_running());
        while let Some(task) = old.pop_if(|task| !task.is_running()) {
            self.retire(&task);
        }
        let kept = floor.saturating_sub(new_serving).min(old.len());
        for task in old.split_off(kept) {
            self.retire(&task);
        }

        let pool = deployment
            .strategy
            .first()
            .map_or("", |share| &share.provider);
        let most = if old.is_empty() {
            desired
        } else {
            desired.min(ceiling.saturating_sub(old.len()))
        };
        for _ in new.len()..most {
            self.world.submit(&service.name, pool, Secs::ZERO);
        }
        for task in new.iter().skip(desired) {
            self.retire(task);
        }

        if old.is_empty() && new_serving >= desired && deployment.in_progress {
            self.world.snapshot.services.edit(&service.name, |service| {
                service.deployments.truncate(1);
                service.deployments[0].in_progress = false;
            });
        }
    }
}
