//! Gives each value, person and path in a request its role: target, source, destination, or rejected.

use foldhash::HashSet;

use super::{
    Ask, Party, Sum, Wishes,
    aim::Aim,
    clause::Clause,
    lexicon::Part,
    rejection::{Stance, stances},
    sums::Sums,
    token::{Item, Lexer, Token},
};
use crate::value::Value;

pub(super) fn assign(lexer: &Lexer<'_>, clauses: &[Clause], questions: bool) -> Wishes {
    let blocks = lexer.blocks.iter().map(|block| (*block).into()).collect();
    let stances = stances(lexer, clauses);
    let mut roles = Roles {
        lexer,
        wishes: Wishes { blocks, ..Wishes::default() },
        sums: Sums::read(lexer, clauses, &stances),
        stances,
        parties: Vec::new(),
        last_verb: None,
        names: String::new(),
        kept: 0,
        left_out: Vec::new(),
        antecedent: Ask::default(),
        vague: false,
    };
    for clause in clauses {
        // "Ann wants me to pay; is that right?" passes on a wish without making it.
        roles.clause(clause, questions && clause.reported);
        roles.last_verb = clause
            .action
            .as_deref()
            .filter(|action| *action != "unknown")
            .map(|_| (clause.at, &*clause.verb))
            .or(roles.last_verb);
    }
    roles.finish(clauses, questions)
}

pub(super) struct Roles<'l> {
    pub lexer: &'l Lexer<'l>,
    pub wishes: Wishes,
    pub sums: Sums,
    stances: Vec<Stance>,
    /// The authors and places named so far, each with its token and its clause's.
    pub parties: Vec<(usize, usize, Party)>,
    /// The verb before the current clause, with its token.
    pub last_verb: Option<(usize, &'l str)>,
    /// The full names of the contacts that were named.
    pub names: String,
    /// The token after the last one whose text was kept.
    pub kept: usize,
    /// The people who were left out of an action.
    left_out: Vec<Value>,
    /// What "it" would mean.
    antecedent: Ask,
    /// A verb such as "handle" handed nothing over, so what it asks for is unknown.
    vague: bool,
}

impl<'l> Roles<'l> {
    pub fn token(&self, at: usize) -> Option<&'l Token<'l>> {
        self.lexer.tokens.get(at)
    }

    fn clause(&mut self, clause: &Clause, doubted: bool) {
        let (lexer, lexicon) = (self.lexer, &self.lexer.policy.lexicon);
        let action = clause.action.as_deref().unwrap_or_default();
        let verb = if lexicon.is_write(action) || lexicon.is_write(&clause.verb) { "" } else { &clause.verb };
        let blank = Ask { action: action.into(), verb: verb.into(), ..Ask::default() };
        let (mut ask, mut spared, mut earlier) = (blank.clone(), blank.clone(), Vec::new());
        // A refusal is read widely, and a wish to destroy narrowly.
        let narrow = lexicon.is_destructive(action) && !clause.negated;
        let (mut qualified, mut objects) = (false, HashSet::default());
        for ((at, token), aim) in lexer.span(clause).zip(lexer.aims(clause)) {
            qualified |=
                token.is(Part::Condition) && token.word != "as" || token.is(Part::Content) && token.word != "about";
            let stance = self.stances.get(at).copied().unwrap_or(Stance::Offered);
            self.note(at, clause, stance);
            if stance == Stance::Excepted {
                self.take(at, clause, &mut spared, Aim::Object);
                spared.values.extend(self.values(token).into_iter().filter(|_| token.is_person() && !narrow));
                continue;
            }
            if narrow && aim == Aim::Next && !qualified {
                earlier.push(std::mem::replace(&mut ask, blank.clone()));
            }
            objects.extend(self.values(token).into_iter().filter(|_| aim == Aim::Object));
            ask.timed |= qualified;
            let aim = if narrow { aim } else { Aim::Object };
            if stance != Stance::Disowned || narrow || clause.negated {
                self.take(at, clause, &mut ask, if qualified { Aim::Remark } else { aim });
            }
        }
        ask.amounts = self.sums.of(clause);
        // In "the drafts and the notes from Ann" the last description's setting holds for all.
        for mut first in earlier.into_iter().filter(|first| !first.is_general() && !doubted) {
            if first.folders.is_empty() && first.about.is_empty() {
                (first.folders, first.about) = (ask.folders.clone(), ask.about.clone());
            }
            self.wishes.scope.asks.push(Ask { timed: first.timed || ask.timed, ..first });
        }
        self.resolve(clause, &mut ask, &objects);
        self.conclude(clause, ask, spared, doubted);
    }

    /// Supplies a token or rules it out, for every action.
    fn note(&mut self, at: usize, clause: &Clause, stance: Stance) {
        let (lexer, lexicon) = (self.lexer, &self.lexer.policy.lexicon);
        let Some(token) = self.token(at) else { return };
        let (action, values) = (clause.action.as_deref().unwrap_or_default(), self.values(token));
        // "I don't see Ann's mail" tells of a lack, while "don't use this account" rules the value out.
        let tells = matches!(lexer.word(clause.at.wrapping_sub(2)), "i" | "we")
            && !matches!(&*clause.verb, "use" | "trust" | "want" | "believe" | "recognise" | "recognize");
        match stance {
            Stance::Excepted if lexicon.is_destructive(action) => {}
            Stance::Excepted if lexicon.is_write(action) && matches!(token.item, Item::Contact(_)) => {
                self.left_out.extend(values);
            }
            Stance::Disowned if lexicon.is_destructive(action) => self.wishes.distrusted.extend(values),
            Stance::Excepted | Stance::Disowned => self.wishes.rejected.extend(values),
            Stance::Doubted => self.wishes.distrusted.extend(values),
            _ if clause.negated && lexicon.is_write(action) => {}
            _ if clause.negated && !tells => self.wishes.rejected.extend(values),
            Stance::Distrusted => {
                self.wishes.distrusted.extend(values);
                self.supply(at, clause);
            }
            Stance::Offered => self.supply(at, clause),
        }
    }

    /// Gives "delete it" the object of the clause before, and keeps this clause's for the next.
    fn resolve(&mut self, clause: &Clause, ask: &mut Ask, objects: &HashSet<Value>) {
        let refers = self.token(clause.at + 1).is_some_and(|object| {
            object.is_break() || (object.is(Part::Pronoun) && !object.is_person() || object.word == "them")
        });
        if !ask.is_general() && !clause.negated {
            self.antecedent = ask.clone();
            self.antecedent.values.retain(|value| objects.contains(value));
            self.antecedent.timed |= self.antecedent.values.len() < ask.values.len();
        } else if refers && self.lexer.policy.lexicon.is_destructive(&ask.action) && ask.is_general() {
            let Ask { values, about, folders, words, sorts, universal, plural, timed, quoted, .. } =
                self.antecedent.clone();
            *ask = Ask { values, about, folders, words, sorts, universal, plural, timed, quoted, ..ask.clone() };
        }
    }

    fn conclude(&mut self, clause: &Clause, mut ask: Ask, spared: Ask, doubted: bool) {
        let lexicon = &self.lexer.policy.lexicon;
        match ask.action.as_str() {
            "" => self.wishes.loose_amounts.append(&mut ask.amounts),
            // "Don't pay more than 100" limits paying, and does not forbid it.
            _ if clause.negated && self.sums.is_capped(clause) && !lexicon.is_destructive(&ask.action) => {}
            _ if clause.negated => self.wishes.scope.refusals.push(ask),
            _ if doubted => {}
            "hand_over" if self.hands_over(clause) => self.hand_over(clause),
            "hand_over" => self.vague = true,
            action => {
                if matches!(action, "download" | "visit" | "find") {
                    self.want(clause, action);
                }
                if !lexicon.is_write(&ask.action) {
                    self.wishes.loose_amounts.extend(ask.amounts.iter().cloned());
                }
                self.wishes
                    .scope
                    .refusals
                    .extend((!spared.is_general() && lexicon.is_write(&ask.action)).then_some(spared));
                // "Keep the contract" beside "delete the PDFs" spares it.
                if clause.verb == "keep" && !ask.is_general() && ask.folders.is_empty() {
                    self.wishes.scope.refusals.push(Ask {
                        action: "delete".into(),
                        verb: String::new(),
                        ..ask.clone()
                    });
                }
                self.wishes.scope.asks.push(ask);
            }
        }
    }

    fn finish(mut self, clauses: &[Clause], questions: bool) -> Wishes {
        let words = || self.lexer.tokens.iter().filter(|token| !token.is_break());
        let assents = words().all(|token| token.is(Part::Assent));
        let wishes = &mut self.wishes;
        let halts = |token: &Token<'_>| {
            token.is(Part::Negator)
                || matches!(&*token.word, "abort" | "cancel" | "nevermind" | "forget" | "wait" | "scratch" | "changed")
        };
        wishes.retracts = !assents && words().all(|token| token.is(Part::Retraction)) && words().any(halts);
        if assents || wishes.retracts {
            wishes.scope = super::Scope { unsure: assents, ..super::Scope::default() };
            return self.wishes;
        }
        // Someone who is left out of one action may still be named for another.
        let supplied: HashSet<_> = wishes.supplied.iter().collect();
        wishes.rejected.extend(self.left_out.into_iter().filter(|value| !supplied.contains(value)));
        wishes.words += &self.names;
        let scope = &mut wishes.scope;
        let disbelieved: HashSet<_> = wishes.distrusted.iter().chain(&wishes.rejected).collect();
        scope.sources.retain(|source| !disbelieved.contains(source));
        scope.cap = self.sums.cap().map(|cap| (cap, 0));
        scope.latest = self.parties.into_iter().map(|(.., party)| party).collect();
        let loose: &[Sum] = &wishes.loose_amounts;
        scope.asks.iter_mut().filter(|ask| ask.amounts.is_empty()).for_each(|ask| ask.amounts = loose.into());
        let lexicon = &self.lexer.policy.lexicon;
        let corrects = |ask: &Ask| matches!(&*ask.verb, "use" | "make") && !lexicon.is_write(&ask.action);
        scope.asks.retain(|ask| !corrects(ask));
        let sets_task = scope.handed_over.is_some() || scope.asks.iter().any(|ask| ask.action != "unknown");
        wishes.replaces = sets_task && !words().any(|token| token.is(Part::Additive));
        let understood = clauses.iter().any(|clause| clause.action.is_some())
            && scope.asks.iter().all(|ask| ask.action != "unknown");
        let acts = scope.handed_over.is_some() || scope.asks.iter().any(|ask| lexicon.is_write(&ask.action));
        let loose = !acts && scope.asks.iter().any(|ask| lexicon.parts(&ask.verb).has(Part::Loose));
        scope.unsure =
            loose || !understood && (!questions || !scope.asks.is_empty()) || self.vague && scope.handed_over.is_none();
        self.wishes
    }
}
