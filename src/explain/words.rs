//! Small pieces of English, and the `aws` commands that next steps offer.

use std::fmt::Display;

use crate::model::Target;

/// "1 host", "3 hosts".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(0);
    let ending = match (number, noun) {
        (1, _) => "",
        (_, noun) if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// The distinct items in order, at most four of them: "a, b and c".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut names: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    names.sort();
    names.dedup();
    if names.len() > 4 {
        let more = names.split_off(3).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, first @ [_, ..])) => format!("{} {conjunction} {last}", first.join(", ")),
        _ => names.concat(),
    }
}

pub fn and<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    list(items, "and")
}

pub fn or<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    list(items, "or")
}

pub fn quote(word: &str) -> String {
    let plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:=,@+".contains(c));
    if plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// An `aws` command for a target. Each `{}` takes the next value, `{cluster}` the cluster, and every word is quoted.
pub fn aws(target: &Target, template: &str, values: &[&dyn Display]) -> String {
    let mut values = values.iter();
    let mut words = vec!["aws".to_owned()];
    for word in template.split(' ') {
        let mut pieces = word
            .split("{}")
            .map(|piece| piece.replace("{cluster}", &target.cluster));
        let mut filled = pieces.next().unwrap_or_default();
        for piece in pieces {
            filled += &values
                .next()
                .map(|value| value.to_string())
                .unwrap_or_default();
            filled += &piece;
        }
        words.push(quote(&filled));
    }
    words.extend(["--region".to_owned(), quote(&target.region)]);
    words.extend(
        target
            .profile
            .iter()
            .flat_map(|profile| ["--profile".to_owned(), quote(profile)]),
    );
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_words_that_went_in() {
        let target = Target {
            region: "eu-west-1".into(),
            profile: Some("on call".into()),
            ..Target::default()
        };
        let name = "it's $(rm -rf ~) `x` {} {cluster}";
        let words = shlex::split(&aws(
            &target,
            "ecs stop --name {} Min={},Max={}",
            &[&name, &1, &2],
        ))
        .unwrap();
        let expected = [
            "--name",
            name,
            "Min=1,Max=2",
            "--region",
            "eu-west-1",
            "--profile",
            "on call",
        ];
        assert_eq!(words[3..], expected);
    }

    #[test]
    fn long_lists_say_what_they_leave_out() {
        assert_eq!(or(["b", "a", "b"]), "a or b");
        assert_eq!(and(1..=6), "1, 2, 3 and 3 more");
    }
}
