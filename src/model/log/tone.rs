//! What part a log line plays, whichever program wrote it.

use crate::model::{Message, Table, words_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Part of a stack trace, which may quote any message in its source.
    Frame,
    /// Says that the next error follows from the last.
    Chain,
    Ready,
    Recovery,
    Work,
    Warning,
    Error,
    /// An error that only passes on an earlier one.
    Consequence,
    Plain,
}

/// A level is among the first words, after any time, process and module.
const WORDS_BEFORE_LEVEL: usize = 12;

const LEVELS: &[(Tone, &[&str])] = &[
    (Tone::Work, &["INFO", "DEBUG", "TRACE", "info", "debug"]),
    (Tone::Warning, &["WARN", "WARNING", "warn", "warning"]),
    (
        Tone::Error,
        &[
            "ERROR", "FATAL", "CRITICAL", "Error", "error", "fatal", "panic", "panicked",
        ],
    ),
];

const MARKED_LEVELS: Table<Tone> = &[
    (Tone::Error, &["[e]", "[!]"]),
    (Tone::Warning, &["[w]"]),
    (Tone::Work, &["[i]"]),
];

const PHRASES: Table<Tone> = &[
    (
        Tone::Chain,
        &[
            "during handling of the above",
            "direct cause of the following",
        ],
    ),
    (
        Tone::Ready,
        &[
            "application startup complete",
            "uvicorn running on",
            "running on http*",
            "listening on",
            "listening at",
            "started httpservice",
            "ready to roll",
            "ready to accept connections",
            "tomcat started on",
            "server started",
            "server is ready",
        ],
    ),
    (
        Tone::Recovery,
        &[
            "retrying",
            "will retry",
            "trying again",
            "falling back",
            "fallback to",
            "reducing batch*",
            "reducing the batch*",
            "recovered",
            "skipping",
            "continuing",
        ],
    ),
];

const CONSEQUENCES: &[&str] = &[
    "root cause",
    "initialization failed",
    "startup failed",
    "failed to start",
    "failed to initialize",
    "failed to load",
    "failed to build",
    "failed to create",
    "failed to deserialize",
    "could not deserialize",
    "cannot start",
    "shardcannotstart",
    "standard error output",
    "unable to allocate cuda*",
    "resource_exhausted: out of memory",
    "died",
    "exited",
    "exitcode",
    "exit code",
    "exiting",
    "terminat*",
    "shutting down",
    "childfailederror",
    "enginedeaderror",
    "hit an exception",
    "exception in worker",
    "fatal error",
    "nccl*",
    "distbackenderror",
    "last error",
    "nonetype",
    "cuda is not available",
    "cuda_launch_blocking",
    "torch_use_cuda_dsa",
    "asynchronously reported",
    "cuda kernel errors",
];

/// `KeyError: …` or `java.io.IOException: …`.
fn names_exception(text: &str, suffixes: &[&str]) -> bool {
    text.split_whitespace()
        .filter_map(|word| word.strip_suffix(':'))
        .any(|name| {
            suffixes
                .iter()
                .any(|suffix| name.len() > suffix.len() && name.ends_with(suffix))
        })
}

fn is_frame(text: &str, previous: Option<&str>) -> bool {
    let names_place = |text: &str| text.contains("File \"") && text.contains("\", line ");
    let is_source = previous.is_some_and(names_place) && text.contains("    ");
    names_place(text)
        || is_source
        || text.contains("Traceback (most recent call")
        || text.trim_end().ends_with(['^', '~'])
        || text.trim_start().starts_with("at ")
}

fn level(text: &str, message: &Message) -> Option<Tone> {
    let words = words_of(text).filter(|word| !word.is_empty());
    for word in words.take(WORDS_BEFORE_LEVEL) {
        if let Some((tone, _)) = LEVELS.iter().find(|(_, names)| names.contains(&word)) {
            return Some(*tone);
        }
    }
    message.look_up(MARKED_LEVELS)
}

fn is_bare_prefix(text: &str) -> bool {
    let last_word = text.split_whitespace().last().unwrap_or_default();
    last_word == "ERROR" || (last_word.contains(".py:") && last_word.ends_with(']'))
}

impl Tone {
    pub fn of(text: &str, message: &Message, previous: Option<&str>) -> Self {
        if is_frame(text, previous) {
            return Self::Frame;
        }
        let level = match level(text, message) {
            _ if names_exception(text, &["Warning"]) => Self::Warning,
            Some(level) => level,
            None if names_exception(text, &["Error", "Exception"]) => Self::Error,
            None => Self::Plain,
        };

        match message.look_up(PHRASES) {
            Some(Self::Ready) if level == Self::Error => level,
            Some(tone) => tone,
            None if level != Self::Error => level,
            // A logger repeats its prefix on the blank lines of a stack trace.
            None if is_bare_prefix(text) => Self::Plain,
            None if message.says_any(CONSEQUENCES) => Self::Consequence,
            None => level,
        }
    }
}
