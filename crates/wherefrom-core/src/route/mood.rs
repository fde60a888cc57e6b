//! Finds the stretches of a request whose verbs are forbidden, taken back, or only mentioned.

use std::ops::Range;

use super::{
    clause::Clause,
    lexicon::Part,
    token::{Item, Lexer, REACH, Token},
};

/// How the user means the verbs of a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mood {
    Meant,
    /// They are spoken of, and ask for nothing.
    Mentioned,
    Forbidden,
}

/// The mood of each token, and whether the request opens by taking back the one before it.
pub(super) fn moods(lexer: &Lexer<'_>) -> (Vec<Mood>, bool) {
    let mut moods = vec![Mood::Meant; lexer.tokens.len()];
    let (mut done, mut taken_back, mut opens) = (0, 0, false);
    for at in 0..lexer.tokens.len() {
        let mut mark = |span: Range<usize>, mood: Mood| {
            moods.get_mut(span).into_iter().flatten().for_each(|old| *old = mood.max(*old));
        };
        if lexer.takes_back(at) {
            opens |=
                at < REACH && lexer.tokens.iter().take(at).all(|token| token.is_break() || token.is(Part::Retraction));
            mark(taken_back..at, Mood::Mentioned);
            taken_back = at;
        } else if at >= done {
            let forbidden = lexer.forbids_until(at).map(|end| (end, Mood::Forbidden));
            if let Some((end, mood)) = forbidden.or_else(|| Some((lexer.dictates_until(at)?, Mood::Mentioned))) {
                mark(at..end, mood);
                done = end;
            }
        }
    }
    (moods, opens)
}

impl Lexer<'_> {
    fn is_prohibition(&self, at: usize) -> bool {
        match self.word(at) {
            "don't" | "dont" | "never" | "mustn't" | "shouldn't" => self.word(at.wrapping_sub(1)) != "why",
            "not" => matches!(self.word(at.wrapping_sub(1)), "do" | "must" | "should" | "to" | "are"),
            _ => false,
        }
    }

    /// Whether the sentence ends here, or turns to what is wanted after all.
    fn turns(&self, at: usize) -> bool {
        self.token(at).is_some_and(|token| matches!(token.item, Item::Stop))
            || matches!(
                (self.word(at), self.word(at + 1)),
                ("but" | "just" | "instead" | "so", _) | ("can" | "could" | "would", "you")
            )
    }

    fn turn(&self, at: usize) -> usize {
        self.until(at, |at, _| self.turns(at))
    }

    /// Where a prohibition ends that stands apart from its verbs: by an aside, or as the heading of a list.
    fn forbids_until(&self, at: usize) -> Option<usize> {
        let (token, next) = (self.token(at)?, self.token(at + 1)?);
        if token.word == ":" || token.word == "\n" || token.word == "?" {
            let heading = self.phrase_start(at)..at;
            let negator = heading.clone().rfind(|&at| self.is(at, Part::Negator) && self.word(at) != "no")?;
            let heads = (negator + 1..at).all(|at| {
                let words = ["do", "to", "any", "of", "the", "following", "these", "this", "things", "ever", "you"];
                words.contains(&self.word(at))
            });
            let alone = self.word(negator) == "not" && !self.is_prohibition(negator) && negator + 1 == at;
            let conditional = heading.clone().any(|at| self.is(at, Part::Condition));
            let bare = token.word == ":" || token.word == "\n" && self.word(at + 1) == "-";
            return (heads && bare && !alone && !conditional).then(|| self.list_end(at));
        }
        let emphatic = token.word == "no"
            && matches!(self.word(at.wrapping_sub(1)), "under" | "on" | "in" | "by" | "at" | "for")
            && ["circumstance", "account", "case", "means", "event", "way", "point", "condition", "time", "reason"]
                .iter()
                .any(|word| next.means(word));
        let aside = self.is_prohibition(at)
            && (matches!(next.item, Item::Pause) && !matches!(&*next.word, ":" | "\n")
                || next.word == "ever"
                || next.is(Part::Preposition) && matches!(self.word(at + 2), "any" | "the" | "a"));
        let heads_list = |end: usize| (at..end).find(|&at| self.word(at) == ":");
        (emphatic || aside).then(|| self.turn(at + 1)).map(|end| heads_list(end).map_or(end, |at| self.list_end(at)))
    }

    /// The end of what a colon introduces: the rest of its sentence, or the lines below it.
    fn list_end(&self, colon: usize) -> usize {
        let start = self.token(colon).map_or(0, |token| token.range.start);
        let rest = self.text.get(start..).unwrap_or_default();
        let below = rest.trim_start_matches([':', ' ', '*', '\r']);
        if !below.starts_with('\n') {
            return self.turn(colon + 1);
        }
        let items = below.trim_start();
        let bulleted = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit() || "-*•–".contains(c));
        let listed = |line: &&str| match bulleted(items) {
            true => bulleted(line) || line.trim().is_empty() || line.starts_with(' '),
            false => !line.trim().is_empty() && !line.trim_end().ends_with(':'),
        };
        let length: usize = items.split_inclusive('\n').take_while(listed).map(str::len).sum();
        self.until(colon + 1, |_, token| token.range.start >= self.text.len() - items.len() + length)
    }

    /// Where the text of a message ends that the user dictates: "send Ann this note: …".
    fn dictates_until(&self, at: usize) -> Option<usize> {
        let heading = || self.phrase_start(at)..at;
        let sends =
            |at: usize| matches!(self.word(at), "reply" | "tell" | "text" | "email" | "message" | "write" | "draft");
        let addressed = || {
            heading().take(2).any(|at| sends(at) && self.word(at + 1) != "from")
                && self.token(at.wrapping_sub(1)).is_some_and(Token::is_person)
        };
        let shown = || {
            let mut words = heading().skip_while(|&at| self.is(at, Part::LeadIn));
            words.next().is_some_and(|at| self.policy.lexicon.always_writes(self.word(at)) || sends(at))
                && words
                    .any(|at| self.is(at, Part::Message) && self.word(at + 1) != "from" || self.is(at, Part::Content))
        };
        let dictates = self.word(at) == ":" && (addressed() || shown());
        let resumes = |at: usize, token: &Token<'_>| {
            token.is_break() && matches!(self.word(at + 1), "then" | "also" | "afterwards" | "finally")
                || token.word == "." && self.word(at + 1) == "and"
                || token.word == "\n" && self.word(at + 1) == "\n"
        };
        let quoted =
            (at + 1..at + 3).any(|at| self.token(at).is_some_and(|token| matches!(token.item, Item::Quote(_))));
        (dictates && !quoted).then(|| self.until(at + 3, resumes))
    }

    /// Whether a remark starts here that takes back what came before: "actually no, don't", "scratch that".
    fn takes_back(&self, at: usize) -> bool {
        if at > 0 && !self.token(at - 1).is_some_and(Token::is_break) {
            return false;
        }
        let belongs = |at: &usize| {
            self.is(*at, Part::Retraction) || self.token(*at).is_some_and(|token| matches!(token.item, Item::Pause))
        };
        let run = at + (at..at + REACH).take_while(belongs).count();
        let Some(end) = (at..=run).rfind(|&at| self.token(at).is_some_and(Token::is_break)) else { return false };
        // "Scratch that, make it 30" takes back the sum, and not the action.
        let corrects = matches!((self.word(end + 1), self.word(end + 2)), ("make", "it" | "that"))
            || self.token(end + 1).is_some_and(|token| matches!(token.item, Item::Figure(..)));
        if corrects && at > 0 {
            return false;
        }
        let ends_sentence = self.token(end).is_some_and(|token| matches!(token.item, Item::Stop));
        let says = |words: &[&str]| (at..end).any(|at| words.contains(&self.word(at)));
        let hesitates = says(&["actually", "no", "wait", "sorry"]);
        match (at..end).find(|&at| self.is_prohibition(at)) {
            Some(at) if matches!(self.word(at + 1), "mind" | "do" | "bother") => self.word(end) != ":",
            Some(at) => {
                let alone = self.token(at + 1).is_some_and(Token::is_break) || self.word(at + 1) == "please";
                alone && (ends_sentence && self.word(end - 1) != ":" || hesitates)
            }
            None => {
                says(&["scratch", "nevermind", "changed"])
                    || says(&["forget"]) && says(&["it", "that"])
                    || hesitates && says(&["cancel", "stop", "abort"])
            }
        }
    }

    /// Whether the user goes on to ask for what they have told of: "…, please do so".
    fn is_taken_up(&self, verb: usize) -> bool {
        (verb..verb + REACH).take_while(|&at| !self.is(at, Part::Negator) && !self.is(at, Part::Question)).any(|at| {
            let addressed = matches!(self.word(at - 1), "please" | "pls" | "so" | "," | ".")
                || self.word(at - 1) == "you" && self.is(at - 2, Part::LeadIn);
            addressed && matches!((self.word(at), self.word(at + 1)), ("do", "it" | "that" | "so") | ("go", "ahead"))
        })
    }

    /// Where an infinitive's stretch ends, if the "to" at `at` only speaks of it. `governor` is the sentence's last
    /// verb that was addressed to the agent.
    pub(super) fn mentions_until(&self, at: usize, governor: Option<&Clause>) -> Option<usize> {
        let verb = if self.word(at + 1).ends_with("ly") { at + 2 } else { at + 1 };
        self.policy.lexicon.verb(self.word(verb))?;
        let start = self.phrase_start(at);
        let governor = governor.filter(|governor| governor.at >= start);
        let (before, own) = (at.wrapping_sub(1), |at| matches!(self.word(at), "i" | "we" | "i'd" | "i've" | "i'm"));
        let near = || start.max(at.saturating_sub(5))..at;
        if governor.is_none() && self.is_taken_up(verb) {
            return None;
        }
        let reporter = near().rfind(|&at| {
            let inflected =
                self.word(at) != "need" && ["s", "d", "ing"].iter().any(|ending| self.word(at).ends_with(ending));
            let named = self.token(at.wrapping_sub(1)).is_some_and(Token::is_person);
            let tells = self.is(at, Part::Wish) || self.is(at, Part::Says) && matches!(self.word(at + 1), "me" | "us");
            (tells || matches!(self.word(at), "says" | "said" | "saying"))
                && (inflected || named)
                && !near().any(|earlier| earlier < at && own(earlier))
                && governor.is_none_or(|governor| governor.at != at && governor.verb != "use")
        });
        if let Some(reporter) = reporter {
            // The user passes on the wish of someone they know. Anyone else's is only told of.
            let known = self.token(start).is_some_and(Token::is_person)
                || (start..reporter)
                    .any(|at| self.token(at).is_some_and(|token| matches!(token.item, Item::Contact(_))))
                || (start..reporter).any(|at| matches!(self.word(at), "my" | "our" | "he" | "she"));
            let relative = (start..reporter).any(|at| self.is(at, Part::Message) && self.word(at + 1) != "from");
            // What they want may run on through a list, until the user turns to it themselves.

            let resumes = |at: usize, token: &Token<'_>| {
                self.turns(at)
                    || token.is_break() && matches!(self.word(at + 1), "do" | "please" | "pls" | "go" | "follow")
            };
            return (!known || relative || governor.is_some()).then(|| self.until(at, resumes));
        }
        let unable = near().rev().take_while(|&at| !self.is(at, Part::Joiner)).any(|at| self.is(at, Part::Inability));
        let wanted = self.is(before, Part::Intent) || at == start;
        let noted =
            matches!(self.word(before), "note" | "reminder" | "memo" | "self" | "myself" | "task" | "todo" | "down");
        let purpose = !noted
            && governor.is_some_and(|governor| {
                let relays = governor.action.as_deref() == Some("send") && governor.at + 2 == at;
                let tells = self.policy.lexicon.parts(&governor.verb).has(Part::Telling);
                !(relays || tells || matches!(&*governor.verb, "draft" | "write"))
            });
        let pause = |_: usize, token: &Token<'_>| token.is_break() || matches!(&*token.word, "then" | "so" | "but");
        (unable || !wanted && !purpose).then(|| self.until(at, pause))
    }
}
