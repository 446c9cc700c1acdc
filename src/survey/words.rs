//! What a filter looks in.

use std::{
    ops::{Deref, Range},
    sync::Arc,
};

/// All that is searched of one row, in lower case.
#[derive(Clone, Debug, Default)]
pub struct Words {
    text: Arc<str>,
    range: Range<usize>,
}

impl Words {
    pub fn new(parts: &[&str]) -> Self {
        let text: Arc<str> = parts.join(" ").to_lowercase().into();
        Self {
            range: 0..text.len(),
            text,
        }
    }

    /// Moves those of a table into one text. Fetching thousands from all over memory would take the
    /// console longer than searching them.
    pub fn pack<'a>(table: impl Iterator<Item = &'a mut Words>) {
        let table: Vec<_> = table.collect();
        let text: String = table.iter().map(|words| &words[..]).collect();
        let text = Arc::<str>::from(text);

        let mut start = 0;
        for words in table {
            let end = start + words.len();
            (words.text, words.range) = (text.clone(), start..end);
            start = end;
        }
    }
}

impl Deref for Words {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text[self.range.clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_leaves_each_row_its_own_words() {
        let mut table = [&["İzmir", "GPU"][..], &[], &["Équipe"]].map(Words::new);
        Words::pack(table.iter_mut());
        assert_eq!(
            table.each_ref().map(|words| &words[..]),
            ["i\u{307}zmir gpu", "", "équipe"]
        );
    }
}
