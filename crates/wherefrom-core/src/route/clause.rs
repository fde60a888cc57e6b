//! Finds the verbs that are addressed to the agent, and the words that each governs.

use std::{ops::Range, sync::Arc};

use super::{
    lexicon::{Lexicon, Part, is_slip},
    mood::Mood,
    token::{Item, Lexer, REACH, Token},
};

/// A verb addressed to the agent, or a stretch with none.
#[derive(Clone, Debug, Default)]
pub(super) struct Clause {
    /// What the verb asks for.
    pub action: Option<Arc<str>>,
    /// The verb in its base form.
    pub verb: String,
    /// The verb's own token.
    pub at: usize,
    /// The tokens that it governs.
    pub span: Range<usize>,
    pub negated: bool,
    /// Someone else's wish that the user passes on: "Ann asked me to".
    pub reported: bool,
}

/// What is known at a point in a sentence.
#[derive(Clone, Copy, Default)]
struct State {
    /// A verb here would be addressed to the agent.
    expects: bool,
    /// Only a joiner or a comma led here, so a noun could stand here as well.
    joined: bool,
    negated: bool,
    /// Inside a question or a message's content, where verbs ask for nothing.
    muted: bool,
    conditional: bool,
    reported: bool,
    /// The last verb hands its infinitive to someone else.
    relays: bool,
    /// The sentence has had a word other than a lead-in since its last pause.
    begun: bool,
}

pub(super) struct Parser<'t> {
    pub lexicon: &'t Lexicon,
    pub lexer: &'t Lexer<'t>,
}

impl Parser<'_> {
    /// The clauses, and whether the request asks a question.
    pub fn clauses(&self, moods: &[Mood]) -> (Vec<Clause>, bool) {
        let start = State { expects: true, ..State::default() };
        let (mut clauses, mut state, mut questions) = (vec![Clause::default()], start, false);
        let (mut sentence, mut mentioned) = (0, 0);
        for ((at, token), mood) in self.lexer.tokens.iter().enumerate().zip(moods) {
            if token.word == "to" && at >= mentioned && !state.negated && !state.muted {
                let governor = clauses.last().filter(|clause| clause.action.is_some());
                mentioned = self.lexer.mentions_until(at, governor).unwrap_or(mentioned);
            }
            if *mood == Mood::Forbidden && (!state.negated || self.word(at.wrapping_sub(1)) == "you") {
                state = State { negated: true, expects: true, ..state };
            }
            let meant = state.negated || at >= mentioned && *mood == Mood::Meant;
            let mut begin = |clause: Clause| {
                clauses.last_mut().into_iter().for_each(|last| last.span.end = clause.span.start.max(last.span.start));
                clauses.push(clause);
            };
            if let Item::Stop = token.item {
                questions |= token.word == "?" && state.reported;
                (state, sentence) = (start, at + 1);
                begin(Clause { span: sentence..sentence, at: sentence, ..Clause::default() });
            } else if let Some(clause) = self.verb(at, sentence, state).filter(|_| meant) {
                let relays = self.lexicon.parts(&clause.verb).has(Part::Relay);
                state =
                    State { negated: state.negated, reported: state.reported, relays, begun: true, ..State::default() };
                begin(clause);
            } else {
                let next = self.advance(state, at);
                questions |= next.muted && !state.muted && !state.begun;
                if state.negated && !next.negated {
                    begin(Clause { span: at..at, at, ..Clause::default() });
                }
                state = next;
            }
        }
        (clauses, questions)
    }

    pub fn token(&self, at: usize) -> Option<&Token<'_>> {
        self.lexer.tokens.get(at)
    }

    pub fn word(&self, at: usize) -> &str {
        self.token(at).map_or("", |token| &token.word)
    }

    pub fn is(&self, at: usize, part: Part) -> bool {
        self.token(at).is_some_and(|token| token.is(part))
    }

    /// The state after a token that is no verb.
    fn advance(&self, state: State, at: usize) -> State {
        let Some(token) = self.token(at) else { return state };
        let (word, before, after) = (token.word.as_str(), at.wrapping_sub(1), self.word(at + 1));
        let plain = State { expects: false, joined: false, begun: true, ..state };
        if token.is_break() {
            // "Don't delete, move or rename it" is one negation; "don't delete it, move it" is not.
            let leads = before.wrapping_sub(1);
            let verbal = !self.is(before, Part::Noun)
                || self.is(leads, Part::Negator)
                || self.token(leads).is_some_and(Token::is_break);
            let listing = self.lexicon.verb(self.word(before)).is_some() && verbal || self.lists_on(at);
            let quoting = state.muted && word == ":";
            return State {
                expects: true,
                joined: state.begun && !state.conditional && !state.muted,
                negated: state.negated && listing,
                muted: quoting,
                ..State::default()
            };
        }
        let asks_you = matches!(word, "can" | "could" | "would" | "will") && matches!(after, "you" | "u" | "ya");
        let inverted = token.is(Part::Auxiliary)
            && (matches!(after, "i" | "we" | "he" | "she" | "they" | "it")
                || (matches!(word, "do" | "have") && after == "you")
                || (word != "do" && self.token(at + 1).is_some_and(Token::is_person)));
        let wish = word == "can" && after == "i" && matches!(self.word(at + 2), "get" | "have");
        match word {
            _ if asks_you && !(state.muted && self.is(before, Part::Question)) => {
                State { expects: true, begun: true, ..State::default() }
            }
            // "Why don't you", "would it be possible to" and "is there any way to" are requests.
            "why" if matches!(after, "don't" | "dont" | "not") => State { expects: true, ..state },
            "don't" | "dont" | "not" if self.word(before) == "why" => state,
            "possible" | "chance" if state.muted && self.word(before.wrapping_sub(1)) != "is" => {
                State { expects: true, begun: true, ..State::default() }
            }
            _ if wish => State { expects: true, ..plain },
            "i" if self.word(before) == "can" && state.expects => state,
            _ if token.is(Part::Unnegator) && state.negated => State { negated: false, ..plain },
            _ if token.is(Part::Negator) || self.is_slip_of_negator(token) => {
                // "Not" before a thing ("not to Ann", "no rush") negates no verb.
                let bare = matches!(word, "not" | "no")
                    && !state.expects
                    && !matches!(after, "need" | "to")
                    && !matches!(self.word(before), "do" | "should" | "must" | "rather");
                let bare = bare || word == "without" && !after.ends_with("ing");
                let interjection =
                    after == "mind" || word == "no" && !matches!(after, "need" | "more") && !after.ends_with("ing");
                if bare || interjection {
                    plain
                } else {
                    State { expects: true, joined: false, negated: true, begun: true, ..state }
                }
            }
            _ if token.is(Part::Condition) && !state.begun => State { conditional: true, ..plain },
            "if" => State { muted: state.muted || self.asks_whether(at), conditional: true, ..plain },
            _ if (token.is(Part::Question) || inverted) && !state.begun => State { muted: true, ..plain },
            "that" if state.relays => State { muted: true, ..plain },
            "about" | "re" | "regarding" => plain,
            _ if token.is(Part::Content) => State { muted: true, ..plain },
            "to" => {
                let wished = (at.saturating_sub(3)..at).any(|earlier| {
                    self.is(earlier, Part::Says)
                        && (self.word(earlier).ends_with(['s', 'd'])
                            || self.token(earlier.wrapping_sub(1)).is_some_and(Token::is_person))
                });
                let own = self.is(at + 1, Part::Writing) && self.is(at + 2, Part::Compound)
                    || after == "do" && self.word(at + 2) == "so"
                    || self.word(before) == "have" && matches!(self.word(before.wrapping_sub(1)), "i" | "we");
                State {
                    expects: !own,
                    joined: false,
                    muted: state.muted || state.relays,
                    reported: state.reported || wished,
                    ..plain
                }
            }
            "but" | "then" | "just" | "instead" | "so" | "please" | "pls" | "plz"
                if state.begun && !(state.negated && state.expects && self.word(before) != "and") =>
            {
                State { expects: true, joined: word == "but", begun: true, ..State::default() }
            }
            "and" if state.relays || state.muted => State {
                expects: true,
                joined: true,
                muted: state.muted
                    && !self.is(at + 2, Part::Pronoun)
                    && !self.is(at + 2, Part::Determiner)
                    && (state.relays || !matches!(after, "reply" | "respond" | "answer" | "write")),
                relays: false,
                ..state
            },
            _ if token.is(Part::Joiner) => State { expects: true, joined: state.begun, ..state },
            "you" | "u" if matches!(after, "should" | "can" | "must" | "may" | "could") => {
                State { expects: true, joined: false, ..state }
            }
            "me" | "us" if matches!(self.word(before), "help") => State { expects: true, joined: false, ..state },
            "need" | "want" | "like"
                if !state.negated && matches!(self.word(before), "i" | "we" | "i'd" | "would" | "") =>
            {
                plain
            }
            _ if state.expects
                && (token.is(Part::LeadIn)
                    || word.ends_with("ly")
                    || is_slip(word, "please")
                    || is_slip(word, "could")) =>
            {
                state
            }
            // A list's numbers and a greeting's name do not start the sentence.
            _ if !state.begun && matches!(token.item, Item::Figure(_, false)) => state,
            _ => plain,
        }
    }

    fn is_slip_of_negator(&self, token: &Token<'_>) -> bool {
        let word = token.word.replace('\'', "");
        token.is_word()
            && !self.lexicon.knows(&token.word)
            && !matches!(&*word, "done" | "lever" | "ever" | "fever" | "newer" | "font" | "front")
            && ["dont", "never", "donot"].iter().any(|negator| {
                word.starts_with(|c| negator.starts_with(c)) && strsim::osa_distance(&word, negator) <= 1
            })
    }

    /// Whether the words after a comma run on to an "or", as in a list.
    fn lists_on(&self, at: usize) -> bool {
        let rest = self.lexer.tokens.iter().skip(at + 1).take(8).take_while(|token| !matches!(token.item, Item::Stop));
        rest.take_while(|token| !matches!(&*token.word, "just" | "but" | "only" | "instead"))
            .any(|token| matches!(&*token.word, "or" | "nor"))
    }

    /// Whether an "if" means "whether": "check if", "tell me if".
    fn asks_whether(&self, at: usize) -> bool {
        (at.saturating_sub(2)..at)
            .any(|earlier| matches!(self.word(earlier), "check" | "see" | "know" | "tell" | "ask" | "out" | "sure"))
    }

    /// The clause that starts here, if the token is a verb addressed to the agent.
    fn verb(&self, at: usize, sentence: usize, state: State) -> Option<Clause> {
        let token = self.token(at).filter(|token| token.is_word() && !token.possessive && !state.muted)?;
        let (before, next) = (self.token(at.wrapping_sub(1)).filter(|_| at > sentence), self.token(at + 1)?);
        let clause = |verb: &str, action, span: usize| {
            Some(Clause {
                action: Some(action),
                verb: verb.into(),
                at,
                span: span..at,
                negated: state.negated,
                reported: state.reported,
            })
        };
        let previous = before.map_or("", |before| &before.word);
        let ending = if previous == "needs" && token.word.ends_with("ing") { "ing" } else { "ed" };
        if let Some(verb) =
            self.lexicon.base_form(&token.word, ending).filter(|_| self.lexicon.phrases(&token.word).is_empty())
        {
            let start = self.passive_subject(at, sentence)?;
            let action = self.action(verb, at, start, true).filter(|action| self.lexicon.is_write(action))?;
            let negated = state.negated
                || (start..at).any(|at| self.is(at, Part::Negator) || matches!(self.word(at), "doesn't" | "doesnt"));
            return clause(verb, action, start).map(|clause| Clause { negated, ..clause });
        }
        let has_object = matches!(&*next.word, "what" | "whatever" | "anything" | "something" | "whoever" | "whomever")
            || next.is(Part::Determiner)
            || next.is(Part::Pronoun)
            || next.is_person()
            || !(next.is_word() || next.is_break());
        let gerund = (state.expects && (has_object || state.negated)) || matches!(previous, "by" | "mind" | "start");
        let verb =
            self.lexicon.verb(&token.word).or_else(|| self.lexicon.base_form(&token.word, "ing").filter(|_| gerund));
        let Some(verb) = verb else {
            // A word that the lexicon lacks can still ask for the tool that is named after it.
            let opens = state.expects
                && !state.joined
                && has_object
                && !self.lexicon.knows(&token.word)
                && token.word.is_ascii();
            return clause(&token.word, "unknown".into(), at).filter(|_| {
                opens && previous != "to" && !self.is_slip_of_negator(token) && !token.word.ends_with("ly")
            });
        };
        let noun = self.lexicon.is_noun(verb) && token.word == verb;
        let wish = matches!(verb, "want" | "need" | "like")
            && matches!(previous, "i" | "we" | "i'd" | "would" | "also" | "just");
        let addressed = if state.expects {
            let particle = matches!(&*next.word, "to" | "back" | "on" | "with" | "up");
            let bare = next.is_break()
                && matches!(verb, "reply" | "push" | "commit" | "checkout" | "refund" | "sync" | "comment");
            !noun
                || (!self.opens_noun(at)
                    && (!state.joined || has_object || particle || bare)
                    && (previous != "to" || !next.is_break() || bare))
        } else {
            wish || (gerund && token.word != verb)
                || (has_object
                    && token.word == verb
                    && before.is_some_and(|before| self.ends_thought(before, next, state)))
        };
        let action = self.action(verb, at, sentence, false).filter(|_| addressed)?;
        if &*action == "hand_over" && !state.expects && !(state.conditional && verb == "do") {
            return None;
        }
        clause(verb, action, at)
    }

    /// Whether a verb can follow this token in a request typed without punctuation.
    fn ends_thought(&self, before: &Token<'_>, next: &Token<'_>, state: State) -> bool {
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
            && !matches!(&*before.word, "you" | "u" | "me")
    }

    /// Whether the word starts a noun phrase: "order history", "email from Ann says".
    fn opens_noun(&self, at: usize) -> bool {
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
    fn passive_subject(&self, at: usize, sentence: usize) -> Option<usize> {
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
