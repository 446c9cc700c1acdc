//! Going down to tasks and logs, jumping, and switching.

use super::*;
use crate::{
    engine::{Access, Selection},
    ui::{filter::Filter, row::Item},
};

#[test]
fn enter_goes_down_to_a_task_and_escape_comes_back() {
    let (mut app, _) = drill(Drill::GpuMemory, minutes(5));
    let first = app.typed("/chat\n").screen(80, 24);
    assert!(app.typed("\n").shows("Tasks of chat") && app.shows("STOPPED"));
    assert_eq!(app.controls().definition.unwrap().1, "chat:1");

    let task = app.typed("\n").screen(80, 24);
    for words in [
        "exit code 1",
        "g5.xlarge in us-east-1",
        "pulled +67s",
        "CUDA out of memory",
    ] {
        assert!(task.contains(words), "{words}:\n{task}");
    }
    assert_eq!(app.typed("\x1b\x1b").screen(80, 24), first);
}

#[test]
fn a_host_leads_to_its_tasks() {
    let screen = opened(Drill::Quiet, "2/rerank\n\n").screen(80, 24);
    assert!(screen.contains("Tasks on i-"), "{screen}");
    assert_eq!(screen.matches("rerank    :1").count(), 2, "{screen}");
}

#[test]
fn a_task_that_goes_while_it_is_open_is_not_swapped_for_another() {
    let mut world = full(2, 2, 0);
    let mut app = console(Mode::Live, vec![world.observe()]);
    let id = TaskId::from(app.typed("\n\n").item().unwrap().row.name());
    world.snapshot.tasks.remove(&id);
    app.show_live(0, world.observe());
    assert!(app.shows(&id) && app.shows("gone; last known state"));
}

#[test]
fn a_filter_stays_from_view_to_view_and_narrows_the_side_panels() {
    let mut app = opened(Drill::Quiet, "/rerank\n");
    for (key, kept, dropped) in [
        ("1", "g6.12xlarge", "p5.48xlarge"),
        ("2", "g6.12xlarge", "g5.xlarge"),
        ("3", "l4 ", "h100"),
    ] {
        let screen = app.typed(key).screen(140, 36);
        assert!(
            screen.contains(kept) && !screen.contains(dropped),
            "{screen}"
        );
    }
}

#[test]
fn every_row_is_found_by_its_name() {
    for keys in ["1", "2", "3", "4", "5", "6", "1\n"] {
        let app = opened(Drill::Incident, keys);
        assert!(!app.items.is_empty(), "{keys}");
        for Item { view, row } in &app.items {
            let filter = Filter::new(row.name());
            assert!(filter.admits_words(&row.words(view)), "{}", row.name());
        }
    }
}

#[test]
fn a_word_of_a_filter_may_be_a_clusters_name_where_there_are_several() {
    let mut other = full(1, 1, 0).observe();
    other.target.cluster = "Shop".into();
    let listed = |snapshots, keys| console(Mode::Live, snapshots).typed(keys).items.len();
    let both = || vec![full(1, 1, 0).observe(), other.clone()];

    assert_eq!(listed(both(), "/llm"), 2);
    assert_eq!(listed(both(), "/llm shop"), 1);
    assert_eq!(listed(both(), "/asr shop"), 0);
    assert_eq!(listed(vec![other.clone()], "/shop"), 0);
}

#[test]
fn a_filter_looks_in_the_latest_view_and_the_one_before_is_let_go() {
    let mut app = console(Mode::Live, vec![full(1, 1, 0).observe()]);
    assert_eq!(app.typed("/llm steady\n").items.len(), 1);
    let before = Arc::downgrade(&app.views[0]);

    app.show_live(0, full(1, 1, 1).observe());
    assert_eq!(app.items.len(), 0);
    assert!(before.upgrade().is_none());
}

#[test]
fn a_log_follows_pauses_and_is_searched_with_its_secrets_masked() {
    let (mut app, mut world) = drill(Drill::Quiet, Secs::ZERO);
    assert!(app.typed("T").shows("Reading."));
    let last = |app: &mut App| {
        app.screen(80, 24)
            .lines()
            .rfind(|line| line.contains("request"))
            .unwrap()
            .to_owned()
    };
    let before = last(app.tailing(&world));

    world.now = world.now + minutes(1);
    assert_ne!(last(app.tailing(&world)), before);
    let paused = last(app.typed("k"));
    world.now = world.now + minutes(1);
    assert_eq!(last(app.tailing(&world)), paused);
    assert!(app.shows("paused") && app.typed("G").shows("following"));

    let found = app.typed("/slow\n").screen(80, 24);
    assert!(
        found.contains("token=***") && !found.contains("secret") && !found.contains("POST"),
        "{found}"
    );
    assert!(app.typed("\x1b\x1b").controls().tail.is_none());
}

#[test]
fn a_log_asked_for_before_the_tasks_are_read_says_to_try_again() {
    let (mut app, world) = drill(Drill::Quiet, Secs::ZERO);
    for (loading, words) in [(true, "still being read"), (false, "Select a task")] {
        let mut snapshot = Snapshot {
            loading,
            ..world.observe()
        };
        snapshot.tasks.retain(|_, _| false);
        app.show_live(0, snapshot);
        assert!(app.typed("T").shows(words), "{}", app.screen(80, 24));
    }
}

#[test]
fn a_jump_goes_to_anything_by_name() {
    let (mut app, world) = drill(Drill::Incident, Secs::ZERO);
    let task = world.snapshot.tasks.values().last().unwrap();
    let host = &world.snapshot.hosts.values().last().unwrap().instance;
    for (typed, words) in [
        ("emb".to_owned(), "Why is embed waiting?".to_owned()),
        ("provider h1".to_owned(), "Reservation of h100".to_owned()),
        (host.to_string(), format!("─ {host} ")),
        (
            world.snapshot.target.task_arn(&task.id),
            format!("Task {}", task.id),
        ),
        ("tmln".to_owned(), "Events, in UTC".to_owned()),
    ] {
        let screen = app.typed(&format!(":{typed}\n")).screen(80, 24);
        assert!(screen.contains(&words), "{typed}:\n{screen}");
    }
    assert!(app.typed(":zzz\n").shows("Nothing has that name"));
}

#[test]
fn a_switch_keeps_the_part_of_the_access_that_it_is_not_about() {
    let selection = |profile: &str, region: &str| {
        Selection::of_every_cluster(Access {
            profile: Some(profile.to_owned()),
            region: Some(region.to_owned()),
        })
    };
    let first = Selection {
        clusters: vec!["ml".into()],
        ..selection("dev", "us-east-1")
    };
    let mut app = console(Mode::Live, vec![full(1, 1, 1).observe()]);
    app.options.destinations.first = vec![first.clone()];
    app.options.destinations.profiles = vec!["dev".to_owned(), "prod".to_owned()];

    for (keys, expected) in [
        ("Ppro\n", selection("prod", "us-east-1")),
        ("Rus-gov-west-1\n", selection("prod", "us-gov-west-1")),
        (":target start\n", first),
    ] {
        assert_eq!(app.typed(keys).controls().selections, Some(vec![expected]));
    }

    let mut inbox = Inbox::default();
    inbox.put(Update::View((0, 1), Arc::default(), Vec::new()));
    inbox.put(Update::Switched);
    deliver(inbox, &mut app).unwrap();
    assert!(app.views.is_empty() && app.shows("MISSING ?"));
}
