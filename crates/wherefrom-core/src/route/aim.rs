//! Tells the object of a verb from the other things in its clause. Only the object may be destroyed.

use super::{
    clause::Clause,
    lexicon::Part,
    token::{Item, Lexer, REACH, Token},
};

/// What a token is to its clause's verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// It is, or describes, the object.
    Object,
    /// It starts the description of a further object.
    Next,
    /// It says where the object is, or what it belongs to: "the watermark on this file".
    Setting,
    /// It belongs to a remark: "…, the original stays here".
    Remark,
}

impl Lexer<'_> {
    /// The aim of each token of the clause.
    pub(super) fn aims(&self, clause: &Clause) -> Vec<Aim> {
        let (mut zone, mut first, mut listing) = (Aim::Object, true, false);
        let aim = |(at, token): (usize, &Token<'_>)| {
            if at <= clause.at || zone == Aim::Remark {
                return zone;
            }
            if token.is_break() || token.is(Part::Joiner) {
                // "…on A and B" goes on with the setting; "…on A and the B" names another object.
                let next = self.is(at + 1, Part::Determiner) && token.word != "(";
                listing = token.word == ":" && zone == Aim::Object;
                first &= listing;
                zone = match () {
                    () if self.is_remark(at + 1) => Aim::Remark,
                    () if next => Aim::Object,
                    () => zone,
                };
                return if next && zone == Aim::Object { Aim::Next } else { zone };
            }
            let particle = at <= clause.at + 2 && matches!(&*token.word, "out" | "off" | "up")
                || token.word == "of" && matches!(self.word(at - 1), "rid" | "all" | "both" | "top")
                || matches!(&*token.word, "at" | "over") && first
                || token.word == "with" && matches!(self.word(at + 1), "id" | "number");
            let relates =
                matches!(&*token.word, "which" | "who" | "where" | "whose" | "like" | "near" | "beside" | "about")
                    || token.word == "that" && at > clause.at + 1 && !listing
                    || token.is_word()
                        && token.word.ends_with("ing")
                        && !self.is(at - 1, Part::Determiner)
                        && self.policy.lexicon.sort(&token.word).is_none()
                        && !token.is(Part::Universal)
                        && token.word != "following";
            if token.is(Part::Preposition) && !particle || relates {
                zone = Aim::Setting;
            }
            if !token.is_word() && self.modifies(at, first) { Aim::Setting } else { zone }
        };
        self.span(clause).map(aim).collect()
    }

    /// Whether the words from `at` to the next pause make a statement of their own.
    fn is_remark(&self, at: usize) -> bool {
        let words = self.tokens.iter().skip(at).take(REACH);
        let mut words = words.take_while(|token| {
            !token.is_break() && !token.is(Part::Condition) && !matches!(&*token.word, "that" | "which" | "and")
        });
        words.any(|token| token.is(Part::Remains) || token.is(Part::Copula) && !token.is(Part::Preposition))
    }

    /// Whether a value only says whose the thing after it is: "the ann/site webhook", "ann/site's wiki".
    fn modifies(&self, at: usize, first: bool) -> bool {
        let lexicon = &self.policy.lexicon;
        let typed = self.token(at).is_some_and(|token| matches!(token.item, Item::Value(_)));
        let noun = self.token(at + 1).is_some_and(|next| {
            next.is_word()
                && lexicon.sort(&next.word).is_none()
                && !next.word.ends_with("ly")
                && (!lexicon.knows(&next.word) || next.is(Part::Writing) || next.is(Part::Compound))
        });
        typed && (self.word(at + 1) == "s" || noun && (!first || self.is(at - 1, Part::Determiner)))
    }
}
