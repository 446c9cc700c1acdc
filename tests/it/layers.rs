//! The invariants of `docs/architecture.md`.

use std::path::{Path, PathBuf};

const SDK: &[&str] = &["aws_", "crate::aws", " aws::", "tokio"];
const TERMINAL: &[&str] = &["ratatui", "crossterm", "crate::ui", " ui::", "println!"];
const WORLD: &[&str] = &[
    "::now()",
    "SystemTime",
    "Instant",
    "TimeZone::system",
    "fs::",
    "env::",
    "File",
    "rusqlite",
    "Database",
    "engine::",
];

/// The product's source files under a folder.
pub fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.file_stem().unwrap() != "tests" && !path.ends_with("snapshots"));
    paths
        .flat_map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                vec![(path.clone(), std::fs::read_to_string(path).unwrap())]
            }
        })
        .collect()
}

#[test]
fn no_layer_knows_what_it_must_not() {
    let pure = [SDK, TERMINAL, WORLD].concat();
    let rules = [
        ("model", [&pure[..], &["crate::"]].concat()),
        ("fit", [&pure[..], &["explain"]].concat()),
        ("explain", pure.clone()),
        ("check", pure.clone()),
        ("plan", pure.clone()),
        ("survey", pure.clone()),
        ("demo", [&pure[..], &["explain"]].concat()),
        (
            "aws",
            [TERMINAL, &["explain::Code", "Report", "engine::"]].concat(),
        ),
        ("history", [SDK, TERMINAL].concat()),
        ("engine", TERMINAL.to_vec()),
        ("output", [SDK, TERMINAL].concat()),
        ("ui", SDK.to_vec()),
    ];
    for (folder, banned) in rules {
        let files = sources(&Path::new("src").join(folder));
        assert!(!files.is_empty());
        files.iter().for_each(|(path, text)| {
            assert_eq!(
                banned.iter().find(|word| text.contains(**word)),
                None,
                "{}",
                path.display()
            )
        });
    }
}
