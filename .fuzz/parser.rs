//! Feeds the parser that `PARSER` names. One program serves them all, so it is built once.

#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ecswhy::fuzz::exercise(&PARSER, bytes));
