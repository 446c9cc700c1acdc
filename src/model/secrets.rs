//! Masks what looks like a secret in text that we did not write.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::Regex;

/// Each pattern's first group is kept, and the rest of its match is masked.
const PATTERNS: &[&str] = &[
    // The query of a URL, which is where a signature goes.
    r#"(\b[a-z][a-z0-9+]*://[^\s"'?]*\?)[^\s"']+"#,
    r#"(\b[a-z][a-z0-9+]*://)[^\s"'/@]*:[^\s"'/]+(@)"#,
    r"(?i)(\b(?:bearer|basic) )[\w.~+/=-]{16,}",
    r#"(?i)((?:token|secret|password|passwd|credential|signature|api[_-]?key|(?:access|secret|private)[_-]?key)(?:["']? ?= ?["']?|["']: ?["']))[^\s"',;&]+"#,
    r#"(?i)((?:token|password|passwd|api[_-]?key|secret[_-]?(?:access[_-]?)?key): )[\w.~+/=-]*\d[\w.~+/=-]{5,}"#,
    r"(Encoded authorization failure message: )\S+",
    r"()\b(?:AKIA|ASIA|AROA|AIDA)[A-Z0-9]{16,}\b",
    r"()\beyJ[\w-]{8,}(?:\.[\w-]+)*",
    r"()\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abprs]-|nvapi-|dckr_pat_)[\w-]{16,}",
    // A session token.
    r"()\b(?:IQoJ|FwoG|FQoG)[\w+/=%]{20,}",
];

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(PATTERNS));

fn compile(patterns: &[&str]) -> Vec<Regex> {
    let compiled = patterns.iter().map(|pattern| Regex::new(pattern));
    compiled.flatten().collect()
}

fn mask(text: &str, patterns: &[Regex]) -> String {
    let mut text = text.to_owned();
    for pattern in patterns {
        if let Cow::Owned(masked) = pattern.replace_all(&text, "${1}***${2}") {
            text = masked;
        }
    }
    text
}

pub fn mask_secrets(text: &str) -> String {
    mask(text, &COMPILED)
}

/// A program prints more kinds of secret than AWS does, so its lines are masked more widely.
const IN_LOGS: &[&str] = &[
    r#"(?i)((?:token|secret|passw(?:or)?d|passphrase|pwd|pass|auth(?:orization)?|credentials?|cookie|dsn|[_-]key|apikey)(?:[_-][\w-]*)?["']?(?: ?= ?|: ?))(?:"[^"]*"|'[^']*'|(?:basic |bearer |token )?[^\s"',;&)]+)"#,
    r#"(?i)(--[\w-]*(?:token|secret|password|key) +)[^\s-]\S*"#,
    r#"(?i)(\b(?:password|token|secret|key) )(?:"[^"]+"|'[^']+')"#,
    r#"(\b[a-z][a-z0-9+]*://)[^\s"'/@]+(@)"#,
    r"(PRIVATE KEY-----).*",
];
const SHORTEST_RANDOM: usize = 20;

static COMPILED_FOR_LOGS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(IN_LOGS));

/// Letters and digits that alternate as no name does. AWS's own ids are spared.
fn looks_random(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let longest_part = word.split(['-', '_', '/']).map(str::len).max().unwrap_or(0);
    let changes = word
        .as_bytes()
        .windows(2)
        .filter(|pair| class(&pair[0]) != class(&pair[1]));
    let is_mixed = word.contains(|letter: char| letter.is_ascii_uppercase())
        && word.len() >= 2 * SHORTEST_RANDOM;
    (longest_part >= SHORTEST_RANDOM || is_mixed)
        && word.contains(|digit: char| digit.is_ascii_digit())
        && changes.count() * 3 >= word.len().min(longest_part * 2)
}

pub fn mask_log_line(line: &str) -> String {
    let line = mask(&mask_secrets(line), &COMPILED_FOR_LOGS);
    let is_in_word =
        |character: char| character.is_ascii_alphanumeric() || "+/_-".contains(character);

    let mut masked = String::new();
    for piece in line.split_inclusive(|character| !is_in_word(character)) {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        // The end of an assumed role's ARN is a task's id.
        if looks_random(word) && !word.starts_with("assumed-role/") {
            masked += "***";
            masked += &piece[word.len()..];
        } else {
            masked += piece;
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_the_words_around_them_stay() {
        assert_eq!(COMPILED.len(), PATTERNS.len());
        for (text, masked) in [
            (
                r#"Get "https://b.s3.amazonaws.com/l?X-Amz-Signature=ab12&X-Amz-Expires=9": i/o timeout"#,
                r#"Get "https://b.s3.amazonaws.com/l?***": i/o timeout"#,
            ),
            (
                "postgres://app:p@ss@db:5432/x refused",
                "postgres://***@db:5432/x refused",
            ),
            (
                "Authorization: Bearer abcdefgh12345678.x failed",
                "Authorization: Bearer *** failed",
            ),
            (
                "HF_TOKEN=abc, DB_PASSWORD='x1'",
                "HF_TOKEN=***, DB_PASSWORD='***'",
            ),
            (r#"{"api_key": "abc"}"#, r#"{"api_key": "***"}"#),
            ("bad token: a1b2c3d4e5", "bad token: ***"),
            (
                "Encoded authorization failure message: Zm9v-_ (403)",
                "Encoded authorization failure message: *** (403)",
            ),
            ("key ASIAEXAMPLEEXAMPLE00 expired", "key *** expired"),
            ("got eyJhbGciOiJub25lIn0.e30.c2ln.", "got ***."),
            ("401 for hf_exampleexampleexample", "401 for ***"),
            ("with IQoJb3JpZ2luX2VjEXAMPLE/EXAMPLE+==", "with ***"),
        ] {
            assert_eq!(mask_secrets(text), masked);
        }
    }

    #[test]
    fn a_log_line_loses_the_secrets_that_programs_print() {
        assert_eq!(COMPILED_FOR_LOGS.len(), IN_LOGS.len());
        for (line, secret) in [
            ("ERROR login failed, password: hunter-two", "hunter"),
            ("OPENAI_KEY=plainwords rejected", "plainwords"),
            ("SECRET_KEY_BASE=plainwords", "plainwords"),
            ("{'db_pass': 'two words'}", "words"),
            ("vllm serve --api-key plainwords --port 1", "plainwords"),
            ("Authorization: Token plainwords", "plainwords"),
            ("invalid token 'plainwords'", "plainwords"),
            ("fatal: https://plainwords@example.com/a.git", "plainwords"),
            (
                "bad wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY9a1B here",
                "bPxRfi",
            ),
            ("bad 9f86d081884c7d659a2feaa0c55ad015 here", "884c7d"),
            ("-----BEGIN RSA PRIVATE KEY----- plainwords", "plainwords"),
        ] {
            assert!(
                !mask_log_line(line).contains(secret),
                "{}",
                mask_log_line(line)
            );
        }

        for line in [
            "KeyError: 'rope_scaling'",
            "/usr/local/lib/python3.12/site-packages/torch/nn/modules/module.py",
            "meta-llama/Llama-3.1-70B-Instruct on i-0a1b2c3d4e5f60718 with max_tokens=4096",
            "User: arn:aws:sts::1:assumed-role/llm/9f86d081884c7d659a2feaa0c55ad015 is not authorized",
        ] {
            assert_eq!(mask_log_line(line), line);
        }
    }

    #[test]
    fn the_words_of_a_cause_are_no_secret() {
        for text in [
            "failed to fetch anonymous token: unexpected status: 401",
            "unable to retrieve secret from asm: AccessDeniedException",
            "arn:aws:secretsmanager:us-east-1:1:secret:db-AbCdEf",
            "no basic auth credentials",
            "https://registry:5000/v2/llm@sha256:abc",
            "task-0123456789abcdef0123456789abcdef",
            "max_tokens=4096",
        ] {
            assert_eq!(mask_secrets(text), text);
        }
    }
}
