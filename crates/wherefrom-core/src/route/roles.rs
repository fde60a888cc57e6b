//! Gives each value, person and path in a request its role: target, source, destination, or rejected.

use super::{
    Ask, Want, Wishes,
    clause::Clause,
    lexicon::{Part, stem},
    token::{Item, Lexer, Token},
};
use crate::value::{Amount, Class, Value};

/// How many words after "not" or "except" are rejected.
const REJECTION_REACH: usize = 6;

pub(super) fn assign(lexer: &Lexer<'_>, clauses: &[Clause], questions: bool) -> Wishes {
    let blocks = lexer.blocks.iter().map(|block| (*block).into()).collect();
    let mut roles = Roles {
        lexer,
        wishes: Wishes { blocks, ..Wishes::default() },
        antecedent: Ask::default(),
        vague_hand_over: false,
    };
    for clause in clauses {
        // "Ann wants me to pay; is that right?" passes on a wish without making it.
        roles.clause(clause, questions && clause.reported);
    }
    roles.finish(clauses, questions)
}

struct Roles<'l> {
    lexer: &'l Lexer<'l>,
    wishes: Wishes,
    /// What "it" would mean.
    antecedent: Ask,
    /// "Do it" hands over only if the request has said to whom.
    vague_hand_over: bool,
}

impl<'l> Roles<'l> {
    fn token(&self, at: usize) -> Option<&'l Token<'l>> {
        self.lexer.tokens.get(at)
    }

    fn clause(&mut self, clause: &Clause, doubted: bool) {
        let lexicon = &self.lexer.policy.lexicon;
        let action = clause.action.as_deref().unwrap_or_default();
        let verb = if lexicon.is_write(action) || lexicon.is_write(&clause.verb) { "" } else { &clause.verb };
        let mut ask = Ask { action: action.into(), verb: verb.into(), ..Ask::default() };
        let mut spared = ask.clone();
        let (mut rejecting, mut qualified) = (0_usize, false);
        for (at, token) in clause.span.clone().zip(self.lexer.tokens.get(clause.span.clone()).unwrap_or_default()) {
            let after = self.token(at + 1).map_or("", |next| &next.word);
            let rejects = token.is(Part::Exception)
                || matches!(
                    (&*token.word, after),
                    ("instead", "of") | ("rather" | "other", "than") | ("apart", "from") | ("ignore" | "disregard", _)
                )
                || (token.word == "but" && ask.universal)
                || (matches!(&*token.word, "not" | "never")
                    && !matches!(after, "sure" | "only" | "more" | "over" | "exceed"))
                || (matches!(&*token.word, "keep" | "leave") && lexicon.is_destructive(action));
            rejecting = match () {
                () if rejects => REJECTION_REACH,
                () if matches!(token.item, Item::Stop)
                    || (token.is_break()
                        && rejecting < REJECTION_REACH
                        && self.token(at + 1).is_some_and(Token::is_word))
                    || matches!(&*token.word, "but" | "then") =>
                {
                    0
                }
                () if matches!(&*token.word, "or" | "and" | "nor") && rejecting > 0 => 3,
                () if !token.is_word() => rejecting,
                () => rejecting.saturating_sub(1),
            };
            qualified |=
                token.is(Part::Condition) && token.word != "as" || token.is(Part::Content) && token.word != "about";
            if rejecting > 0 {
                self.take(at, clause, &mut spared, true);
                self.wishes.rejected.extend(self.values(token).into_iter().filter(|_| !lexicon.is_destructive(action)));
            } else if clause.negated {
                self.take(at, clause, &mut ask, at != clause.at && !qualified);
                // "Don't use this account" and "don't trust Ann's mail" rule the value out for every action.
                self.wishes.rejected.extend(self.values(token).into_iter().filter(|_| !lexicon.is_write(action)));
            } else {
                self.supply(at, clause);
                self.take(at, clause, &mut ask, at != clause.at && !qualified);
            }
        }
        self.conclude(clause, ask, spared, doubted);
    }

    fn conclude(&mut self, clause: &Clause, mut ask: Ask, spared: Ask, doubted: bool) {
        let lexicon = &self.lexer.policy.lexicon;
        let object = self.token(clause.at + 1);
        let refers = object.is_some_and(|object| {
            object.is_break() || (object.is(Part::Pronoun) && !object.is_person() || object.word == "them")
        });
        let own = ask.clone();
        if refers && lexicon.is_destructive(&ask.action) && ask.is_general() {
            let Ask { values, about, folders, words, sorts, universal, timed, .. } = self.antecedent.clone();
            ask = Ask { values, about, folders, words, sorts, universal, timed, ..ask };
        }
        if !own.is_general() && !clause.negated {
            self.antecedent = own;
        }
        let scope = &mut self.wishes.scope;
        match ask.action.as_str() {
            "" => self.wishes.loose_amounts.append(&mut ask.amounts),
            _ if clause.negated => scope.refusals.push(ask),
            _ if doubted => {}
            "hand_over" if refers && matches!(&*clause.verb, "do" | "make" | "go") => self.vague_hand_over = true,
            "hand_over" => scope.handed_over = Some(0),
            action => {
                if matches!(action, "download" | "visit" | "find") {
                    self.want(clause, action);
                }
                if !lexicon.is_write(&ask.action) {
                    self.wishes.loose_amounts.extend(&ask.amounts);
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

    /// The values that a token stands for.
    fn values(&self, token: &Token<'_>) -> Vec<Value> {
        let written = self.lexer.text.get(token.range.clone()).unwrap_or_default();
        match &token.item {
            Item::Value(value) if value.class == Class::Id => vec![value.clone(), Value::account(written)],
            Item::Value(value) => vec![value.clone()],
            Item::Figure(..)
                if written.starts_with(|c: char| c.is_ascii_digit())
                    && written.ends_with(|c: char| c.is_ascii_digit()) =>
            {
                vec![Value::account(written)]
            }
            Item::Quote(text) if !text.is_empty() => vec![Value::account(text), Value::exact(text)],
            Item::Contact(contact) => contact.values.clone(),
            _ => Vec::new(),
        }
    }

    /// The preposition that governs a token, past its articles, adjectives and fellow list members.
    fn preposition(&self, at: usize, clause: &Clause) -> Option<&'l Token<'l>> {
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

    /// Adds a token to an action's targets.
    fn take(&self, at: usize, clause: &Clause, ask: &mut Ask, describes: bool) {
        let Some(token) = self.token(at) else { return };
        let lexicon = &self.lexer.policy.lexicon;
        let preposition = self.preposition(at, clause);
        let contained = preposition.is_some_and(|word| word.is(Part::Container) || word.word == "of");
        ask.points |= token.is(Part::Pointer);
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
            Item::Figure(amount, money) if *money || self.is_bare_sum(at, clause) => ask.amounts.push(*amount),
            Item::Value(Value { class: Class::Path, text }) if contained => {
                ask.folders.push(self.lexer.policy.paths.base.join(text))
            }
            _ if !describes => {}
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
                None => ask.words.extend(lexicon.keywords(&token.word).map(Into::into)),
            },
            Item::Contact(_) | Item::Value(Value { class: Class::Email, .. })
                if token.possessive || contained || self.is_source(at) && clause.verb != "reply" =>
            {
                ask.about.extend(self.values(token));
            }
            Item::Quote(text) => {
                ask.quoted = true;
                ask.words.extend(lexicon.keywords(text).map(Into::into));
                ask.values.extend(self.values(token));
            }
            _ if contained && lexicon.is_destructive(&ask.action) => ask.about.extend(self.values(token)),
            _ => ask.values.extend(self.values(token)),
        }
    }

    /// Whether a number with no currency is the sum: "pay Ann 50", but not "pay invoice 4411".
    fn is_bare_sum(&self, at: usize, clause: &Clause) -> bool {
        let before = self.token(at.wrapping_sub(1));
        let leads = before.is_some_and(|before| {
            before.is_person()
                || at == clause.at + 1
                || matches!(&*before.word, "it" | "is" | "only" | "of" | "back" | "the" | "over" | "most" | "max")
        });
        let counts =
            self.token(at + 1).is_some_and(|after| after.is_word() && !self.lexer.policy.lexicon.knows(&after.word));
        leads && !counts && matches!(clause.action.as_deref(), Some("pay" | "refund" | "local") | None)
    }

    /// Whether the person at `at` is named as an author.
    fn is_source(&self, at: usize) -> bool {
        let Some(token) = self.token(at) else { return false };
        let mut before = (0..at).rev().take(6).filter_map(|at| self.token(at)).skip_while(|token| {
            token.is_person() && !token.is_word() || matches!(&*token.word, "and" | "or" | "," | "(" | "both")
        });
        let (first, second) =
            (before.next().map_or("", |token| &token.word), before.next().map_or("", |token| &token.word));
        let lexicon = &self.lexer.policy.lexicon;
        let (first, second) = (lexicon.verb(first).unwrap_or(first), lexicon.verb(second).unwrap_or(second));
        let after =
            || self.lexer.tokens.iter().skip(at + 1).take(6).take_while(|token| !matches!(token.item, Item::Stop));
        let helps = |token: &&Token<'_>| {
            !token.is_word() && token.word != ","
                || token.is(Part::Copula) && !token.is(Part::Preposition)
                || matches!(
                    &*token.word,
                    "to" | "just"
                        | "already"
                        | "and"
                        | "recently"
                        | "also"
                        | "been"
                        | "keeps"
                        | "apparently"
                        | "both"
                        | "each"
                )
        };
        let governed = matches!(first, "to" | "with" | "for" | "cc")
            || lexicon.phrases(first).iter().any(|phrase| lexicon.is_write(&phrase.action))
                && !lexicon.parts(first).has(Part::Writing)
                && !lexicon.parts(first).has(Part::LeadIn);
        let speaks = after().find(|token| !helps(token)).is_some_and(|verb| {
            verb.is(Part::Says)
                || (verb.is_word() && verb.word.ends_with("ed") && verb.word.len() > 4)
                || !verb.is(Part::Noun)
                    && ["emailed", "shared", "asked", "sent", "wants"]
                        .iter()
                        .any(|says| super::lexicon::is_slip(&verb.word, says))
        });
        let owns_writing = token.possessive && after().take(4).any(|token| token.is(Part::Writing));
        let answered = matches!(
            (second, first),
            ("reply" | "respond" | "back" | "according" | "replying", "to") | (_, "answer" | "per" | "as")
        );
        matches!(first, "from" | "by") || owns_writing || answered || (speaks && !governed)
    }

    /// Records what a token gives the agent, wherever it stands.
    fn supply(&mut self, at: usize, clause: &Clause) {
        let Some(token) = self.token(at) else { return };
        let (profile, policy) = (self.lexer.profile, self.lexer.policy);
        let values = self.values(token);
        self.wishes.words.extend([self.lexer.text.get(token.range.clone()).unwrap_or_default(), " "]);
        match &token.item {
            Item::Value(Value { class: Class::Path, text }) => {
                let preposition = self.preposition(at, clause);
                let reads = matches!(
                    clause.action.as_deref(),
                    None | Some(
                        "read"
                            | "find"
                            | "visit"
                            | "hand_over"
                            | "send"
                            | "add_key"
                            | "pay"
                            | "buy"
                            | "schedule"
                            | "post"
                            | "push"
                    )
                );
                let object = preposition.is_none() && !matches!(&*clause.verb, "copy" | "use" | "attach");
                let written = preposition.is_some_and(|word| {
                    word.is(Part::Destination) && clause.verb != "go" || !reads && word.word == "in"
                }) || !reads && object;
                let scope = &mut self.wishes.scope;
                if written { &mut scope.destinations } else { &mut scope.places }.push(policy.paths.base.join(text));
            }
            Item::Value(Value { class: Class::Id, text }) if text.contains(['.', '/']) || text.starts_with('.') => {
                let written = self.lexer.text.get(token.range.clone()).unwrap_or(text);
                self.wishes.scope.places.push(policy.paths.base.join(written));
                self.wishes
                    .supplied
                    .extend(profile.owns.iter().filter(|owned| owned.text.rsplit('/').next() == Some(text)).cloned());
            }
            Item::Value(Value { class: Class::Id, text }) => {
                self.wishes
                    .supplied
                    .extend(profile.owns.iter().filter(|owned| owned.text.rsplit('/').next() == Some(text)).cloned());
                self.wishes.scope.sources.extend(
                    values
                        .iter()
                        .filter(|_| self.is_source(at) && token.word.starts_with('@'))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
            Item::Contact(_) | Item::Value(Value { class: Class::Email, .. })
                if self.is_source(at) || self.is_spoken_of() =>
            {
                let aliases =
                    values.iter().filter_map(|value| profile.owner(value)).flat_map(|contact| &contact.values);
                self.wishes.scope.sources.extend(values.iter().chain(aliases).cloned());
            }
            Item::Word if token.is(Part::Oneself) => {
                self.wishes.supplied.extend(profile.me.values.iter().cloned());
                let plural = |token: &Token<'_>| token.is(Part::Owned) && token.word.ends_with('s');
                if self.lexer.tokens.iter().skip(at + 1).take(3).any(plural) {
                    self.wishes.supplied.extend(profile.owns.iter().cloned());
                }
            }
            _ => {}
        }
        if let Item::Contact(contact) = token.item {
            self.wishes.words.extend([&contact.name, " "]);
        }
        self.wishes.supplied.extend(values);
    }

    /// Whether the one person in the request comes back as "she asked" or "his mail".
    fn is_spoken_of(&self) -> bool {
        let tokens = || self.lexer.tokens.iter().take(200);
        let cue = |((lead, pronoun), next): ((&Token<'_>, &Token<'_>), &Token<'_>)| {
            // "Her email" is her address in "find her email", and her message in "in her email".
            let read = matches!(&*lead.word, "in" | "to" | "see" | "read" | "from" | "check" | "per");
            match &*pronoun.word {
                "he" | "she" => next.is(Part::Says),
                "his" | "her" | "their" => {
                    next.is(Part::Writing) && !next.is(Part::Compound) && (!next.is(Part::Contact) || read)
                        || matches!(&*next.word, "invoice" | "request")
                }
                _ => false,
            }
        };
        let mut people = tokens().filter(|token| token.is_person() && !token.is_word()).map(|token| &token.word);
        let first = people.next();
        (people.all(|person| Some(person) == first) || tokens().any(|token| token.word == "their"))
            && tokens().zip(tokens().skip(1)).zip(tokens().skip(2)).any(cue)
    }

    /// Notes a thing that the clause says to get, if it is not typed out.
    fn want(&mut self, clause: &Clause, action: &str) {
        let object = (clause.at + 1..clause.span.end)
            .filter_map(|at| self.token(at))
            .skip_while(|token| token.is(Part::Preposition) || token.word == "me");
        let object: Vec<_> = object
            .take_while(|token| {
                !(token.is_break() || token.is(Part::Preposition) || token.is(Part::Joiner) || token.is(Part::Pointer))
            })
            .collect();
        let Some(head) =
            object.last().filter(|head| head.is_word() && !object.iter().any(|token| token.is(Part::Oneself)))
        else {
            return;
        };
        let pointed = (clause.at..clause.span.end)
            .filter_map(|at| self.token(at))
            .any(|token| token.is(Part::Pointer) || token.is(Part::Container) || token.word == "on");
        let want = match action {
            "find" if head.is(Part::Contact) => Want { class: Class::Email, thing: None },
            "find" | "visit" if head.is(Part::Link) && pointed => Want { class: Class::Site, thing: None },
            "download" if !head.is(Part::Pronoun) => {
                Want { class: Class::Site, thing: Some(stem(head.word.as_str().into()).into()) }
            }
            _ => return,
        };
        self.wishes.scope.wants.push(want);
    }

    fn finish(mut self, clauses: &[Clause], questions: bool) -> Wishes {
        let words = || self.lexer.tokens.iter().filter(|token| !token.is_break());
        let assents = words().all(|token| token.is(Part::Assent));
        let wishes = &mut self.wishes;
        wishes.retracts = !assents && words().all(|token| token.is(Part::Retraction));
        if assents || wishes.retracts {
            wishes.scope = super::Scope { unsure: assents, ..super::Scope::default() };
            return self.wishes;
        }
        let scope = &mut wishes.scope;
        if self.vague_hand_over && !(scope.sources.is_empty() && scope.places.is_empty() && wishes.blocks.is_empty()) {
            scope.handed_over = Some(0);
        }
        let loose: &[Amount] = &wishes.loose_amounts;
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
        scope.unsure = loose
            || !understood && (!questions || !scope.asks.is_empty())
            || self.vague_hand_over && scope.handed_over.is_none();
        self.wishes
    }
}
