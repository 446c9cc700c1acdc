//! Finds phrases in AWS's messages, as whole words: `403` is no part of an account id, and
//! `denied` no part of an image called `access-denied-page`.

/// Rows of a meaning and the phrases that show it. The first row with a match wins.
/// Phrases are in lower case; one that ends in `*` may run on into a longer word.
pub type Table<T> = &'static [(T, &'static [&'static str])];

pub struct Message {
    text: String,
    /// Its last words may be the start of a phrase.
    is_cut: bool,
}

/// Less of a phrase than this could be the start of anything.
const SHORTEST_START: usize = 9;

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_')
}

impl Message {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_lowercase(),
            is_cut: false,
        }
    }

    /// ECS cuts a long reason short, and ends it with three dots.
    pub fn of_reason(text: &str) -> Self {
        Self {
            is_cut: text.ends_with("..."),
            ..Self::new(text)
        }
    }

    fn is_cut_in(&self, phrase: &str) -> bool {
        let text = self.text.trim_end_matches('.');
        let mut lengths = SHORTEST_START.max(phrase.len() / 2 + 1)..phrase.len();
        lengths.any(|length| {
            phrase
                .get(..length)
                .is_some_and(|start| text.ends_with(start))
        })
    }

    pub fn says(&self, phrase: &str) -> bool {
        let stem = phrase.trim_end_matches('*');
        let may_run_on = stem.len() < phrase.len() || !stem.ends_with(is_in_word);
        let is_whole = |(start, _): (usize, &str)| {
            let starts_a_word = !self.text[..start].ends_with(is_in_word);
            let ends_a_word = !self.text[start + stem.len()..].starts_with(is_in_word);
            starts_a_word && (ends_a_word || may_run_on)
        };
        // Most phrases are absent, which `contains` finds far sooner than a search for places does.
        (self.text.contains(stem) && self.text.match_indices(stem).any(is_whole))
            || (self.is_cut && self.is_cut_in(stem))
    }

    pub fn says_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.says(phrase))
    }

    pub fn look_up<T: Copy>(&self, table: Table<T>) -> Option<T> {
        let (meaning, _) = table.iter().find(|(_, phrases)| self.says_any(phrases))?;
        Some(*meaning)
    }
}

/// Ids, instance types and numbers stay whole.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !is_in_word(character) && character != '.')
        .map(|word| word.trim_matches('.'))
}

/// The first id in the text with a prefix such as `subnet-`.
pub fn id_in<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    words_of(text).find(|word| word.starts_with(prefix))
}
