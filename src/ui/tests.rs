use std::sync::Arc;

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer, style::Color};

use super::*;
use crate::{
    demo::Drill,
    engine::{Tracker, Update, View, ViewOptions},
    explain::tests::kit::*,
    history::{Retention, Scribe},
    model::*,
};

fn console(mode: Mode, snapshots: Vec<Snapshot>) -> App {
    let (look, keymap) = (
        Look::new(None, None, Depth::True, false).unwrap(),
        Keymap::new(&Default::default()).unwrap(),
    );
    let view_options = ViewOptions {
        survey: true,
        checks: true,
        ..ViewOptions::default()
    };
    let mut app = App::new(Options {
        mode,
        wall: false,
        bell: true,
        look,
        keymap,
        view_options,
        history: None,
        zone: jiff::tz::TimeZone::fixed(jiff::tz::offset(-8)),
    });
    app.clock = NOW;
    snapshots
        .into_iter()
        .enumerate()
        .for_each(|(slot, snapshot)| app.show_live(slot, snapshot));
    app
}

fn demo() -> App {
    console(Mode::Demo, vec![Drill::Incident.start(NOW).world.observe()])
}

impl App {
    fn show_live(&mut self, slot: usize, snapshot: Snapshot) {
        self.receive(
            (slot, 0),
            Arc::new(View::new(snapshot, &self.options.view_options)),
        );
    }

    fn typed(&mut self, keys: &str) -> &mut Self {
        let code = |key| match key {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            key => KeyCode::Char(key),
        };
        keys.chars()
            .for_each(|key| self.handle(&Event::Key(KeyEvent::from(code(key)))));
        self
    }

    fn buffer(&mut self, width: u16, height: u16) -> Buffer {
        Terminal::new(TestBackend::new(width, height))
            .unwrap()
            .draw(|frame| draw(frame, self))
            .unwrap()
            .buffer
            .clone()
    }

    fn screen(&mut self, width: u16, height: u16) -> String {
        let line = |cells: &[ratatui::buffer::Cell]| {
            cells
                .iter()
                .map(|cell| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
                + "\n"
        };
        self.buffer(width, height)
            .content
            .chunks(width.into())
            .map(line)
            .collect()
    }

    fn shows(&mut self, words: &str) -> bool {
        self.screen(80, 24).contains(words)
    }
}

const VIEWS: [(&str, &str); 10] = [
    ("why", "1"),
    ("hosts", "2"),
    ("capacity", "3"),
    ("blocks", "4"),
    ("timeline", "5"),
    ("checks", "6"),
    ("details", "1\n"),
    ("help", "1?"),
    ("plain", "1jv"),
    ("wall", "1w"),
];

#[test]
fn each_view_at_three_sizes() {
    for (name, keys) in VIEWS {
        let mut app = demo();
        insta::assert_snapshot!(
            name,
            [(80, 24), (140, 36), (250, 70)]
                .map(|(width, height)| app.typed("\x1b").typed(keys).screen(width, height))
                .join("\n")
        );
    }
}

#[test]
fn every_view_survives_any_size_with_data_or_without() {
    for mut app in [demo(), console(Mode::Live, vec![Snapshot::default()])] {
        for (_, keys) in VIEWS {
            app.typed("\x1b\x1b").typed(keys).typed("J");
            for (width, height) in [0, 1, 2, 7, 33, 100, 121, 400]
                .into_iter()
                .flat_map(|width| [0, 1, 3, 5, 9, 30].map(|height| (width, height)))
            {
                assert_eq!(
                    app.buffer(width, height).content.len(),
                    usize::from(width * height)
                );
            }
        }
    }
}

#[test]
fn the_screen_degrades_to_ascii_and_to_no_colour() {
    let mut app = demo();
    for (name, keys) in VIEWS {
        app.options.look = Look::new(None, None, Depth::None, false).unwrap();
        let drawn = app.typed("\x1b").typed(keys).buffer(140, 36);
        app.options.look = Look::new(None, None, Depth::None, true).unwrap();
        let plain = app.buffer(140, 36);

        for (glyph, cell) in drawn.content.iter().zip(&plain.content) {
            let glyph = glyph.symbol();
            assert!(cell.symbol().is_ascii(), "{name}: {glyph} is not swapped");
            assert!(
                cell.symbol() != "?" || glyph == "?",
                "{name}: {glyph} has no ASCII form"
            );
            assert_eq!((cell.fg, cell.bg), (Color::Reset, Color::Reset), "{name}");
        }
    }
}

#[test]
fn the_selection_follows_its_item_when_the_order_changes() {
    let two = |embed_wants| {
        full(2, 2, 1)
            .with(|world| world.service("embed", "gpu", embed_wants, ONE_GPU, 1024))
            .observe()
    };
    let mut app = console(Mode::Live, vec![two(1)]);
    assert!(app.shows("Why is embed waiting?") && app.typed("j").shows("Why is llm waiting?"));
    app.show_live(0, two(0));
    app.show_live(0, two(5));
    assert!(app.shows("Why is llm waiting?"));
}

#[test]
fn keys_and_the_mouse_filter_copy_and_pause() {
    let mut app = demo();
    assert!(app.typed("/emb\n").shows("Why is embed waiting?") && !app.shows("asr "));
    app.effects.clear();
    let command = "aws autoscaling update-auto-scaling-group --auto-scaling-group-name a10g-asg --max-size 5 --region us-east-1";
    assert_eq!(app.typed("Y").effects, [Effect::Copy(command.to_owned())]);
    assert!(app.typed("\x1b").shows("asr "));
    let click = |row| {
        Event::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column: 12,
            row,
            modifiers: KeyModifiers::NONE,
        })
    };
    app.handle(&click(6));
    assert!(app.shows("Why is asr waiting?"));
    app.typed("p").show_live(0, full(1, 1, 0).observe());
    assert!(
        app.shows("PAUSED")
            && app.shows("Why is asr")
            && app.typed("p").shows("Nothing is waiting")
    );
    app.handle(&click(2));
    assert!(app.shows("HELD BY"));
}

#[test]
fn two_clusters_of_one_name_never_mix() {
    let mut other = full(1, 1, 0).observe();
    other.target.region = "eu-west-1".into();
    let mut app = console(Mode::Live, vec![full(1, 1, 1).observe(), other]);
    assert!(app.shows("us-east-1/ml  llm") && app.typed("cc").shows("Nothing is waiting"));
    assert!(
        app.typed("cw")
            .shows("eu-west-1/ml  GPUs 1/1  ✔ nothing is waiting")
    );
}

#[test]
fn old_data_is_marked_stale_and_a_failed_read_is_never_an_all_clear() {
    let mut app = console(Mode::Live, vec![full(1, 1, 1).observe()]);
    app.clock = NOW + minutes(3);
    assert!(
        app.shows("STALE  ml could not be read for 3m")
            && app.shows("group at maximum")
            && app.typed("w").shows("STALE for 3m")
    );
    let mut denied = Snapshot {
        taken_at: NOW,
        ..Snapshot::default()
    };
    denied.tasks.status.error = Some(ReadError {
        call: "ecs:ListTasks".into(),
        fault: Fault::Denied,
        message: Text::default(),
    });
    let mut app = console(Mode::Live, vec![denied]);
    assert!(
        app.shows("WAITING ?")
            && app.shows("ecs:ListTasks is denied")
            && !app.shows("Nothing is waiting")
    );
}

#[test]
fn the_wall_does_not_flicker_and_keeps_a_resolved_wait_for_ten_minutes() {
    let (mut app, mut tracker) = (console(Mode::Demo, Vec::new()), Tracker::default());
    let mut shows_at = |world: crate::demo::World, second, words| {
        let taken_at = NOW + Secs(second);
        let mut view = View::new(
            Snapshot {
                taken_at,
                ..world.observe()
            },
            &app.options.view_options,
        );
        tracker.follow(&mut view, taken_at);
        app.receive((0, 0), Arc::new(view));
        app.options.wall = true;
        app.shows(words)
    };
    assert!(
        shows_at(full(1, 1, 1), 0, "group at maximum")
            && shows_at(refused(STOCK_OUT), 5, "group at maximum")
            && shows_at(refused(STOCK_OUT), 25, "no EC2 capacity")
    );
    let resolved =
        [30, 50, 620, 640].map(|second| shows_at(full(1, 1, 0), second, "✔ llm in ml waited"));
    assert_eq!(resolved, [false, true, true, false]);
}

#[test]
fn time_travel_shows_the_past_unmistakably_and_one_key_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.sqlite");
    Scribe::new(path.clone(), Retention::default()).record(
        &Snapshot {
            taken_at: NOW - minutes(5),
            ..full(1, 1, 1).observe()
        },
        &[],
    );
    let mut app = console(Mode::Live, vec![full(1, 1, 0).observe()]);
    app.options.history = Some(path);
    assert!(
        app.typed("[").shows("HISTORY  Dec 25 09:27:07 UTC, 5m ago")
            && app.shows("group at maximum")
            && app.shows("Nothing was recorded at 09:31")
    );
    assert!(app.typed("L").shows("Nothing is waiting") && !app.typed("[]").shows("HISTORY"));
}

#[test]
fn hostile_text_cannot_break_the_layout() {
    let message = format!("\x1b[2J\r\n\u{202e}{}", "模型".repeat(200));
    let buffer = console(Mode::Live, vec![refused(&message).observe()]).buffer(140, 36);
    assert!(buffer.content.iter().all(|cell| {
        !cell
            .symbol()
            .contains(|c: char| c.is_control() || c == '\u{202e}')
    }));
    assert!((4..34).all(|row| buffer[(139, row)].symbol() == "│"));
}

#[test]
fn a_stock_out_leads_to_where_else_its_gpus_can_be_had() {
    let mut app = demo();
    assert!(!app.controls().interest.stock);
    assert!(app.screen(80, 24).contains("f find GPUs"));

    insta::assert_snapshot!("stock", app.typed("f").screen(80, 24));
    assert!(app.controls().interest.stock);
    assert!(!app.typed("\x1b").controls().interest.stock);
}

#[test]
fn a_config_that_uses_the_stock_key_for_another_action_still_works() {
    let keymap = Keymap::new(&toml::from_str("filter = 'f'").unwrap()).unwrap();
    assert_eq!(
        keymap.action(KeyCode::Char('f').into()),
        Some(Action::Filter)
    );
}

#[test]
fn the_help_lists_every_action_at_80_by_24() {
    let screen = demo().typed("?").screen(80, 24);
    for (action, _, help) in keys::ACTIONS {
        assert!(screen.contains(help) || *action == Action::Help, "{action}");
    }
}

#[test]
fn a_long_command_selected_from_the_borderless_view_is_the_command() {
    for keys in ["v", "fv"] {
        let mut app = demo();
        let screen = app.typed(keys).screen(80, 60);
        assert_eq!(screen.contains("Looking for room"), keys == "fv");

        let rows = app.page_to_copy().unwrap().0;
        let command = rows
            .iter()
            .find(|row| row.role == crate::output::Role::Command)
            .unwrap();
        let from_command = &screen[screen.find("\naws ").unwrap()..];
        let (selected, _) = from_command.split_once("# To undo").unwrap();
        assert!(selected.lines().count() > 3);
        assert_eq!(shlex::split(selected), shlex::split(&command.text));
    }
}

#[test]
fn the_bell_rings_for_an_event_even_if_its_view_is_never_drawn() {
    let (mut app, mut inbox) = (console(Mode::Live, Vec::new()), Inbox::default());
    let mut view = View::new(full(1, 1, 1).observe(), &ViewOptions::default());
    let events = Tracker::default().follow(&mut view, NOW);
    inbox.put(Update::View((0, 0), Arc::new(view), events));
    inbox.put(Update::Gone((0, 0), Vec::new()));

    deliver(inbox, &mut app).unwrap();
    assert_eq!(app.effects, [Effect::Bell]);
    assert!(app.shows("No cluster is being read") && !app.shows("● live"));
    assert!(app.typed("w").shows("No cluster is being read"));
}
