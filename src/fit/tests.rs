use proptest::prelude::*;

use super::{Verdict::*, *};
use crate::{explain::tests::seeded, model::*};

fn judge(expression: &str) -> Verdict {
    Query::parse(expression).judge(&|subject| {
        let is =
            |values: &[&str]| Value::Is(values.iter().map(|value| (*value).to_owned()).collect());
        match subject {
            "attribute:type" => is(&["g5.xlarge"]),
            "attribute:flag" => is(&[]),
            "agentVersion" => is(&["1.107.0"]),
            "runningTasksCount" => is(&["2"]),
            "registeredAt" => is(&["2026-12-01T10:00:00Z"]),
            "task:group" => is(&["service:a", "service:b"]),
            _ => Value::Missing,
        }
    })
}

#[test]
fn the_query_language_is_judged_and_what_aws_leaves_open_is_not() {
    let cases = [
        ("attribute:type == g5.xlarge", Yes),
        ("attribute:type not_equals 'g5.xlarge'", No),
        ("attribute:type in [g4dn.xlarge, 'g5.xlarge']", Yes),
        ("attribute:type !in [g5.xlarge]", No),
        ("attribute:type =~ (g5|g6).*", Yes),
        ("(attribute:type matches g5x.*)", No),
        ("attribute:flag exists&&attribute:other !exists", Yes),
        ("not(task:group == service:b)", No),
        (
            "agentVersion >= 1.99.0 and runningTasksCount less_than 10",
            Yes,
        ),
        ("registeredAt > 2026-12-02 || attribute:other == x", No),
        ("attribute:type =~ xlarge", Unknown),
        ("attribute:type == g5.*", Unknown),
        ("attribute:other != x", Unknown),
        (
            "attribute:flag exists or attribute:flag exists and attribute:other exists",
            Unknown,
        ),
        ("attribute:type =~ (?=g5)", Unknown),
        ("attribute:type is nice", Unknown),
    ];
    for (expression, verdict) in cases.iter() {
        assert_eq!(judge(expression), *verdict, "{expression}");
    }
    assert_eq!(judge(&"(".repeat(1999)), Unknown);
}

#[test]
fn demand_is_the_tasks_own_or_the_sum_of_its_containers_with_overrides() {
    let size = |memory, reservation: Option<u32>| ContainerSize {
        cpu: Some(Cpu(100)),
        memory: Some(MiB(memory)),
        memory_reservation: reservation.map(MiB),
        gpu: Some(GpuRequest::Whole(1)),
    };
    let container = |name: &str, size| ContainerDefinition {
        name: name.into(),
        size,
        ..ContainerDefinition::default()
    };
    let mut definition = Definition {
        containers: vec![
            container("a", size(4000, Some(1000))),
            container("b", size(500, None)),
        ],
        ..Definition::default()
    };
    let demand = |definition: &Definition, overrides| {
        Request::new("x".into(), definition, overrides).to_string()
    };
    assert_eq!(demand(&definition, None), "2 GPUs, 0.2 vCPU, 1500 MiB");
    let overrides = Overrides {
        containers: vec![("b".into(), size(700, None))],
        ..Overrides::default()
    };
    assert_eq!(
        demand(&definition, Some(&overrides)),
        "2 GPUs, 0.2 vCPU, 1700 MiB"
    );
    definition.memory = Some(MiB(9000));
    assert_eq!(
        demand(&definition, Some(&overrides)),
        "2 GPUs, 0.2 vCPU, 9000 MiB"
    );
}

#[test]
fn what_cannot_be_known_of_a_host_is_not_a_no() {
    let kind = InstanceType {
        memory: MiB(10_000),
        max_enis: 3,
        gpus: 1,
        slice: Some(Slice(500)),
        ..InstanceType::default()
    };
    let of_type = |request: Request| Room::of_type(&kind, None).fit(&request).verdict();
    assert_eq!(
        [9000, 9500, 9800].map(|memory| of_type(Request {
            memory: MiB(memory),
            ..Request::default()
        })),
        [Yes, Unknown, No]
    );
    let slices = [
        GpuRequest::Fraction(Slice(500)),
        GpuRequest::Fraction(Slice(250)),
        GpuRequest::Whole(1),
    ];
    assert_eq!(
        slices.map(|gpu| of_type(Request {
            gpu,
            ..Request::default()
        })),
        [Yes, Unknown, No]
    );
    let trunked = Host {
        attributes: [("ecs.awsvpc-trunk-id".into(), None)].into(),
        ..Host::default()
    };
    let with_two_used = |host| {
        Room::left_on(host, Some(&kind), Some(2))
            .fit(&Request {
                eni: true,
                ..Request::default()
            })
            .verdict()
    };
    assert_eq!(
        [with_two_used(&Host::default()), with_two_used(&trunked)],
        [No, Unknown]
    );
}

/// Places tasks one at a time, device by device, until one does not go.
fn brute_force(mut host: Host, mut enis: u32, request: &Request) -> u32 {
    for placed in 0.. {
        let left = &mut host.remaining;
        let all = host.devices.len();
        let idle: Vec<_> = (0..all)
            .filter(|at| host.devices[*at].mode == GpuMode::Idle)
            .collect();
        let (taken, mode, memory) = match request.gpu {
            GpuRequest::Whole(count) => (
                idle.get(..count as usize).map(<[_]>::to_vec),
                GpuMode::Dedicated,
                MiB(0),
            ),
            GpuRequest::All => (
                Some(idle).filter(|idle| idle.len() == all && all > 0),
                GpuMode::Dedicated,
                MiB(0),
            ),
            GpuRequest::Shared(memory) => (
                host.devices
                    .iter()
                    .position(|device| {
                        device.mode != GpuMode::Dedicated && device.remaining >= memory
                    })
                    .map(|at| vec![at]),
                GpuMode::Shared,
                memory,
            ),
            _ => (Some(Vec::new()), GpuMode::Idle, MiB(0)),
        };
        let clash = request
            .ports
            .iter()
            .any(|port| left.ports_taken.contains(port));
        let Some(taken) = taken.filter(|_| {
            left.cpu >= request.cpu
                && left.memory >= request.memory
                && !clash
                && enis >= request.eni.into()
        }) else {
            return placed;
        };
        for at in taken {
            host.devices[at].mode = mode;
            host.devices[at].remaining = host.devices[at].remaining - memory;
        }
        left.cpu = left.cpu - request.cpu;
        left.memory = left.memory - request.memory;
        enis -= u32::from(request.eni);
        left.ports_taken.extend(&request.ports);
    }
    0
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_fit_agrees_with_a_brute_force_placement(
        devices in prop::collection::vec((prop::sample::select(vec![GpuMode::Idle, GpuMode::Shared, GpuMode::Dedicated]), 0..20u32), 0..5),
        (cpu, memory, enis) in (0..40u32, 0..40u32, 0..6u32),
        gpu in prop_oneof![Just(GpuRequest::None), Just(GpuRequest::All), (1..4u32).prop_map(GpuRequest::Whole), (1..20u32).prop_map(|m| GpuRequest::Shared(MiB(m)))],
        (need_cpu, need_memory, eni) in (0..12u32, 1..12u32, any::<bool>()),
        ports in prop::sample::subsequence(vec![Port::Tcp(53), Port::Udp(53)], 0..2),
    ) {
        let devices: Vec<_> = devices.into_iter().enumerate().map(|(at, (mode, left))| GpuDevice { id: at.to_string().into(), mode, total: MiB(20), remaining: MiB(left) }).collect();
        let gpus: Vec<_> = devices.iter().map(|device| device.id.clone()).collect();
        let remaining = Resources { cpu: Cpu(cpu), memory: MiB(memory), gpus, ports_taken: vec![Port::Udp(53)] };
        let host = Host { registered: remaining.clone(), remaining, devices, ..Host::default() };
        let request = Request { gpu, cpu: Cpu(need_cpu), memory: MiB(need_memory), eni, ports, ..Request::default() };
        let room = Room::left_on(&host, Some(&InstanceType { max_enis: enis + 1, ..InstanceType::default() }), Some(0));
        let placed = brute_force(host, enis, &request);
        prop_assert_eq!((room.slots(&request), room.fit(&request).verdict()), (placed, (placed > 0).into()));
    }

    #[test]
    fn the_parser_never_panics_and_negation_inverts_it(text in r"(attribute:type|task:group|agentVersion|registeredAt| |==|=~|!|>=|in|exists|and|\|\||not|\(|\)|\[|\]|,|'|g5\.\*|1\.2|\PC){0,14}") {
        let verdict = judge(&text);
        prop_assert!(verdict == Unknown || [!verdict, Unknown].contains(&judge(&format!("not ({text} )"))), "{}", text);
    }
}
