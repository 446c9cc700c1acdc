use super::{episodes::Episodes, *};
use crate::{
    demo::World,
    explain::{
        Code::{self, *},
        Thresholds,
        tests::kit::*,
    },
};

fn view_of(world: &World) -> View {
    View::new(world.observe(), &ViewOptions::default())
}

/// The worst wait's cause over twenty simulated minutes, without repeats.
fn causes(drill: Drill) -> Vec<Option<Code>> {
    let mut simulation = drill.start(NOW);
    let step = |_| {
        simulation.advance(Secs(5));
        simulation.world.codes().first().copied()
    };
    let mut causes: Vec<_> = (0..240).map(step).collect();
    causes.dedup();
    causes
}

#[test]
fn each_drill_plays_its_sequence_of_causes() {
    let drills: [(Drill, &[Code]); 8] = [
        (Drill::Burst, &[PullingImage, ScalingOut, PullingImage]),
        (Drill::ScaleOut, &[ScalingOut, PullingImage]),
        (Drill::TooBig, &[SmallestType, ScalingOut, PullingImage]),
        (Drill::Drain, &[GroupAtMax, ScalingOut, PullingImage]),
        (Drill::Spot, &[ScalingOut, PullingImage]),
        (Drill::BadAmi, &[HostHasNoGpu]),
        (
            Drill::StockOut,
            &[ScalingOut, NoEc2Capacity, ScalingOut, PullingImage],
        ),
        (Drill::Block, &[BlockEnded]),
    ];
    let played = drills.map(|(drill, _)| {
        (
            drill,
            causes(drill).into_iter().flatten().collect::<Vec<_>>(),
        )
    });
    assert_eq!(
        played,
        drills.map(|(drill, expected)| (drill, expected.to_vec()))
    );
}

#[test]
fn the_demo_opens_in_trouble() {
    let codes: Vec<_> = Drill::Incident
        .start(NOW)
        .world
        .report()
        .waits
        .iter()
        .map(|wait| wait.cause.code)
        .collect();
    assert_eq!(codes, [NoEc2Capacity, GroupAtMax, ScalingOut]);
}

/// The events from showing each world for that many seconds.
fn events(worlds: Vec<(World, i64)>) -> Vec<String> {
    let (mut tracker, mut now, mut events) = (Tracker::default(), NOW, Vec::new());
    for (mut world, seconds) in worlds {
        for _ in 0..seconds / 5 {
            (now, world.now) = (now + Secs(5), now + Secs(5));
            events.extend(tracker.update(&view_of(&world), now, Thresholds::default()));
        }
    }
    let name = |event| {
        serde_json::to_value(event).map(|json| {
            format!("{} {}", json["event"], json["threshold"])
                .replace(['"'], "")
                .replace(" null", "")
        })
    };
    events.iter().map(|event| name(event).unwrap()).collect()
}

#[test]
fn a_wait_is_announced_once_however_its_cause_flickers() {
    let (at_max, clear, stock_out) = (|| full(1, 1, 1), || full(1, 1, 0), || refused(STOCK_OUT));
    let flickering = vec![
        (at_max(), 30),
        (stock_out(), 5),
        (at_max(), 30),
        (clear(), 10),
        (at_max(), 30),
        (stock_out(), 60),
        (clear(), 60),
    ];
    assert_eq!(
        events(flickering),
        ["wait-opened", "cause-changed", "wait-resolved"]
    );
}

#[test]
fn a_block_warns_once_at_each_threshold() {
    let world =
        full(0, 1, 0).with(|world| drop(world.block("gpu", 1, Secs::days(-1), minutes(160))));
    assert_eq!(
        events(vec![(world, 7000)]),
        [
            "warning 2h",
            "warning 24h",
            "warning 2h",
            "warning checkpoint"
        ]
    );
}

#[test]
fn stale_data_is_announced_and_resolves_no_wait() {
    let (mut tracker, thresholds) = (Tracker::default(), Thresholds::default());
    tracker.update(&view_of(&full(1, 1, 1)), NOW, thresholds);
    let mut blind = full(1, 1, 0).observe();
    blind.tasks.status.error = Some(ReadError {
        call: "ecs:ListTasks".into(),
        fault: Fault::TimedOut,
        message: Text::default(),
    });
    let mut changes = Vec::new();
    for minute in 0..5 {
        blind.taken_at = NOW + minutes(minute);
        changes.extend(
            tracker
                .update(
                    &View::new(blind.clone(), &ViewOptions::default()),
                    blind.taken_at,
                    thresholds,
                )
                .into_iter()
                .map(|event| event.change),
        );
    }
    assert!(
        matches!(
            changes[..],
            [Change::Stale {
                age_s: Secs(120),
                ..
            }]
        ),
        "{changes:?}"
    );
    assert_eq!(tracker.steady().count(), 1);
}

#[test]
fn an_episode_keeps_its_causes_in_order_and_what_ended_it() {
    let (mut simulation, mut episodes, mut last) =
        (Drill::Drain.start(NOW), Episodes::default(), Vec::new());
    for _ in 0..200 {
        simulation.advance(Secs(5));
        last = Some(episodes.update(&view_of(&simulation.world), Thresholds::default()))
            .filter(|new| !new.is_empty())
            .unwrap_or(last);
    }
    assert_eq!(
        last[0]
            .causes
            .iter()
            .map(|(_, code, _)| &**code)
            .collect::<Vec<_>>(),
        ["group-at-max", "scaling-out", "pulling-image"]
    );
    assert_eq!(
        last[0].ending.as_deref(),
        Some("the maximum of gpu-asg rose from 4 to 5; 1 new host registered; 1 task started")
    );
}
