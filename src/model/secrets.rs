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

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    PATTERNS
        .iter()
        .filter_map(|pattern| Regex::new(pattern).ok())
        .collect()
});

pub fn mask_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    for pattern in COMPILED.iter() {
        if let Cow::Owned(masked) = pattern.replace_all(&text, "${1}***${2}") {
            text = masked;
        }
    }
    text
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
