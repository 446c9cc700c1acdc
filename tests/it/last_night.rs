//! Questions about a time that nobody recorded.

use crate::{Account, Endpoint, endpoint::Fault, pty::Console};

fn night(captured: Option<(&'static str, usize)>) -> Endpoint {
    Endpoint::start(Account {
        waiting: 0,
        captured,
        ..Account::new(10, 100)
    })
}

#[test]
fn the_capture_says_why_and_a_malformed_event_is_counted() {
    let endpoint = night(Some(("service:app0", 12)));
    let ran = endpoint.run("why app0 -c ml --since 23h --json");
    let report = &ran.json()["incidents"][0];
    assert_eq!(ran.status, 1);
    assert_eq!(report["waits"][0]["causes"][0][1], "out-of-memory");
    assert_eq!(report["waits"][0]["rebuilt"], true);
    assert_eq!(
        (
            &report["timeline"][0]["count"],
            &report["timeline"][0]["source"]
        ),
        (&10.into(), &"event capture".into())
    );
    assert_eq!(
        report["limits"][0],
        "Malformed captured events were skipped: 1."
    );
    assert!(!ran.out.contains("plainwords"));
    assert_eq!(endpoint.run("why app1 -c ml --since 23h").status, 0);

    let markdown = endpoint.run("why -c ml --since 23h --markdown").out;
    assert!(
        markdown.contains("### Incident: app0") && markdown.contains("Timeline:"),
        "{markdown}"
    );
}

#[test]
fn a_capture_that_is_too_long_is_cut_and_the_cut_is_a_gap() {
    let endpoint = night(Some(("service:app0", 3000)));
    let ran = endpoint.run("why app1 -c ml --since 23h");
    assert!(
        ran.status == 3 && ran.out.contains("too many events"),
        "{}",
        ran.out
    );
    let pages = endpoint
        .calls()
        .into_iter()
        .filter(|call| call == "logs:FilterLogEvents");
    assert_eq!(pages.count(), 10);
}

#[test]
fn a_family_is_unseen_without_the_capture_and_answered_with_it_even_live() {
    let ran = night(None).run("why nightly -c ml --since 23h");
    assert!(
        ran.status == 3 && ran.out.contains("Turn on event capture"),
        "{}{}",
        ran.out,
        ran.errors
    );

    let endpoint = night(Some(("family:report", 3)));
    for question in ["why report -c ml --since 23h", "why report -c ml"] {
        let ran = endpoint.run(question);
        assert!(
            ran.status == 1 && ran.out.contains("OOM-killed"),
            "{}{}",
            ran.out,
            ran.errors
        );
    }
}

#[test]
fn a_role_that_may_not_read_the_capture_keeps_what_the_events_say() {
    let endpoint = night(Some(("service:app0", 12)));
    endpoint.state().faults.insert(
        "logs:FilterLogEvents".to_owned(),
        Fault::Refuse(400, "AccessDeniedException"),
    );
    let ran = endpoint.run("why app1 -c ml --since 23h");
    assert!(
        ran.status == 0 && ran.out.contains("logs:FilterLogEvents"),
        "{}",
        ran.out
    );
}

#[test]
fn check_notes_a_cluster_that_keeps_no_stopped_reasons() {
    for (captured, is_noted) in [(None, true), (Some(("service:app0", 0)), false)] {
        let out = night(captured).run("check -c ml --json").out;
        assert_eq!(out.contains("no-event-capture"), is_noted);
    }
}

#[test]
fn the_timeline_shows_the_last_day_on_a_first_start() {
    let endpoint = night(Some(("service:app0", 12)));
    let mut console = Console::open(&endpoint, "-c ml", &[]);
    console.shows("● live").press("5");
    console.shows("OOM-killed").shows("10×");
}
