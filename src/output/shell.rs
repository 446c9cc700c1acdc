//! Breaks a command into lines that a shell reads as one.

use textwrap::core::display_width;

/// A closing quote and a backslash.
const LINE_END: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    SingleQuotes,
    DoubleQuotes,
    Substitution,
}

/// What a shell has open at some point of a line.
#[derive(Default)]
struct Quoting {
    open: Vec<Inside>,
    is_escaped: bool,
    after_dollar: bool,
}

impl Quoting {
    fn inside(&self) -> Option<Inside> {
        self.open.last().copied()
    }

    fn read(&mut self, letter: char) {
        let after_dollar = std::mem::take(&mut self.after_dollar);
        if std::mem::take(&mut self.is_escaped) {
            return;
        }
        match (self.inside(), letter) {
            (Some(Inside::SingleQuotes), '\'')
            | (Some(Inside::DoubleQuotes), '"')
            | (Some(Inside::Substitution), ')') => {
                self.open.pop();
            }
            (Some(Inside::SingleQuotes), _) => {}
            (_, '\\') => self.is_escaped = true,
            (_, '$') => self.after_dollar = true,
            (_, '(') if after_dollar => self.open.push(Inside::Substitution),
            (Some(Inside::DoubleQuotes), _) => {}
            (_, '\'') => self.open.push(Inside::SingleQuotes),
            (_, '"') => self.open.push(Inside::DoubleQuotes),
            _ => {}
        }
    }

    /// Ends `line`, and starts the next. A backslash means nothing inside single quotes, so those
    /// are closed and opened again.
    fn break_line(&self, line: &mut String) -> String {
        let quote = if self.inside() == Some(Inside::SingleQuotes) {
            "'"
        } else {
            ""
        };
        format!("{}{quote}\\", std::mem::replace(line, quote.to_owned()))
    }
}

/// It breaks between words where it can. The lines must be pasted with no indent.
pub fn continued(command: &str, width: usize) -> Vec<String> {
    let room = width.saturating_sub(LINE_END).max(LINE_END * 2);
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut quoting = Quoting::default();

    for word in command.split_inclusive(' ') {
        if !line.is_empty()
            && display_width(&line) + display_width(word) > room
            && !quoting.is_escaped
        {
            lines.push(quoting.break_line(&mut line));
        }
        for letter in word.chars() {
            // An escape or a `$(` is kept on one line, so a column is left for its second half.
            let is_mid_token = quoting.is_escaped || quoting.after_dollar;
            let needs = if matches!(letter, '\\' | '$') {
                2
            } else {
                display_width(letter.encode_utf8(&mut [0; 4]))
            };
            if display_width(&line) + needs > room && !is_mid_token {
                lines.push(quoting.break_line(&mut line));
            }
            line.push(letter);
            quoting.read(letter);
        }
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words that `aws` would be given.
    fn run(command: &str) -> String {
        let script = format!("aws() {{ printf '[%s]' \"$@\"; }}\n{command}");
        let outcome = std::process::Command::new("sh")
            .args(["-c", &script])
            .output()
            .unwrap();
        String::from_utf8(outcome.stdout).unwrap()
    }

    #[test]
    fn a_shell_reads_the_same_words_at_any_width() {
        let command = r#"aws a --policy '{"Version":"$Latest","Name":"two  words","Path":"a\b"}' && aws b "it's \"so\" \\" --json "$(aws c --query 'x.{family:family,memory:memory}')" 模型模型模型"#;
        let whole = run(command);
        assert!(
            whole.contains("[[c][--query][x.{family:family,memory:memory}]]"),
            "{whole}"
        );

        for width in 8..90 {
            let lines = continued(command, width);
            assert_eq!(run(&lines.join("\n")), whole, "{lines:#?}");
            assert!(
                lines.iter().all(|line| display_width(line) <= width),
                "{lines:#?}"
            );
        }
    }
}
