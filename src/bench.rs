//! Workloads for `benches/`, which cannot reach the crate's private parts themselves.

use std::{path::Path, sync::Arc};

use crossterm::event::{Event, KeyCode};
use ratatui::{Terminal, backend::TestBackend};

use crate::{
    demo::{Drill, World},
    engine::{Tracker, View, ViewOptions},
    history::{Database, Retention, Scribe, Seek},
    model::*,
    ui::{self, App, Depth, Keymap, Look, Mode, Options},
};

const START: Time = Time(1_798_191_127);

/// One-GPU hosts in eight pools, with four tasks on each.
fn fleet(hosts: u32) -> World {
    let mut world = World::new(START);
    for pool in 0..8 {
        world.pool(&format!("gpu-{pool}"), &["g5.2xlarge"], hosts / 8);
    }
    let capability = |number| {
        (
            format!("com.amazonaws.ecs.capability.number-{number}").into(),
            None,
        )
    };

    for set in 0..hosts / 10 {
        let pool = format!("gpu-{}", set % 8);
        let names = ["model", "api", "cache", "queue"].map(|role| format!("{role}-{set}"));
        world.service(&names[0], &pool, 10, GpuRequest::Whole(1), 4096);
        for name in &names[1..] {
            world.service(name, &pool, 10, GpuRequest::None, 4096);
        }

        for _ in 0..10 {
            let host = world.host(&pool);
            world.snapshot.hosts.edit(&host, |host| {
                host.attributes.extend((0..36).map(capability))
            });
            for name in &names {
                world.run(name, &host);
            }
        }
    }
    world
}

/// With 500 waiting tasks in 50 shapes.
fn troubled(hosts: u32) -> Snapshot {
    let mut world = fleet(hosts);
    for shape in 0..50 {
        let name = format!("stuck-{shape}");
        let pool = format!("gpu-{}", shape % 8);
        world.service(&name, &pool, 10, GpuRequest::Whole(1), 1000 + shape * 100);
        for _ in 0..10 {
            world.submit(&name, &pool, Secs::minutes(9));
        }
    }
    world.observe()
}

pub fn explaining(hosts: u32) -> impl Fn() -> usize {
    let snapshot = troubled(hosts);
    move || {
        View::new(snapshot.clone(), &ViewOptions::default())
            .report
            .waits
            .len()
    }
}

fn console() -> anyhow::Result<App> {
    let look = Look::new(None, None, Depth::True, false)?;
    let keymap = Keymap::new(&Default::default())?;
    let view_options = ViewOptions {
        survey: true,
        cards: crate::explain::Cards::All,
        ..ViewOptions::default()
    };
    Ok(App::new(
        Options {
            mode: Mode::Demo,
            wall: false,
            bell: false,
            look,
            keymap,
            view_options,
            history: None,
            local: Clock::default(),
            lesson: None,
            destinations: Default::default(),
        },
        START,
    ))
}

/// The console at 250×70, on a cluster in trouble.
struct Screen {
    app: App,
    terminal: Terminal<TestBackend>,
    /// Taken in by turns, since the console keeps the rows of a view that it has seen.
    views: [Arc<View>; 2],
}

impl Screen {
    fn after(keys: &str, hosts: u32) -> anyhow::Result<Self> {
        let app = console()?;
        let snapshot = troubled(hosts);
        let view = || Arc::new(View::new(snapshot.clone(), &app.options.view_options));
        let mut screen = Self {
            views: [view(), view()],
            terminal: Terminal::new(TestBackend::new(250, 70))?,
            app,
        };

        screen.take_in_view();
        for key in keys.chars() {
            screen.press(key);
        }
        Ok(screen)
    }

    fn take_in_view(&mut self) {
        self.views.reverse();
        self.app.receive([((0, 0), Some(self.views[0].clone()))]);
    }

    fn press(&mut self, key: char) {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\x08' => KeyCode::Backspace,
            key => KeyCode::Char(key),
        };
        self.app.handle(&Event::Key(code.into()));
    }

    fn draw(&mut self) -> bool {
        self.terminal
            .draw(|frame| ui::draw(frame, &mut self.app))
            .is_ok()
    }
}

/// Draws what `keys` lead to. With `is_new`, each frame takes in a view first.
pub fn drawing(
    hosts: u32,
    keys: &str,
    is_new: bool,
) -> anyhow::Result<impl FnMut() -> bool + use<>> {
    let mut screen = Screen::after(keys, hosts)?;
    Ok(move || {
        if is_new {
            screen.take_in_view();
        }
        screen.draw()
    })
}

/// After the keys of `before`, each call presses the next of `keys` and draws.
pub fn pressing(
    hosts: u32,
    before: &str,
    keys: &'static str,
) -> anyhow::Result<impl FnMut() -> bool + use<>> {
    let mut screen = Screen::after(before, hosts)?;
    let mut keys = keys.chars().cycle();
    Ok(move || {
        if let Some(key) = keys.next() {
            screen.press(key);
        }
        screen.draw()
    })
}

fn replace_task(world: &mut World, nth: usize) {
    let live = world
        .snapshot
        .tasks
        .values()
        .filter(|task| task.stop.is_none())
        .nth(nth)
        .cloned();
    let Some(old) = live else { return };
    let Some(host) = &old.host else { return };

    let reason = "Scaling activity initiated by deployment";
    world.stop(&old.id, Secs::ZERO, "ServiceSchedulerInitiated", reason);
    world.run(old.workload.name(), host);

    let event = ServiceEvent {
        at: world.now,
        message: format!("(service) has stopped 1 running tasks: (task {}).", old.id).into(),
    };
    world
        .snapshot
        .services
        .edit(&old.workload.name().into(), |service| {
            service.events.insert(0, event);
            service.events.truncate(20);
        });
}

/// Ten seconds of a busy day: a task replaced each time, and a failed launch every other time.
fn churn(world: &mut World, step: usize) {
    world.now = world.now + Secs(10);
    let now = world.now;

    replace_task(world, step % 2000);
    if step.is_multiple_of(2) {
        let message = "We currently do not have sufficient g5.2xlarge capacity in the Availability \
                       Zone you requested.";
        world.refuse_launch("gpu-0", Secs::ZERO, "us-east-1a", message);
    }

    let snapshot = &mut world.snapshot;
    if step.is_multiple_of(6) {
        for provider in snapshot.providers.values() {
            let series = (0..60).map(|ago| (now - Secs::minutes(ago), 100.0));
            snapshot
                .reservation_metric
                .insert(provider.name.clone(), series.collect());
        }
    }
    snapshot
        .tasks
        .retain(|_, task| task.stopped_at().is_none_or(|at| now - at < Secs::hours(1)));
    snapshot
        .activities
        .retain(|_, activity| now - activity.at < Secs::hours(6));
}

/// Records a busy day of 500 hosts. Returns the file's size, and a seek to the end of a chain,
/// which is the slowest.
pub fn recording(path: &Path) -> anyhow::Result<(i64, impl Fn() -> usize + use<>)> {
    let mut world = fleet(500);
    let mut writer = Scribe::new(path.to_owned(), Retention::default());
    for step in 1..=8640 {
        churn(&mut world, step);
        let notice = writer.record(&world.observe(), &[]);
        anyhow::ensure!(notice.is_none(), "history could not be written");
    }

    let database = Database::write(path)?;
    let key = world.snapshot.target.key();
    Ok((database.bytes()?, move || {
        let moment = database.seek(&key, Seek::AtOrBefore(START + Secs::days(1)));
        moment.ok().flatten().map_or(0, |moment| moment.tasks.len())
    }))
}

/// Runs the demo's incident through the view, the console and history, and calls `each_day` after
/// each simulated day.
pub fn soak(path: &Path, days: u32, each_day: impl Fn(u32)) -> anyhow::Result<()> {
    let mut app = console()?;
    let mut simulation = Drill::Incident.start(START);
    let mut writer = Scribe::new(path.to_owned(), Retention::default());
    let mut tracker = Tracker::new(Default::default());
    for day in 1..=days {
        for _ in 0..2880 {
            simulation.advance(Secs(30));
            let mut view = View::new(simulation.world.observe(), &app.options.view_options);
            tracker.follow(&mut view, simulation.world.now);
            writer.record(&view.snapshot, &[]);
            app.receive([((0, 0), Some(Arc::new(view)))]);
        }
        each_day(day);
    }
    Ok(())
}
