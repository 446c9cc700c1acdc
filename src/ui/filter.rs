//! What is typed after `/`.

use crate::survey::Words;

/// Words that must all be in a text, in any case.
#[derive(Default)]
pub struct Filter(Vec<String>);

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self(typed.split_whitespace().map(str::to_lowercase).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admits(&self, text: &str) -> bool {
        self.is_empty() || self.admits_words(&Words::new(&[text]))
    }

    pub fn admits_words(&self, text: &Words) -> bool {
        self.0.iter().all(|word| text.contains(word))
    }

    /// The words that are not in `text`.
    pub fn without(&self, text: &str) -> Self {
        let text = text.to_lowercase();
        let others = self.0.iter().filter(|word| !text.contains(*word));
        Self(others.cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_may_be_anywhere_and_in_any_case() {
        let admits = |typed| Filter::new(typed).admits("LLM-Équipe g6e.xlarge steady");

        let answers = ["STEADY llm", "équipe", "llm draining", "équipeg6e"].map(admits);
        assert_eq!(answers, [true, true, false, false]);
    }
}
