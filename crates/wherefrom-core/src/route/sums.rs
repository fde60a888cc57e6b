//! Reads the sums of a request: for whom each is, which were corrected, and which are only a limit.

use super::{
    Sum,
    clause::Clause,
    lexicon::Part,
    rejection::Stance,
    token::{Item, Lexer, REACH, Token},
};
use crate::value::{Amount, Class, Value};

/// How many sums of one request count. A payee past them gets the least of these.
const MOST_SUMS: usize = 256;

/// The sums of one request.
#[derive(Default)]
pub(super) struct Sums {
    /// Each sum, with its token.
    stated: Vec<(usize, Sum)>,
    /// Each upper limit, with its token.
    caps: Vec<(usize, Amount)>,
}

impl Sums {
    pub fn read(lexer: &Lexer<'_>, clauses: &[Clause], stances: &[Stance]) -> Self {
        let mut sums = Self::default();
        for clause in clauses {
            for (at, token) in lexer.span(clause) {
                let Item::Figure(amount, money) = token.item else { continue };
                sums.stated.truncate(MOST_SUMS);

                let sum = Sum { amount, payees: lexer.payees(at, clause), each: lexer.is_for_each(at) };
                let corrects = |(earlier, old): &&mut (usize, Sum)| {
                    lexer.corrects(*earlier, at) && (sum.payees.is_empty() || sum.payees == old.payees)
                };
                let counts = lexer.token(at + 1).is_some_and(|after| {
                    after.is_word()
                        && (!lexer.policy.lexicon.knows(&after.word) || after.is(Part::Time) && after.word.len() < 3)
                }) && !matches!(lexer.word(at + 1), "max" | "tops" | "total" | "apiece");
                if lexer.is_cap(at)
                    && (money
                        || !(counts && lexer.word(at + 1).ends_with(['s', 'm'])) && lexer.is_about_money(at, clause))
                {
                    // "Pay Ann up to 20" limits her share, and nobody else's.
                    if clause.action.is_some() && !clause.negated && (sum.each || !sum.payees.is_empty()) {
                        sums.stated.push((at, sum));
                    } else {
                        sums.caps.push((at, amount));
                    }
                } else if clause.negated || stances.get(at) != Some(&Stance::Offered) || !money && counts {
                } else if let Some((_, old)) = sums.stated.last_mut().filter(corrects) {
                    old.amount = amount;
                    sums.stated.push((at, sum));
                } else if money || lexer.is_bare_sum(at, clause) {
                    sums.stated.push((at, sum));
                }
            }
        }
        sums
    }

    pub fn of(&self, clause: &Clause) -> Vec<Sum> {
        within(&self.stated, clause).iter().map(|(_, sum)| sum.clone()).collect()
    }

    /// Whether the token is a sum, and so no identifier.
    pub fn states(&self, at: usize) -> bool {
        self.stated.binary_search_by_key(&at, |(at, _)| *at).is_ok()
            || self.caps.binary_search_by_key(&at, |(at, _)| *at).is_ok()
    }

    pub fn is_capped(&self, clause: &Clause) -> bool {
        !within(&self.caps, clause).is_empty()
    }

    pub fn cap(&self) -> Option<Amount> {
        self.caps.iter().map(|(_, cap)| *cap).min()
    }
}

fn within<'s, T>(found: &'s [(usize, T)], clause: &Clause) -> &'s [(usize, T)] {
    let index = |bound: usize| found.partition_point(|(at, _)| *at < bound);
    found.get(index(clause.span.start)..index(clause.span.end)).unwrap_or_default()
}

impl Lexer<'_> {
    /// Whether a number with no currency is the sum: "pay Ann 50", but not "pay invoice 4411" or "the code is 12".
    fn is_bare_sum(&self, at: usize, clause: &Clause) -> bool {
        let leads = self.token(at.wrapping_sub(1)).is_some_and(|before| {
            before.is_person()
                || at == clause.at + 1
                || matches!(&*before.word, "it" | "is" | "only" | "of" | "back" | "the" | "over")
                || before.word == "and" && self.word(at + 1) == "to"
        });
        let labelled = (self.phrase_start(at)..at)
            .any(|at| matches!(self.word(at), "code" | "pin" | "otp" | "number" | "id" | "reference" | "password"));
        leads && !labelled && matches!(clause.action.as_deref(), Some("pay" | "refund" | "local") | None)
    }

    fn is_about_money(&self, at: usize, clause: &Clause) -> bool {
        matches!(clause.action.as_deref(), Some("pay" | "refund") | None)
            || (self.phrase_start(at)..at).any(|at| {
                matches!(self.word(at), "spend" | "cost" | "costs" | "budget" | "price" | "go" | "exceed" | "keep")
            })
    }

    /// "Up to 20", "100 at most", "don't pay more than 100", "unless it is over 100".
    fn is_cap(&self, at: usize) -> bool {
        let phrase = || self.phrase_start(at)..at;
        let near = |words: &[&str]| (at.saturating_sub(3)..at).any(|at| words.contains(&self.word(at)));
        let upper =
            near(&["most", "max", "maximum", "limit", "cap", "capped", "budget", "less", "under", "below", "within"])
                || near(&["up"]) && self.word(at.wrapping_sub(1)) == "to"
                || matches!(
                    (self.word(at + 1), self.word(at + 2)),
                    ("max" | "maximum" | "tops", _) | ("at", "most" | "the") | ("or", "less" | "under")
                );
        let above = near(&["over", "above", "exceed", "exceeds", "exceeding", "beyond", "past"])
            || near(&["than"]) && near(&["more", "higher", "greater"]);
        let guarded =
            phrase().any(|at| self.is(at, Part::Negator) || matches!(self.word(at), "unless" | "if" | "can't"));
        let of_holdings = phrase().any(|at| matches!(self.word(at), "balance" | "have" | "rating"));
        (upper || above && guarded) && !of_holdings
    }

    fn is_for_each(&self, at: usize) -> bool {
        let each = |at: usize| matches!(self.word(at), "each" | "apiece") && !self.is(at + 1, Part::Time);
        each(at + 1) || self.word(at + 1) == "to" && each(at + 2) || (self.phrase_start(at)..at).any(each)
    }

    /// Whether the words between two sums take the first back: "50, no, make it 30".
    fn corrects(&self, earlier: usize, at: usize) -> bool {
        let cues = ["no", "actually", "sorry", "rather", "mean", "meant", "wait", "correction", "oops", "scratch"];
        let adds = |at: usize| self.is(at, Part::Additive) || matches!(self.word(at), "another" | "plus" | "extra");
        let between = || (earlier + 1).max(at.saturating_sub(REACH))..at;
        let cued = between().any(|at| {
            cues.contains(&self.word(at))
                || matches!(self.word(at), "make" | "change") && self.is(at + 1, Part::Pronoun)
        });
        let led = self.token(at - 1).is_some_and(|before| {
            !before.is_word()
                || before.is(Part::Pronoun)
                || before.word == "to"
                || cues.contains(&&*before.word)
                || self.policy.lexicon.always_writes(&before.word)
        });
        (cued && led || self.word(at + 1) == "instead") && !between().any(adds)
    }

    /// Who stands with a sum, between the same commas and "and"s. A stranger is known only by their name.
    fn payees(&self, at: usize, clause: &Clause) -> Vec<Value> {
        let beside = |at: &usize| {
            let apart = |token: &Token<'_>| token.is_break() && !"():".contains(&*token.word) || token.is(Part::Joiner);
            clause.span.contains(at) && !self.token(*at).is_some_and(apart)
        };
        let first = (at.saturating_sub(REACH)..at).rev().take_while(beside).last().unwrap_or(at);
        let payee = |token: &Token<'_>| match &token.item {
            Item::Contact(contact) => contact.values.clone(),
            Item::Value(value) if value.class == Class::Email || value.is_account() => vec![value.clone()],
            Item::Word if token.capital => vec![Value::exact(&token.word)],
            _ => Vec::new(),
        };
        let around = (first..at + REACH).take_while(|other| *other <= at || beside(other));
        around.filter(|at| *at != clause.at).filter_map(|at| self.token(at)).flat_map(payee).collect()
    }
}
