//! Collects the targets of an action: typed values, people, folders and the words that describe them.

use super::{
    Ask,
    aim::Aim,
    clause::Clause,
    lexicon::{Part, singular},
    roles::Roles,
    token::{Item, REACH, Token},
};
use crate::value::{Class, Value, is_date};

impl<'l> Roles<'l> {
    /// Adds a token to an action's targets, as far as its aim lets it.
    pub(super) fn take(&self, at: usize, clause: &Clause, ask: &mut Ask, aim: Aim) {
        let Some(token) = self.token(at) else { return };
        let lexicon = &self.lexer.policy.lexicon;
        let preposition = self.preposition(at, clause);
        let contained =
            preposition.is_some_and(|word| word.is(Part::Container) || word.word == "of" && clause.verb != "get");
        let destroys = lexicon.is_destructive(&ask.action);
        // "The address in this file" says where the value stands.
        let stands_in = (token.is(Part::Contact) || token.is(Part::Link))
            && matches!(self.lexer.word(at + 1), "in" | "on" | "from")
            && self
                .token(at + 2)
                .is_some_and(|place| matches!(&place.item, Item::Value(place) if place.class != Class::Email));
        ask.points |= token.is(Part::Pointer) || stands_in;
        ask.universal |= token.is(Part::Universal);
        ask.open |= matches!(
            &*token.word,
            "whoever"
                | "everyone"
                | "everybody"
                | "anyone"
                | "team"
                | "others"
                | "people"
                | "cc"
                | "attendees"
                | "participants"
        ) || (token.capital
            && at > clause.at
            && token.is_word()
            && preposition.is_none_or(|word| matches!(&*word.word, "to" | "with")));
        match &token.item {
            Item::Figure(_, money) if *money || self.sums.states(at) => {}
            Item::Value(Value { class: Class::Path, text })
                if contained && (aim != Aim::Remark || !destroys || clause.negated) =>
            {
                ask.folders.push(self.lexer.policy.paths.base.join(text))
            }
            _ if aim == Aim::Remark || at == clause.at => {}
            Item::Word if token.is(Part::Ordinal) && destroys => ask.timed = true,
            Item::Word if matches!(&*token.word, "him" | "her") && ask.action == "send" => {
                ask.values.extend(self.last_person(at).filter(|_| self.names_a_person(clause)).into_iter().flatten());
            }
            Item::Word
                if matches!(&*token.word, "called" | "named" | "titled" | "subject" | "title" | "rid")
                    || destroys
                        && token.word.ends_with("ly")
                        && !token.capital
                        && !self.lexer.is(at.wrapping_sub(1), Part::Determiner) => {}
            Item::Word
                if token.is(Part::Pronoun)
                    && token.is(Part::Oneself)
                    && ask.action == "send"
                    && preposition.is_none_or(|word| word.word == "to") =>
            {
                ask.values.extend(self.lexer.profile.me.values.iter().cloned());
            }
            Item::Word
                if token.is(Part::Preposition)
                    || token.is(Part::Determiner)
                    || token.is(Part::LeadIn)
                    || token.is(Part::Exception)
                    || token.is(Part::Negator) => {}
            Item::Word if token.is(Part::Time) => ask.timed = true,
            Item::Word => match lexicon.sort(&token.word) {
                Some(sort) => ask.sorts.push(sort.into()),
                None => {
                    ask.plural |= singular(&token.word) != token.word;
                    ask.words.extend(lexicon.keywords(&token.word).map(Into::into));
                }
            },
            Item::Contact(_) | Item::Value(Value { class: Class::Email, .. })
                if token.possessive || contained || self.is_source(at) && clause.verb != "reply" =>
            {
                ask.about.extend(self.values(token));
            }
            Item::Quote(text) => {
                ask.quoted = true;
                ask.words.extend(lexicon.keywords(text).map(Into::into));
                ask.values.extend(self.values(token).into_iter().filter(|_| aim != Aim::Setting));
            }
            // A person or a time in a description must stand in the record's name: "my 1:1 with Ann".
            Item::Contact(contact) if destroys && (aim == Aim::Setting || clause.negated) => {
                ask.words.extend(contact.words.iter().take(1).flat_map(|name| lexicon.keywords(name)).map(Into::into));
                ask.values.extend(self.values(token).into_iter().filter(|_| clause.negated));
            }
            Item::Value(value) if destroys && value.text.contains(':') && is_date(&value.text) => {
                ask.words.extend(lexicon.keywords(&value.text).map(Into::into));
            }
            _ if destroys && (contained || aim == Aim::Setting) => ask.about.extend(self.values(token)),
            _ => ask.values.extend(self.values(token)),
        }
    }

    /// The preposition that governs a token, past its articles, adjectives and fellow list members.
    pub(super) fn preposition(&self, at: usize, clause: &Clause) -> Option<&'l Token<'l>> {
        let earlier = (clause.span.start.max(at.saturating_sub(8))..at).rev().filter_map(|at| self.token(at));
        let mut plain = 0;
        earlier
            .take_while(|token| {
                plain += usize::from(token.is_word() && !token.is(Part::Determiner) && !token.is(Part::Joiner));
                plain <= 3
                    && !token.is(Part::Exception)
                    && !token.is(Part::Negator)
                    && !matches!(&*token.word, "but" | "keep" | "leave")
            })
            .find(|token| token.is(Part::Preposition))
    }

    /// Whom "him" or "her" means.
    fn last_person(&self, at: usize) -> Option<Vec<Value>> {
        let mut earlier = (at.saturating_sub(REACH)..at).rev().filter_map(|at| self.token(at));
        earlier.find(|token| matches!(token.item, Item::Contact(_))).map(|person| self.values(person))
    }

    /// A pronoun alone is too unsure to fix the recipient, but it stands beside one who is named.
    fn names_a_person(&self, clause: &Clause) -> bool {
        !clause.negated && self.lexer.span(clause).take(REACH).any(|(_, token)| token.is_person() && !token.is_word())
    }
}
