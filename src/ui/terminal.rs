//! Takes the terminal over, and always gives it back.

use std::{
    io::{self, Stdout, Write, stdout},
    time::Duration,
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor::Show,
    event::{DisableMouseCapture, EnableMouseCapture},
    execute,
    terminal::{
        EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
        is_raw_mode_enabled,
    },
};
use ratatui::{Frame, Terminal, backend::CrosstermBackend};

pub struct Screen {
    // Its own drop prints, and so panics, when the terminal has hung up.
    terminal: std::mem::ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
    mouse: bool,
}

fn restore() {
    // The terminal may be gone, and then there is nothing to restore.
    let _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, Show);
    let _ = disable_raw_mode();
}

/// Call it once the loop has been told to quit. A terminal that takes no output holds the loop in
/// a write for ever, and then only its modes can be put back.
pub fn exit_if_frozen() {
    const FROZEN_AFTER: Duration = Duration::from_secs(1);

    std::thread::sleep(FROZEN_AFTER);
    if is_raw_mode_enabled().unwrap_or(true) {
        // The terminal may be only slow. If it is frozen, this thread hangs too.
        std::thread::spawn(restore);
        std::thread::sleep(FROZEN_AFTER / 4);
        let _ = disable_raw_mode();
        signal_hook::low_level::exit(0);
    }
}

/// A panic on any thread ends the program, with its message on a sound terminal.
pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        std::process::exit(101);
    }));
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let screen = Self {
            terminal: std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?),
            mouse: false,
        };
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen)?;
        Ok(screen)
    }

    pub fn draw(&mut self, mouse: bool, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        match (std::mem::replace(&mut self.mouse, mouse), mouse) {
            (false, true) => execute!(stdout(), EnableMouseCapture)?,
            (true, false) => execute!(stdout(), DisableMouseCapture)?,
            _ => {}
        }
        self.terminal.draw(paint).map(drop)
    }

    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn ring(&self) -> io::Result<()> {
        stdout().write_all(b"\x07").and_then(|()| stdout().flush())
    }

    /// Returns when the shell resumes us.
    pub fn suspend(self) -> io::Result<Self> {
        drop(self);
        signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
        Self::open()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

#[cfg(test)]
mod tests {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    #[test]
    #[ignore = "`a_panic_on_any_thread_gives_the_terminal_back` runs it in a terminal"]
    fn panics_with_the_screen_open() {
        if std::env::var_os("PANIC_ON_SCREEN").is_some() {
            restore_on_panic();
            let _screen = Screen::open().unwrap();
            let _ = std::thread::spawn(|| panic!("on purpose")).join();
        }
    }

    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back() {
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["panics_with_the_screen_open", "--ignored", "--nocapture"]);
        command.env("PANIC_ON_SCREEN", "1");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut output = String::new();
        let _ = io::Read::read_to_string(&mut pair.master.try_clone_reader().unwrap(), &mut output);
        assert_eq!(child.wait().unwrap().exit_code(), 101);
        let order =
            ["\x1b[?1049h", "\x1b[?1049l", "on purpose\r\n"].map(|mark| output.find(mark).unwrap());
        assert!(order.is_sorted(), "{output:?}");
    }
}
