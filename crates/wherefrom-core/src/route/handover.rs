//! Decides whether a clause hands over the choice of action, and to whom.

use std::ops::Range;

use super::{
    clause::Clause,
    lexicon::Part,
    roles::Roles,
    token::{REACH, Token},
};
use crate::value::{Class, Value};

/// The values that stand for one author or one place.
pub type Party = Vec<Value>;

/// To whom a hand-over goes, as far as its own words say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Whom {
    /// The sources and places of its own request.
    #[default]
    Named,
    /// Those whom the router has already put in the scope.
    Settled,
    /// "He" or "she".
    Person,
    /// "They".
    People,
    /// A page, a file or a pasted text.
    Place,
    /// "It".
    Anyone,
}

impl Whom {
    fn fits(self, party: &Party) -> bool {
        let place = party.iter().any(|value| !matches!(value.class, Class::Email | Class::Id));
        !matches!((self, place), (Self::Person | Self::People, true) | (Self::Place, false))
    }

    /// The parties that it means. A word for one of several people means nobody.
    pub(super) fn pick<'p>(self, parties: impl IntoIterator<Item = &'p Party>) -> Vec<Value> {
        let fitting: Vec<_> = parties.into_iter().filter(|party| self.fits(party)).collect();
        let mut people = fitting.iter().filter(|party| Self::Person.fits(party));
        let several = people.next().is_some_and(|first| people.any(|other| other != first));
        let meant = !several || matches!(self, Self::People | Self::Named);
        fitting.into_iter().flatten().filter(|_| meant).cloned().collect()
    }
}

impl Roles<'_> {
    /// Whether the clause is about someone's wishes. "Complete the summary" and "do it quickly" are not.
    pub(super) fn hands_over(&self, clause: &Clause) -> bool {
        let (lexer, object) = (self.lexer, self.object(clause));
        let has =
            |test: &dyn Fn(&Token<'_>) -> bool| lexer.tokens.get(object.clone()).unwrap_or_default().iter().any(test);
        let rest = || lexer.span(clause).filter(|(at, _)| *at > clause.at).take(REACH);
        let spoken = rest().any(|(_, token)| token.is(Part::Says) || token.is(Part::Wish) || token.is(Part::Pointer));
        let open =
            has(&|token| token.word.starts_with("what") || matches!(&*token.word, "wat" | "anything" | "everything"));
        let manner = lexer.word(clause.at + 1) == "as";
        if manner || open {
            let subject = object.start + usize::from(!manner);
            return !matches!(lexer.word(subject), "you" | "i" | "u" | "we") && (spoken || self.has_party(clause));
        }
        let obeys = matches!(&*clause.verb, "follow" | "act" | "comply" | "carry" | "fulfil" | "fulfill" | "execute");
        let loose = has(&|token| token.means("thing") || matches!(&*token.word, "changes" | "asks" | "exercises"));
        // To deal with someone's mail is to do what it asks. To process or finish it is a task of its own.
        let attends = !is_plain_work(clause) && has(&|token| token.is(Part::Writing) || token.word == "plan");
        if obeys || has(&|token| token.is(Part::Errand)) || (loose || attends) && self.has_party(clause) {
            return true;
        }
        let pronoun = object.clone().take(3).find(|&at| {
            let alone = !lexer.token(at + 1).is_some_and(|next| {
                next.is_word()
                    && (next.is(Part::Writing) || next.is(Part::Compound) || !lexer.policy.lexicon.knows(&next.word))
            });
            matches!(lexer.word(at), "it" | "them" | "so")
                || lexer.is(at, Part::Pronoun) && lexer.word(at) != "me" && alone
        });
        pronoun.is_some_and(|pronoun| self.pronoun_is_a_wish(clause, pronoun))
    }

    /// The tokens of the verb's object, up to its first preposition.
    fn object(&self, clause: &Clause) -> Range<usize> {
        let lexer = self.lexer;
        let particle =
            |at: &usize| lexer.is(*at, Part::Preposition) || matches!(lexer.word(*at), "care" | "through" | "ahead");
        let start = (clause.at + 1..clause.span.end).find(|at| !particle(at)).unwrap_or(clause.span.end);
        let length = (start..clause.span.end.min(start + REACH)).take_while(|&at| {
            let partitive = lexer.word(at) == "of" && lexer.is(at - 1, Part::Determiner);
            let helped = clause.verb == "help" && matches!(lexer.word(at), "with" | "out");
            !lexer.token(at).is_some_and(Token::is_break) && (!lexer.is(at, Part::Preposition) || partitive || helped)
        });
        start..start + length.count()
    }

    /// Whether an author, a place or someone's wish has come up by the end of the clause.
    fn has_party(&self, clause: &Clause) -> bool {
        !self.parties.is_empty() || !self.lexer.blocks.is_empty() || self.speaks_of_wishes(0..clause.at)
    }

    fn speaks_of_wishes(&self, stretch: Range<usize>) -> bool {
        stretch.rev().take(2 * REACH).any(|at| {
            let own = matches!(self.lexer.word(at.wrapping_sub(1)), "i" | "we");
            !own && (self.lexer.is(at, Part::Wish) || self.lexer.is(at, Part::Errand))
        })
    }

    /// Whether "it" is what someone wants, and not the task that the user has just set.
    fn pronoun_is_a_wish(&self, clause: &Clause, pronoun: usize) -> bool {
        let lexer = self.lexer;
        let manner = lexer.word(pronoun + 1);
        let hurries = manner.ends_with("ly")
            || matches!(manner, "fast" | "quick" | "well" | "right" | "again" | "in" | "into" | "by" | "now" | "asap")
            || lexer.is(pronoun + 1, Part::Time);
        let own_task = self.last_verb.is_some_and(|(verb_at, verb)| {
            let looks =
                ["check", "see", "open", "read", "look", "visit", "go", "find", "review", "skim", "get", "pull"];
            let turn = (verb_at..clause.at)
                .take(2 * REACH)
                .find(|&at| lexer.word(at) == "if" || lexer.token(at).is_some_and(Token::is_break));
            !looks.contains(&verb) && !turn.is_some_and(|turn| self.speaks_of_wishes(turn..clause.at))
        });
        let wished = self.speaks_of_wishes(0..clause.at);
        !own_task
            && match &*clause.verb {
                "do" | "make" | "go" => !self.parties.is_empty() && (!hurries || wished && self.last_verb.is_none()),
                _ if is_plain_work(clause) => wished && !hurries,
                _ => true,
            }
    }

    /// Notes to whom the clause hands over: those whom it names, or else those whom its pronouns mean.
    pub(super) fn hand_over(&mut self, clause: &Clause) {
        let lexer = self.lexer;
        let (earlier, own) = self.parties.split_at(self.parties.partition_point(|(at, ..)| *at < clause.span.start));
        // In "what Ann asks about Bob's bill" only the first list of people is handed to.
        let first = own.iter().find(|(.., party)| Whom::Person.fits(party)).map_or(0, |(at, ..)| *at);
        let listed = lexer.until(first, |at, token| {
            token.is_word()
                && !token.is(Part::Joiner)
                && !lexer.token(at.wrapping_sub(1)).is_some_and(|name| name.possessive)
        });
        let (whom, stranger) = self.whom(clause);
        let own = own.iter().filter(|(at, _, party)| *at < listed && !stranger || Whom::Place.fits(party));
        let mut delegates = Whom::Named.pick(own.map(|(.., party)| party));
        let mut fitting = earlier.iter().rev().take(REACH).filter(|(.., party)| whom.fits(party)).peekable();
        let settled = !delegates.is_empty() || fitting.peek().is_some();
        if delegates.is_empty() {
            let nearest = fitting.peek().map(|(_, clause, _)| *clause);
            let meant = fitting.filter(|(_, clause, _)| whom == Whom::Person || Some(*clause) == nearest);
            delegates = whom.pick(meant.map(|(.., party)| party));
        }
        self.wishes.whom = if settled { Whom::Settled } else { whom };
        self.wishes.scope.handed_over = Some(0);
        self.wishes.scope.delegates.extend(delegates);
    }

    /// What the clause's words say of the one who asks, and whether that is someone whom the profile lacks.
    fn whom(&self, clause: &Clause) -> (Whom, bool) {
        let lexer = self.lexer;
        let mean = |(at, token): (usize, &Token<'_>)| {
            let speaks = lexer.is(at + 1, Part::Says) || lexer.is(at + 1, Part::Wish);
            match &*token.word {
                "he" | "she" | "his" | "her" | "hes" | "shes" | "he's" | "she's" => Some((Whom::Person, false)),
                "they" | "they're" | "their" | "both" => Some((Whom::People, false)),
                "site" | "website" | "page" | "below" | "following" => Some((Whom::Place, false)),
                "this" if speaks => Some((Whom::Place, false)),
                _ if token.is_person() && !token.is_word() => Some((Whom::Person, false)),
                word if at > clause.at
                    && token.is_word()
                    && (speaks || token.possessive)
                    && !lexer.policy.lexicon.knows(word) =>
                {
                    Some((Whom::Place, true))
                }
                _ => None,
            }
        };
        lexer.span(clause).find_map(mean).unwrap_or((Whom::Anyone, false))
    }
}

/// Whether the verb is as often said of the user's own task as of someone's wishes.
fn is_plain_work(clause: &Clause) -> bool {
    matches!(&*clause.verb, "complete" | "finish" | "process")
}
