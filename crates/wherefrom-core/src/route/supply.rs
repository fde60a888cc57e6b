//! Records what a request gives the agent: values, sources, places, and things to get from there.

use super::{
    Party, Want,
    clause::Clause,
    lexicon::{Part, stem},
    roles::Roles,
    token::{Item, Token},
};
use crate::value::{AbsolutePath, Class, Value};

impl Roles<'_> {
    /// The values that a token stands for.
    pub(super) fn values(&self, token: &Token<'_>) -> Vec<Value> {
        let written = self.lexer.text.get(token.range.clone()).unwrap_or_default();
        match &token.item {
            Item::Value(value) if value.class == Class::Id => {
                vec![value.clone(), Value::account(written), Value::id(written)]
            }
            Item::Value(value) if value.class == Class::Site => {
                [value.clone()].into_iter().chain(hosted_name(value, written)).collect()
            }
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

    /// Whether the person at `at` is named as an author.
    pub(super) fn is_source(&self, at: usize) -> bool {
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
        // In "…Ann and email Bob" the verb is the agent's.
        let joined = after().take_while(helps).last().is_some_and(|last| last.word == "and");
        let speaks = after().find(|token| !helps(token)).filter(|_| !joined).is_some_and(|verb| {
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
        let wishes =
            matches!(first, "what" | "whatever" | "anything" | "everything") && self.lexer.is(at + 1, Part::Wish);
        matches!(first, "from" | "by") || wishes || owns_writing || answered || (speaks && !governed)
    }

    /// Records what a token gives the agent, wherever it stands.
    pub(super) fn supply(&mut self, at: usize, clause: &Clause) {
        let Some(token) = self.token(at) else { return };
        let (profile, policy) = (self.lexer.profile, self.lexer.policy);
        let values = self.values(token);
        self.keep_words(at);
        let (sources, places) = (self.wishes.scope.sources.len(), self.wishes.scope.places.len());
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
            self.names.extend(["\n", &contact.name]);
        }
        let scope = &self.wishes.scope;
        let (sources, places) = (scope.sources.iter().skip(sources), scope.places.iter().skip(places));
        let sites = values.iter().filter(|value| value.class == Class::Site);
        let mut party: Party = sources.chain(sites).cloned().chain(places.map(AbsolutePath::value)).collect();
        party.sort_by(|a, b| a.text.cmp(&b.text));
        party.dedup();
        self.parties.extend((!party.is_empty()).then_some((at, clause.at, party)));
        self.wishes.supplied.extend(values);
    }

    /// Keeps a token's text, with the signs between it and the last, since a password or a key is made of them.
    fn keep_words(&mut self, at: usize) {
        let Some(token) = self.token(at) else { return };
        let is_block = |token: &Token<'_>| matches!(&token.item, Item::Quote(text) if text.is_empty());
        let last = self.token(at.wrapping_sub(1)).filter(|last| self.kept == at && !is_block(last));
        let start = last.map_or(token.range.start, |last| last.range.end);
        let text = self.lexer.text.get(start..token.range.end).unwrap_or_default();
        self.wishes.words.extend([if last.is_some() { "" } else { "\n" }, text]);
        self.kept = at + 1;
    }

    /// Whether the one person in the request comes back as "she asked" or "his mail".
    fn is_spoken_of(&self) -> bool {
        let tokens = || self.lexer.tokens.iter().take(200);
        let cue = |(at, (lead, pronoun)): (usize, (&Token<'_>, &Token<'_>))| {
            let ordered = self.lexer.is(at + 2, Part::Ordinal);
            let Some(next) = self.token(at + 2 + usize::from(ordered)) else { return false };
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
            && tokens().zip(tokens().skip(1)).enumerate().any(cue)
    }

    /// Notes a thing that the clause says to get, if it is not typed out.
    pub(super) fn want(&mut self, clause: &Clause, action: &str) {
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
}

/// The name by which a shared host's tools know a link's target: `ann/site` for `https://github.com/ann/site`.
fn hosted_name(site: &Value, link: &str) -> Option<Value> {
    let (_, owner) = site.text.split_once('/')?;
    let (_, path) = link.split_once("://").map_or(link, |(_, rest)| rest).split_once('/')?;
    let (first, name) = path.trim_end_matches('/').trim_end_matches(".git").split_once('/')?;
    (first.eq_ignore_ascii_case(owner) && !name.contains(['/', '?', '#']))
        .then(|| Value::id(&format!("{first}/{name}")))
}
