//! The real binary in a real pseudo-terminal.

use std::{
    io::{Read, Write},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::{
    fs::{Mode, OFlags},
    termios::{Action, tcflow},
};

use crate::endpoint::Endpoint;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(150);

pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    began.elapsed() < PATIENCE
}

pub struct Console {
    pub child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Console {
    /// `without` are the environment variables to leave out.
    pub fn open(endpoint: &Endpoint, arguments: &str, without: &[&str]) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows: 24,
                cols: 80,
                ..PtySize::default()
            })
            .unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_ecswhy"));
        command.args(shlex::split(arguments).unwrap());
        command.env_clear();
        command.cwd(endpoint.home.path());
        for (name, value) in endpoint
            .environment()
            .into_iter()
            .filter(|(name, _)| !without.contains(name))
        {
            command.env(name, value);
        }
        let screen = Arc::new(Mutex::new(vt100::Parser::new(
            24.try_into().unwrap(),
            80.try_into().unwrap(),
            0,
        )));
        let mut output = pair.master.try_clone_reader().unwrap();
        let shared = screen.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            child: pair.slave.spawn_command(command).unwrap(),
            keys: pair.master.take_writer().unwrap(),
            terminal: pair.master,
            screen,
        }
    }

    /// Takes no more output while the guard lives, as a dead SSH session does.
    pub fn freeze(&self) -> impl Drop + use<> {
        struct Frozen(std::fs::File);
        impl Drop for Frozen {
            fn drop(&mut self) {
                let _ = tcflow(&self.0, Action::OOn);
            }
        }
        let device = rustix::fs::open(
            self.terminal.tty_name().unwrap(),
            OFlags::RDWR | OFlags::NOCTTY,
            Mode::empty(),
        );
        let device = std::fs::File::from(device.unwrap());
        tcflow(&device, Action::OOff).unwrap();
        Frozen(device)
    }

    pub fn has_cooked_lines(&self) -> bool {
        format!(
            "{:?}",
            self.terminal.get_termios().map(|modes| modes.local_flags)
        )
        .contains("ICANON")
    }

    pub fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    pub fn shows(&mut self, words: &str) -> &mut Self {
        assert!(
            eventually(|| self.text().contains(words)),
            "{words:?} never showed:\n{}",
            self.text()
        );
        self
    }

    /// A frame comes in pieces, so the last one's words may outlast the first of the next.
    pub fn hides(&mut self, words: &str) -> &mut Self {
        assert!(
            eventually(|| !self.text().contains(words)),
            "{words:?} never went:\n{}",
            self.text()
        );
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// On the main screen, with the cursor showing, the mouse free and lines cooked.
    pub fn is_restored(&self) -> bool {
        let parser = self.screen.lock().unwrap();
        let screen = parser.screen();
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && self.has_cooked_lines()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
