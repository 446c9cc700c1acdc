//! How many awsvpc tasks a host takes with ENI trunking. No API says, so the figures are those of
//! the ECS guide's "Supported instances for increased Amazon ECS container network interfaces".

use crate::model::family_of;

const CANNOT_TRUNK: [&str; 5] = ["g3", "g3s", "g4dn", "inf1", "p3dn"];

/// Families, their sizes that take fewer tasks, and the tasks of every other size.
type Row = (
    &'static [&'static str],
    &'static [(&'static str, u32)],
    Option<u32>,
);

const TASKS: &[Row] = &[
    (&["c5"], &[("large", 10)], None),
    (
        &["g5"],
        &[
            ("xlarge", 6),
            ("2xlarge", 19),
            ("4xlarge", 40),
            ("8xlarge", 90),
        ],
        Some(120),
    ),
    (
        &["g5g"],
        &[
            ("xlarge", 20),
            ("2xlarge", 40),
            ("4xlarge", 60),
            ("8xlarge", 60),
        ],
        Some(120),
    ),
    (
        &["g6", "g6e", "g6f", "gr6", "gr6f", "g7"],
        &[
            ("large", 10),
            ("xlarge", 20),
            ("2xlarge", 40),
            ("4xlarge", 60),
            ("8xlarge", 90),
        ],
        Some(120),
    ),
    (&["p4d", "p4de", "p6e-gb200"], &[], Some(120)),
    (&["p5"], &[("4xlarge", 60)], Some(242)),
    (
        &["g7e", "p5e", "p5en", "p6-b200", "p6-b300"],
        &[],
        Some(242),
    ),
];

pub fn can_trunk(type_name: &str) -> bool {
    !CANNOT_TRUNK.contains(&family_of(type_name))
}

pub fn trunked_tasks(type_name: &str) -> Option<u32> {
    let (family, size) = type_name.split_once('.')?;
    let (_, smaller_sizes, other_sizes) = TASKS.iter().find(|row| row.0.contains(&family))?;
    match smaller_sizes.iter().find(|(name, _)| *name == size) {
        Some((_, tasks)) => Some(*tasks),
        None => *other_sizes,
    }
}
