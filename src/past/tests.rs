use super::*;
use crate::demo::World;

#[test]
fn a_complaint_fills_only_the_instances_that_its_service_could_use() {
    let mut world = World::new(Time(1_798_191_127));
    let hosts = ["full", "roomy"].map(|pool| {
        world.pool(pool, &["g5.2xlarge"], 4);
        world.host(pool)
    });
    world.service("llm", "full", 1, GpuRequest::None, 4096);
    let complaint = ServiceEvent {
at: world.now,
message: "(service llm) was unable to place a task because no container instance met all of its requirements. The closest matching (container-instance 1) has insufficient memory available.".into(),
};
    world
        .snapshot
        .services
        .edit(&"llm".into(), |service| service.events.insert(0, complaint));

    let mut then = world.observe();
    hosts::rewind(&world.observe(), &mut then);
    let has_memory = |id| then.hosts.get(&id).unwrap().remaining.memory > MiB(0);
    assert_eq!(hosts.map(has_memory), [false, true]);
}
