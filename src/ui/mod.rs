//! The console. It shows `View`s and decides nothing; no key waits on the network.

mod app;
mod background;
mod draw;
mod filter;
mod inbox;
mod input;
mod jump;
mod keys;
mod lists;
mod log;
mod look;
mod moves;
mod names;
mod row;
mod terminal;
#[cfg(test)]
mod tests;
mod trend;
mod views;

use std::{
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::Duration,
};

pub use app::{App, Mode, Options};
use app::{Effect, Held, Layer};
pub use draw::draw;
use inbox::Inbox;
pub use jump::Destinations;
pub use keys::{Action, Keymap, Keys};
#[cfg(any(test, feature = "bench"))]
pub use look::Depth;
pub use look::Look;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP},
    iterator::Signals,
};
use terminal::Screen;

use crate::{
    engine::{self, Feed, View},
    model::Snapshot,
};

/// Keys typed at a frozen terminal wait here, and then in the terminal itself.
const MESSAGES_QUEUED: usize = 256;

enum Message {
    /// The inbox has something new.
    Inbox,
    Terminal(crossterm::event::Event),
    Signal(Effect),
}

fn listen(sender: mpsc::SyncSender<Message>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    let to_loop = sender.clone();
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if signal == SIGTSTP {
                let _ = to_loop.try_send(Message::Signal(Effect::Suspend));
                continue;
            }
            let _ = to_loop.try_send(Message::Signal(Effect::Quit));
            terminal::exit_if_frozen();
        }
    });
    std::thread::spawn(move || {
        while crossterm::event::read()
            .is_ok_and(|event| sender.send(Message::Terminal(event)).is_ok())
        {}
        sender.send(Message::Signal(Effect::Quit)).ok()
    });
    Ok(())
}

/// How other threads reach the loop.
#[derive(Clone)]
struct Post {
    inbox: Arc<Mutex<Inbox>>,
    waker: mpsc::SyncSender<Message>,
}

impl Post {
    fn put(&self, add: impl FnOnce(&mut Inbox)) {
        add(&mut self.inbox.lock().unwrap_or_else(PoisonError::into_inner));
        // With a full queue the loop has enough to wake it.
        let _ = self.waker.try_send(Message::Inbox);
    }
}

fn take(inbox: &Mutex<Inbox>) -> Inbox {
    std::mem::take(&mut inbox.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Fails if a target was refused before anything could be shown.
fn deliver(inbox: Inbox, app: &mut App) -> anyhow::Result<()> {
    if inbox.has_switched {
        app.followed.clear();
    }
    if inbox.has_switched || !inbox.views.is_empty() {
        app.receive(inbox.views);
    }
    if let Some(tail) = inbox.tail {
        app.receive_tail(tail);
    }
    for done in inbox.done {
        app.finish(done);
    }
    if inbox.is_alarming {
        app.alarm();
    }
    if let Some(notice) = inbox.notice {
        app.message = Some(notice);
    }

    if let Some(error) = inbox.failure {
        let is_starting = app
            .followed
            .values()
            .all(|followed| followed.view.snapshot.loading);
        if is_starting && app.held.is_none() && app.selections.is_none() {
            return Err(error.into());
        }
        app.message = Some(error.to_string().replace('\n', " "));
    }
    Ok(())
}

/// `past` is the recorded moment to open on, if any.
pub fn run(options: Options, feed: Feed, past: Vec<Snapshot>) -> anyhow::Result<()> {
    let (sender, messages) = mpsc::sync_channel(MESSAGES_QUEUED);
    let mut app = App::new(options, engine::now());
    let inbox = Arc::new(Mutex::new(Inbox::default()));
    let post = Post {
        inbox: inbox.clone(),
        waker: sender.clone(),
    };
    let view_options = app.options.view_options.clone();
    let background = {
        let post = post.clone();
        background::start(view_options.clone(), move |done| {
            post.put(|inbox| inbox.done.push(done))
        })
    };
    let publish = move |update| post.put(|inbox| inbox.put(update));
    let running = engine::start(feed, view_options, app.controls(), publish);

    // Until AWS has answered, the terminal stays as it is: for an error, or for a credential
    // helper's prompt.
    if past.is_empty() {
        messages.recv()?;
        deliver(take(&inbox), &mut app)?;
    } else {
        app.held = Some(Held::Past(View::of_past(past, &app.options.view_options)));
        app.relist();
    }
    terminal::restore_on_panic();
    listen(sender)?;
    let mut screen = Screen::open()?;

    let mut first = None;
    loop {
        app.clock = engine::now();
        for message in first.take().into_iter().chain(messages.try_iter()) {
            match message {
                Message::Inbox => {}
                Message::Terminal(event) => app.handle(&event),
                Message::Signal(effect) => app.effects.push(effect),
            }
        }
        deliver(take(&inbox), &mut app)?;

        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Copy(text) => screen.copy(&text)?,
                Effect::Bell => screen.ring()?,
                Effect::Suspend => screen = screen.suspend()?,
                Effect::Quit => return Ok(()),
            }
        }
        for work in app.background.drain(..) {
            background
                .send(work)
                .map_err(|_| anyhow::anyhow!("the thread that reads history has ended"))?;
        }
        running.ask(app.controls());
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
