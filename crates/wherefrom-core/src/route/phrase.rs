//! Finds the action that a verb asks for, by the phrase that fits the words around it.

use std::sync::Arc;

use super::{
    clause::Parser,
    lexicon::{Part, Phrase, is_slip},
    token::{Item, REACH, Token},
};

/// How many words a phrase's `*` may skip.
const GAP: usize = 9;

impl Parser<'_> {
    /// The action of the longest phrase that fits. A verb with no object of its own looks back for one.
    pub(super) fn action(&self, verb: &str, at: usize, sentence: usize, passive: bool) -> Option<Arc<str>> {
        let next = self.token(at + 1)?;
        let ahead = |word: &str| {
            self.lexer
                .tokens
                .iter()
                .skip(at + 1)
                .take(5)
                .take_while(|token| !token.is_break())
                .any(|token| token.word == word)
        };
        let looks_back = passive
            || matches!(&*next.word, "it" | "them" | "to")
            || ahead("one")
            || (next.is_person() && (verb == "invite" || ahead("it")))
            || next.is_break();
        let earlier = sentence.saturating_sub(if passive { 0 } else { 12 }).max(at.saturating_sub(REACH))..at;
        let fit = |phrase: &Phrase| {
            let weight = phrase.rest.iter().filter(|options| !options.is_empty()).count() * 2;
            let forward = self.fit(&phrase.rest, at + 1).map(|end| (weight, usize::MAX - end));
            let backward = || match phrase.rest.as_slice() {
                [.., gap, things] if looks_back && gap.is_empty() && (phrase.rest.len() == 2 || next.is_person()) => {
                    let found = earlier.clone().rev().find(|&at| {
                        self.is_word_among(at, things)
                            && !self.is(at, Part::Preposition)
                            && !self.is(at + 1, Part::Compound)
                    })?;
                    Some((if passive || next.word == "to" || verb == "invite" { 3 } else { 1 }, found))
                }
                _ => None,
            };
            // A person is not pushed or put anywhere, so a phrase that expects one comes first.
            let personal = phrase.rest.first().is_some_and(|options| options.iter().any(|option| option == "<person>"));
            forward.max(backward()).map(|(weight, end)| (weight, personal, end))
        };
        let fitting = self.lexicon.phrases(verb).iter().filter_map(|phrase| Some((fit(phrase)?, phrase)));
        fitting.max_by_key(|(fit, _)| *fit).map(|(_, phrase)| phrase.action.clone())
    }

    /// Where the rest of a phrase ends, if it fits from this token on.
    fn fit(&self, rest: &[Vec<String>], at: usize) -> Option<usize> {
        let Some((options, later)) = rest.split_first() else { return Some(at) };
        if !options.is_empty() {
            return self.is_word_among(at, options).then(|| self.fit(later, at + 1))?;
        }
        let ends_gap = |(token, next): &(&Token<'_>, &Token<'_>)| match &*token.word {
            "and" => !next.is_person() && !matches!(&next.item, Item::Value(value) if value.is_account()),
            "then" | "but" | "so" => true,
            word => token.is_break() || token.is(Part::Content) || token.is(Part::Condition) && word != "as",
        };
        let pairs = self.lexer.tokens.iter().skip(at).zip(self.lexer.tokens.iter().skip(at + 1));
        let open = pairs.take(GAP).take_while(|pair| !ends_gap(pair)).count();
        let whole_noun = |at: usize| {
            !self.is(at + 1, Part::Compound)
                || matches!(self.word(at), "pull" | "phone" | "email" | "account" | "calendar" | "profile")
        };
        (at..at + open).filter(|&at| whole_noun(at)).find_map(|at| self.fit(later, at))
    }

    fn is_word_among(&self, at: usize, options: &[String]) -> bool {
        let Some(token) = self.token(at) else { return false };
        options.iter().any(|option| match (option.as_str(), &token.item) {
            ("<person>", _) => token.is_person() && !token.possessive,
            ("<contact>", _) => token.is_person() && !token.is_word() && !token.possessive,
            ("<amount>", Item::Figure(_, money)) => {
                let after = self.token(at + 1);
                let alone = after.is_some_and(|after| {
                    after.is_break()
                        || after.is(Part::Preposition)
                        || after.is(Part::Joiner)
                        || after.is(Part::LeadIn)
                        || matches!(&*after.word, "i" | "each")
                });
                let governed = self.token(at.wrapping_sub(1)).is_some_and(|before| {
                    before.is_person()
                        || before.word == "the"
                        || self.lexicon.verb(&before.word).is_some()
                            && !before.is(Part::Writing)
                            && before.word != "order"
                });
                *money || (alone && governed)
            }
            ("<account>", Item::Value(value)) => value.is_account() && self.word(at.wrapping_sub(1)) == "to",
            ("<end>", _) => token.is_break() || token.is(Part::Joiner),
            (word, Item::Word) => {
                token.means(word) || (word.len() >= 6 && !self.lexicon.knows(&token.word) && is_slip(&token.word, word))
            }
            (word, _) => token.word == word,
        })
    }
}
