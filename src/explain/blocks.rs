//! The usable window of a reservation or Capacity Block, and what its end will cost.

use super::{
    ClusterIndex, Command, Operation, Step,
    words::{and, count, money},
};
use crate::model::*;

#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub reservation: &'a Reservation,
    pub ultraserver: bool,
}

impl<'a> Window<'a> {
    pub fn of(snapshot: &Snapshot, reservation: &'a Reservation) -> Self {
        // Where EC2 could not be asked, a type that is sold as an UltraServer gets the earlier
        // deadline.
        let by_type = || {
            ["p6e", "trn2u", "trn3u"]
                .iter()
                .any(|family| reservation.type_name.starts_with(family))
        };
        Self {
            reservation,
            ultraserver: snapshot
                .ultraservers
                .get(&reservation.id)
                .copied()
                .unwrap_or_else(by_type),
        }
    }

    pub fn noun(self) -> &'static str {
        match self.reservation {
            Reservation { is_block: true, .. } => "Capacity Block",
            Reservation {
                interruptible: true,
                ..
            } => "interruptible reservation",
            _ => "reservation",
        }
    }

    /// When AWS starts to terminate a block's instances.
    pub fn reclaim_at(self) -> Option<Time> {
        let early = Secs::minutes(if self.ultraserver { 60 } else { 30 });
        Some(
            self.reservation
                .ends_at
                .filter(|_| self.reservation.is_block)?
                - early,
        )
    }

    /// The last moment at which a block can be extended.
    pub fn extend_by(self) -> Option<Time> {
        Some(
            self.reservation
                .ends_at
                .filter(|_| self.reservation.is_block)?
                - Secs::hours(1),
        )
    }

    pub fn usable_until(self) -> Option<Time> {
        self.reclaim_at().or(self.reservation.ends_at)
    }

    pub fn instances(self, snapshot: &Snapshot) -> impl Iterator<Item = &Instance> {
        let id = self.reservation.id.clone();
        snapshot
            .instances
            .values()
            .flatten()
            .filter(move |instance| !instance.gone && instance.reservation.as_ref() == Some(&id))
    }

    pub fn has_ended(self, now: Time) -> bool {
        matches!(
            &*self.reservation.state,
            "expired" | "cancelled" | "cancelling"
        ) || self.reclaim_at().is_some_and(|at| now >= at)
    }

    pub fn is_open(self, now: Time) -> bool {
        self.reservation.state == "active" && !self.has_ended(now)
    }
}

/// What to know and do before a reservation ends.
#[derive(Clone, Debug, Default)]
pub struct Care {
    pub details: Vec<String>,
    pub steps: Vec<Step>,
}

pub fn care(cluster: &ClusterIndex, window: Window) -> Care {
    let snapshot = cluster.snapshot;
    let reservation = window.reservation;
    let now = cluster.now;
    let mut care = Care::default();
    if reservation.available > 0 && window.is_open(now) {
        care.details.push(format!(
            "{} of its {} are paid for and unused.",
            reservation.available,
            count(reservation.count, "instance")
        ));
    }

    let (Some(reclaim), Some(end)) = (window.reclaim_at(), reservation.ends_at) else {
        let on_ending = if reservation.interruptible {
            "Interruptible: its owner can take it back, terminating its instances at two minutes' \
             notice."
        } else {
            "An ordinary reservation: when it ends its instances keep running, but nothing holds \
             their places."
        };
        care.details.push(on_ending.to_owned());
        return care;
    };

    let instances: Vec<_> = window.instances(snapshot).collect();
    let tasks: Vec<_> = instances
        .iter()
        .filter_map(|instance| cluster.host(&instance.id))
        .flat_map(|host| host.holders())
        .collect();
    if !tasks.is_empty() {
        care.details.push(format!(
            "Lost at reclaim: {} of {}.",
            count(tasks.len(), "task"),
            and(tasks.iter().map(|task| task.workload.name()))
        ));
    }

    if let Some(kind) = snapshot
        .types
        .get(&reservation.type_name)
        .filter(|kind| kind.instance_store_gb > 0 && !instances.is_empty())
    {
        care.details.push(format!(
            "Lost at reclaim: all data on instance store, {} GB on each host.",
            kind.instance_store_gb
        ));
    }

    let later = snapshot.reservations.values().filter(|next| {
        next.is_block
            && next.type_name == reservation.type_name
            && next.ends_at > Some(end)
            && matches!(&*next.state, "scheduled" | "active")
    });
    care.details
        .push(match later.min_by_key(|next| next.starts_at) {
            Some(next) if next.starts_at <= reclaim => {
                format!(
                    "The next {} block, {}, starts before this one ends.",
                    next.type_name, next.id
                )
            }
            Some(next) => format!(
                "The next {} block, {}, starts at {}: a gap of {}.",
                next.type_name,
                next.id,
                cluster.tell(next.starts_at),
                next.starts_at - reclaim
            ),
            None => format!("No later {} block is booked.", reservation.type_name),
        });
    if !instances.is_empty() {
        care.steps.push(checkpoint(cluster, reclaim));
    }
    care.steps.extend(extension_steps(cluster, window));
    care.steps.extend(keep_volumes(cluster, &instances));
    care
}

fn checkpoint(cluster: &ClusterIndex, reclaim: Time) -> Step {
    let now = cluster.now;
    let by = reclaim - cluster.thresholds.checkpoint_margin;
    Step::look(if now < by {
        format!("Finish a checkpoint by {}.", cluster.tell(by))
    } else if now < reclaim {
        format!("Checkpoint now; {} left.", reclaim - now)
    } else {
        "Checkpoint now, on any host that is left.".to_owned()
    })
}

fn keep_volumes(cluster: &ClusterIndex, instances: &[&Instance]) -> Option<Step> {
    let doomed = |instance: &Instance| {
        let mut volumes = instance.volumes.clone();
        volumes.retain(|volume| volume.deleted_on_termination);
        volumes
    };
    let set_deletion = |is_deleted: bool| {
        let mut commands = Vec::new();
        for instance in instances {
            let mappings: Vec<_> = doomed(instance)
                .iter()
                .map(|volume| serde_json::json!({"DeviceName": volume.device, "Ebs": {"DeleteOnTermination": is_deleted}}))
                .collect();
            if !mappings.is_empty() {
                commands.push(
                    Command::new(Operation::ModifyInstanceAttribute)
                        .option("instance-id", &instance.id)
                        .option("block-device-mappings", serde_json::Value::from(mappings)),
                );
            }
        }
        cluster.script(commands)
    };

    let volumes: Vec<_> = instances
        .iter()
        .flat_map(|instance| doomed(instance))
        .collect();
    let text = format!(
        "Keep the {} that would be deleted: {}.",
        count(volumes.len(), "EBS volume"),
        and(volumes.iter().map(|volume| &volume.id))
    );
    let step = Step::change(text, "each is billed until you delete it");
    Some(
        step.run(set_deletion(false)?)
            .undone_by(set_deletion(true)?),
    )
}

pub fn extension_steps(cluster: &ClusterIndex, window: Window) -> Vec<Step> {
    let id = &window.reservation.id;
    if window.extend_by().is_none_or(|last| last <= cluster.now) {
        return Vec::new();
    }
    let about_block = |operation| Command::new(operation).option("capacity-reservation-id", id);
    let buy = |(index, offer): (usize, &ExtensionOffer)| {
        let length = match offer.hours % 24 {
            0 => count(offer.hours / 24, "day"),
            _ => count(offer.hours, "hour"),
        };
        let verb = if index == 0 {
            "Extend it"
        } else {
            "Or extend it"
        };
        let text = format!(
            "{verb} by {length} for {}.",
            money(&offer.fee, &offer.currency)
        );
        let command = about_block(Operation::PurchaseCapacityBlockExtension)
            .option("capacity-block-extension-offering-id", &offer.id);
        Step::change(text, "paid up front, and cannot be cancelled").run(cluster.line(command))
    };

    let ask = |text: &str| {
        let command = about_block(Operation::DescribeCapacityBlockExtensionOfferings)
            .option("capacity-block-extension-duration-hours", 24);
        let lengths = "It sells whole days up to 14, then whole weeks up to 26.";
        vec![Step::look(format!("{text} {lengths}")).run(cluster.line(command))]
    };

    match cluster.snapshot.extensions.get(id).map(Vec::as_slice) {
        Some([]) => ask("AWS offers no extension at present. Ask again later."),
        Some(offers) => offers.iter().enumerate().map(buy).collect(),
        None => ask("See whether AWS offers an extension."),
    }
}
