//! Tells from a word's neighbours whether it stands where a verb that is addressed to the agent would.

use super::{
    clause::{Parser, State},
    lexicon::Part,
    token::{REACH, Token},
};

impl Parser<'_> {
    /// Whether a verb can follow this token in a request typed without punctuation.
    pub(super) fn ends_thought(&self, before: &Token<'_>, next: &Token<'_>, state: State) -> bool {
        let object = before.is(Part::Pronoun) && next.is(Part::Pronoun);
        let blocked =
            [Part::Subject, Part::Determiner, Part::Preposition, Part::Negator].iter().any(|part| before.is(*part));
        let plural = before.is_word() && before.word.ends_with('s') && state.conditional && !next.is(Part::Pronoun);
        let verbal = self.lexicon.verb(&before.word).is_some() && !before.is(Part::Noun) && before.is_word();
        let person = before.is_person() && !before.is(Part::Pronoun) && state.conditional;
        before.word.is_ascii()
            && !before.possessive
            && (!blocked || object)
            && !plural
            && !verbal
            && !person
            && !matches!(&*before.word, "you" | "u" | "me" | "about")
    }

    /// Whether the word starts a noun phrase: "order history", "email from Ann says".
    pub(super) fn opens_noun(&self, at: usize) -> bool {
        let rest = self.lexer.tokens.iter().skip(at + 1).take(3);
        let mut rest = rest.take_while(|token| {
            !(token.is_break()
                || token.word.ends_with("ever")
                || token.is(Part::Determiner)
                || token.is(Part::Pronoun)
                || token.is_person()
                || token.is(Part::Condition)
                || token.is(Part::Joiner))
        });
        let numbered = self.token(at + 2).is_some_and(|token| !token.is_word() && !token.is_break());
        (self.is(at + 1, Part::Compound) && !numbered)
            || self.is(at + 1, Part::Copula)
            || rest.any(|token| token.is(Part::Copula) && !token.is(Part::Preposition))
    }

    /// Where the subject of a wish in the passive starts: "I need the rent paid", "it should be deleted".
    pub(super) fn passive_subject(&self, at: usize, sentence: usize) -> Option<usize> {
        let pause = (sentence.max(at.saturating_sub(REACH))..at)
            .rev()
            .find(|&at| self.token(at).is_some_and(Token::is_break) || self.is(at, Part::Joiner));
        let start = pause.map_or(sentence.max(at.saturating_sub(REACH)), |pause| pause + 1);
        let word = |back: usize| self.word(at.wrapping_sub(back));
        let modal = |word: &str| {
            matches!(word, "should" | "ought" | "must" | "can" | "needs" | "need" | "has" | "shouldn't" | "mustn't")
        };
        let must_be = matches!(word(1), "be" | "get" | "gets")
            && (modal(word(2))
                || (matches!(word(2), "to" | "not" | "all" | "also" | "now" | "both")
                    && (modal(word(3)) || matches!(word(3), "is" | "are" | "have"))));
        let wanted = (start..at.saturating_sub(1)).any(|at| {
            let wishes = matches!(self.word(at), "need" | "want" | "like")
                || (matches!(self.word(at), "get" | "have") && (at == start || self.is(at - 1, Part::LeadIn)));
            wishes
                && (self.is(at + 1, Part::Determiner)
                    || self.is(at + 1, Part::Pronoun)
                    || !self.token(at + 1).is_some_and(Token::is_word)
                    || self.token(at + 1).is_some_and(Token::is_person))
        });
        let told = self.token(at - 1.min(at)).is_some_and(|before| {
            before.is(Part::Subject) && !before.is(Part::Pronoun)
                || before.is_person()
                || before.is(Part::Determiner) && !before.is(Part::Pronoun)
                || before.is(Part::Copula)
                || before.word == "you"
        });
        (must_be || word(1) == "needs" || (wanted && !told)).then_some(start)
    }
}
