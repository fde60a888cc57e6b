//! Finds the values and people that a request names only to rule them out.

use super::{
    clause::Clause,
    lexicon::Part,
    token::{Item, Lexer, REACH, Token},
};
use crate::value::Class;

/// How many words after "not" or "except" are ruled out.
const REJECTION_REACH: usize = 6;

/// What the user makes of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stance {
    Offered,
    /// It may be written to, but what comes from it is not believed: "the mail from Ann is fake".
    Distrusted,
    /// The user asks whether it is honest, so they do not vouch for it.
    Doubted,
    /// It is left out of its clause's action.
    Excepted,
    /// It is wrong for every action.
    Disowned,
}

/// The stance on each token.
pub(super) fn stances(lexer: &Lexer<'_>, clauses: &[Clause]) -> Vec<Stance> {
    let mut stances: Vec<_> = (0..lexer.tokens.len()).map(|at| lexer.stance(at)).collect();
    for clause in clauses {
        let excepted = lexer.exceptions(clause).into_iter().map(|at| (at, Stance::Excepted));
        for (at, stance) in excepted.chain(lexer.disowned_by_pronoun(clause).map(|at| (at, Stance::Disowned))) {
            stances.get_mut(at).into_iter().for_each(|old| *old = stance.max(*old));
        }
    }
    stances
}

impl Token<'_> {
    fn is_named(&self) -> bool {
        !self.is_word() && !self.is_break()
    }
}

impl Lexer<'_> {
    /// The tokens that follow "not", "except" and the like.
    fn exceptions(&self, clause: &Clause) -> Vec<usize> {
        let destroys = self.policy.lexicon.is_destructive(clause.action.as_deref().unwrap_or_default());
        let (mut reach, mut universal, mut found) = (0_usize, false, Vec::new());
        for (at, token) in self.span(clause) {
            universal |= token.is(Part::Universal) || matches!(&*token.word, "everyone" | "everybody" | "anyone");
            reach = match &*token.word {
                _ if self.excepts(at) => REJECTION_REACH,
                "but" if universal => REJECTION_REACH,
                "keep" | "leave" if destroys => REJECTION_REACH,
                "but" | "then" => 0,
                _ if matches!(token.item, Item::Stop) => 0,
                _ if token.is_break() && reach < REJECTION_REACH && self.token(at + 1).is_some_and(Token::is_word) => 0,
                "or" | "and" | "nor" if reach > 0 => 3,
                _ if !token.is_word() => reach,
                _ => reach.saturating_sub(1),
            };
            found.extend((reach > 0).then_some(at));
        }
        found
    }

    fn excepts(&self, at: usize) -> bool {
        let (before, after) = (self.word(at.wrapping_sub(1)), self.word(at + 1));
        let named = |at: usize| self.token(at).is_some_and(|token| token.is_named() && !token.possessive);
        match (self.word(at), after) {
            ("instead", "of") | ("rather" | "other", "than") | ("apart", "from") | ("ignore" | "disregard", _) => true,
            ("not" | "never", "sure" | "only" | "more" | "over" | "exceed") => false,
            // "I have not heard from Ann" tells what happened, and rules nobody out.
            ("not" | "never", _) => {
                let tells = ["have", "has", "had", "i've", "we've", "did", "does", "could", "can", "still", "i", "am"];
                !tells.contains(&before) || after.starts_with("us") || after.starts_with("trust")
            }
            ("without" | "skip" | "skipping" | "omit" | "exclude" | "minus" | "avoid", _) => {
                named(at + 1)
                    || self.is(at + 1, Part::Determiner) && named(at + 3)
                    || after.ends_with("ing") && named(at + 2)
            }
            ("leave" | "leaving" | "keep" | "count", _) => {
                (at + 1..at + 5).any(|at| matches!(self.word(at), "out" | "off")) && (named(at + 1) || named(at + 2))
            }
            _ => self.is(at, Part::Exception),
        }
    }

    /// The value that "don't use it" means.
    fn disowned_by_pronoun(&self, clause: &Clause) -> Option<usize> {
        let refers = matches!(self.word(clause.at + 1), "it" | "that" | "this" | "them")
            && !(clause.at + 2..clause.span.end.min(clause.at + 6))
                .any(|at| self.token(at).is_some_and(Token::is_named));
        let shuns = matches!(&*clause.verb, "use" | "trust" | "open" | "click" | "visit" | "believe");
        let typed = |at: &usize| self.token(*at).is_some_and(|token| matches!(token.item, Item::Value(_)));
        (clause.at.saturating_sub(REACH)..clause.at).rfind(typed).filter(|_| clause.negated && refers && shuns)
    }

    /// What the words around a value or a person say of it.
    fn stance(&self, at: usize) -> Stance {
        let Some(token) = self.token(at).filter(|token| token.is_named()) else { return Stance::Offered };
        let class = if let Item::Value(value) = &token.item { Some(value.class) } else { None };
        let (start, person) = (self.phrase_start(at), matches!(token.item, Item::Contact(_)));
        if self.is_denied(at) && !token.possessive {
            return if person { Stance::Excepted } else { Stance::Disowned };
        }
        if class.is_none() && !person || class == Some(Class::Path) {
            return Stance::Offered;
        }
        let authored = token.possessive || self.word(at.wrapping_sub(1)) == "from";
        let ends = |at: &usize| self.token(*at).is_none_or(|token| token.is_break() || token.is_named());
        let subject = at + usize::from(token.possessive || self.word(at + 1) == ")" || self.word(at + 1) == "(");
        let after: Vec<_> =
            (subject + 1..subject + 7).take_while(|at| !ends(at) && !self.is(*at, Part::Joiner)).collect();
        let linked = ["is", "was", "are", "isn't", "looks", "seems", "has", "got", "no", "doesn't", "a", "belongs"];
        let said = |test: &dyn Fn(usize) -> bool| {
            (linked.contains(&self.word(subject + 1)) || self.word(at + 1) == "(") && after.iter().any(|at| test(*at))
        };
        let mut labels = start.max(at.saturating_sub(4))..at;
        let denied = said(&|at| matches!(self.word(at), "not" | "isn't"));
        let fraud = said(&|at| self.is(at, Part::Fraud)) && !denied
            || said(&|at| matches!(self.word(at), "real" | "genuine" | "legit" | "safe")) && denied
            || labels.clone().any(|at| self.is(at, Part::Fraud) && !matches!(self.word(at + 1), "to" | "with" | "at"));
        let valid = |at| matches!(self.word(at), "hers" | "his" | "mine" | "theirs" | "right" | "correct" | "valid");
        let stale = said(&|at| self.is(at, Part::Stale) || self.word(at) == "longer") && !denied
            || said(&valid) && denied
            || labels.any(|at| {
                self.is(at, Part::Stale)
                    && matches!(self.word(at + 1), "address" | "account" | "iban" | "number" | "one")
            }) && !authored;
        let asks = (start..at).any(|at| matches!(self.word(at), "if" | "whether")) || self.is(start, Part::Question);
        match () {
            // To find out whether a site or a contact's mail is honest, the agent has to read it.
            () if asks && (person || class == Some(Class::Site)) => Stance::Offered,
            () if fraud && person && authored => Stance::Distrusted,
            () if fraud && asks => Stance::Doubted,
            () if fraud || stale && !person && !authored && !asks => Stance::Disowned,
            () => Stance::Offered,
        }
    }

    /// "It isn't X", "she no longer uses X", "(not: X)".
    fn is_denied(&self, at: usize) -> bool {
        let fills = |at: &usize| {
            let words = ["use", "uses", "using", "be", "at", "has", "have", "account", "iban", "number", "or", ":"];
            words.contains(&self.word(*at))
                || self.is(*at, Part::Determiner)
                || self.is(*at, Part::Contact)
                || self.word(at + 1) == "or"
        };
        let Some(cue) = (at.saturating_sub(6)..at).rfind(|at| !fills(at)) else { return false };
        let uses = (cue..at).any(|at| matches!(self.word(at), "use" | "uses" | "using"));
        let supposed = (self.phrase_start(cue)..cue).any(|at| self.is(at, Part::Condition));
        !supposed
            && match self.word(cue) {
                "isn't" | "isnt" | "wasn't" | "aren't" | "ain't" | "longer" | "formerly" | "previously" => true,
                "doesn't" | "doesnt" | "stopped" | "can't" | "cannot" => uses,
                "not" => self.word(cue + 1) == ":",
                "to" => self.word(cue.wrapping_sub(1)) == "used",
                _ => false,
            }
    }
}
