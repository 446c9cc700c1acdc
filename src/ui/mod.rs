//! The console. It shows `View`s and decides nothing; no key waits on the network.

mod app;
mod draw;
mod input;
mod items;
mod keys;
mod look;
mod pages;
mod terminal;
#[cfg(test)]
mod tests;

use std::{sync::mpsc, time::Duration};

pub use app::{App, Mode, Options};
use app::{Effect, Layer};
pub use draw::draw;
pub use keys::{Action, Keymap, Keys};
#[cfg(any(test, feature = "bench"))]
pub use look::Depth;
pub use look::Look;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use terminal::Screen;

use crate::{
    engine::{self, Feed, Update},
    model::Snapshot,
};

enum Message {
    Engine(Update),
    Terminal(crossterm::event::Event),
    Signal(Effect),
}

fn listen(sender: mpsc::Sender<Message>) -> std::io::Result<()> {
    let (mut signals, to_loop) = (
        signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM, SIGTSTP])?,
        sender.clone(),
    );
    std::thread::spawn(move || {
        signals.forever().try_for_each(|signal| {
            to_loop
                .send(Message::Signal(if signal == SIGTSTP {
                    Effect::Suspend
                } else {
                    Effect::Quit
                }))
                .ok()
        })
    });
    std::thread::spawn(move || {
        while crossterm::event::read()
            .is_ok_and(|event| sender.send(Message::Terminal(event)).is_ok())
        {}
        sender.send(Message::Signal(Effect::Quit)).ok()
    });
    Ok(())
}

/// `past` is the recorded moment to open on, if any.
pub fn run(options: Options, feed: Feed, past: Vec<Snapshot>) -> anyhow::Result<()> {
    let (sender, messages) = mpsc::channel();
    let (mut app, to_loop) = (App::new(options), sender.clone());
    let controls = engine::start(
        feed,
        app.options.view_options.clone(),
        app.controls(),
        move |update| drop(to_loop.send(Message::Engine(update))),
    );
    // Until AWS has answered, the terminal stays as it is: for an error, or for a credential helper's prompt.
    let mut first = None;
    if past.is_empty() {
        match messages.recv()? {
            Message::Engine(Update::Failed(error)) => return Err(error.into()),
            message => first = Some(message),
        }
    } else {
        app.show_past(past);
    }
    terminal::restore_on_panic();
    listen(sender)?;
    let mut screen = Screen::open()?;
    loop {
        app.tick(engine::now());
        for message in first.take().into_iter().chain(messages.try_iter()) {
            match message {
                Message::Engine(Update::View(slot, view)) => app.receive(slot, view),
                Message::Engine(Update::Failed(error))
                    if app.held.is_none()
                        && app.followed.values().all(|own| own.view.snapshot.loading) =>
                {
                    return Err(error.into());
                }
                Message::Engine(Update::Failed(error)) => {
                    app.message = Some(error.to_string().replace('\n', " "))
                }
                Message::Engine(Update::Notice(notice)) => app.message = Some(notice),
                Message::Terminal(event) => app.handle(&event),
                Message::Signal(effect) => app.effects.push(effect),
            }
        }
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Copy(text) => screen.copy(&text)?,
                Effect::Bell => screen.ring()?,
                Effect::Suspend => screen = screen.suspend()?,
                Effect::Quit => return Ok(()),
            }
        }
        controls.send_if_modified(|own| std::mem::replace(own, app.controls()) != *own);
        screen.draw(app.layer != Some(Layer::Plain), |frame| {
            draw(frame, &mut app)
        })?;
        // Waking on the second keeps countdowns even.
        let to_next_second =
            1000 - u64::from(jiff::Timestamp::now().subsec_millisecond().unsigned_abs());
        first = messages
            .recv_timeout(Duration::from_millis(to_next_second))
            .ok();
    }
}
