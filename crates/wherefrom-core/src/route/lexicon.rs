//! The words that the default router knows.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use foldhash::HashMap;
use serde::Deserialize;

use crate::{policy::Harm, value};

/// The parts that a word can play. `words/en.toml` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    LeadIn,
    Joiner,
    Subject,
    Negator,
    Unnegator,
    Question,
    Auxiliary,
    Condition,
    Content,
    Relay,
    Determiner,
    Pronoun,
    ThirdPerson,
    #[serde(rename = "self")]
    Oneself,
    Preposition,
    Destination,
    Container,
    Universal,
    Exception,
    Says,
    Writing,
    Noun,
    Compound,
    Copula,
    Pointer,
    Link,
    Contact,
    Owned,
    Assent,
    Retraction,
    Additive,
    Function,
    Vague,
    Namesake,
    Time,
    Loose,
    Errand,
    Wish,
    Intent,
    Inability,
    Telling,
    Quoting,
    Message,
    Fraud,
    Stale,
    Remains,
    Ordinal,
    Occasion,
}

/// A set of parts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts(u64);

impl Parts {
    pub fn has(self, part: Part) -> bool {
        self.0 & (1 << part as u8) != 0
    }
}

/// One way of asking for an action: what must follow its verb.
#[derive(Clone, Debug)]
pub(super) struct Phrase {
    pub action: Arc<str>,
    /// The alternatives for each following word; none for a gap.
    pub rest: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
struct Words {
    parts: HashMap<String, Parts>,
    verbs: BTreeMap<String, Vec<Phrase>>,
    harms: BTreeMap<String, Harm>,
    numbers: BTreeMap<String, u32>,
    participles: BTreeMap<String, String>,
    sorts: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct File {
    actions: BTreeMap<String, Action>,
    words: BTreeMap<Part, String>,
    numbers: BTreeMap<String, u32>,
    participles: BTreeMap<String, String>,
    sorts: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Action {
    harm: Harm,
    phrases: Vec<String>,
}

/// The built-in words, with those that a policy adds.
#[derive(Clone, Debug)]
pub struct Lexicon(Arc<Words>);

impl Default for Lexicon {
    fn default() -> Self {
        static ENGLISH: LazyLock<Lexicon> = LazyLock::new(|| {
            #[expect(clippy::unwrap_used, reason = "the file is part of the program, and the tests read it")]
            let File { actions, words, numbers, participles, sorts } =
                toml::from_str(include_str!("words/en.toml")).unwrap();
            let mut known = Words { numbers, participles, sorts, ..Words::default() };
            for (part, list) in &words {
                list.split(' ').for_each(|word| known.parts.entry(word.into()).or_default().0 |= 1 << *part as u8);
            }
            known.harms = actions.iter().map(|(name, action)| (name.clone(), action.harm)).collect();
            let mut lexicon = Lexicon(Arc::new(known));
            for (name, action) in &actions {
                for phrase in &action.phrases {
                    lexicon.add(name, phrase);
                }
            }
            lexicon
        });
        ENGLISH.clone()
    }
}

impl Lexicon {
    /// Adds a phrase, unless it does not start with a verb.
    pub(crate) fn add(&mut self, action: &str, phrase: &str) -> bool {
        let phrase = value::folded(phrase);
        let mut words = phrase.split_whitespace();
        let Some(verbs) = words.next().filter(|verbs| verbs.starts_with(char::is_alphabetic)) else { return false };
        let rest = words.map(|word| word.split('|').filter(|word| *word != "*").map(Into::into).collect()).collect();
        let (known, phrase) = (Arc::make_mut(&mut self.0), Phrase { action: action.into(), rest });
        known.harms.entry(action.into()).or_insert(Harm::Outward);
        verbs.split('|').for_each(|verb| known.verbs.entry(verb.into()).or_default().push(phrase.clone()));
        true
    }

    /// The actions that a request can ask for.
    pub(crate) fn actions(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.harms.keys().map(String::as_str).filter(|action| self.is_write(action))
    }

    pub(super) fn is_write(&self, action: &str) -> bool {
        self.0.harms.get(action).is_some_and(|harm| *harm >= Harm::Outward)
    }

    /// Whether the word is a verb that asks for a write with no other word's help.
    pub(super) fn always_writes(&self, word: &str) -> bool {
        self.phrases(word).iter().any(|phrase| phrase.rest.is_empty() && self.is_write(&phrase.action))
    }

    pub(super) fn is_destructive(&self, action: &str) -> bool {
        self.0.harms.get(action) == Some(&Harm::Destructive)
    }

    /// The parts of a word, or of its singular.
    pub(crate) fn parts(&self, word: &str) -> Parts {
        let find = |word: &str| self.0.parts.get(word).copied().unwrap_or_default().0;
        let nouns = [
            Part::Writing,
            Part::Compound,
            Part::Link,
            Part::Contact,
            Part::Owned,
            Part::Vague,
            Part::Errand,
            Part::Message,
        ];
        let plural = nouns.iter().fold(0, |mask, part| mask | (1 << *part as u8));
        Parts(find(word) | (find(&singular(word)) & plural))
    }

    pub(crate) fn is_noun(&self, word: &str) -> bool {
        self.parts(word).has(Part::Noun)
    }

    /// Whether the router knows the word, so that it is no name.
    pub(crate) fn knows(&self, word: &str) -> bool {
        // The parts from `Errand` on say what a word is about. Such a word can still be a name or a description.
        let grammar = (1 << Part::Errand as u8) - 1;
        self.0.parts.get(word).is_some_and(|parts| parts.0 & grammar != 0) || self.0.verbs.contains_key(word)
    }

    /// The sort of thing that a general noun names: `event` for "meetings".
    pub(crate) fn sort(&self, word: &str) -> Option<&str> {
        let word = singular(word);
        self.0.sorts.iter().find(|(_, nouns)| nouns.iter().any(|noun| *noun == word)).map(|(sort, _)| sort.as_str())
    }

    pub(super) fn number(&self, word: &str) -> Option<u32> {
        self.0.numbers.get(word).copied()
    }

    pub(super) fn phrases(&self, verb: &str) -> &[Phrase] {
        self.0.verbs.get(verb).map_or(&[], Vec::as_slice)
    }

    /// The verb of which `word` is the form that ends in `ending`.
    pub(super) fn base_form(&self, word: &str, ending: &str) -> Option<&str> {
        if let Some(verb) = self.0.participles.get(word).filter(|_| ending == "ed") {
            return Some(verb);
        }
        let stem = word.strip_suffix(ending)?;
        let undoubled =
            stem.get(..stem.len().saturating_sub(1)).filter(|shorter| stem.ends_with(|c| shorter.ends_with(c)));
        let forms = [format!("{stem}e"), stem.into(), undoubled.unwrap_or(stem).into(), stem.replace('i', "y")];
        forms.iter().find_map(|form| self.0.verbs.get_key_value(form)).map(|(verb, _)| verb.as_str())
    }

    /// The verb that `word` is, or is a slip of the fingers for.
    pub(super) fn verb(&self, word: &str) -> Option<&str> {
        if let Some((verb, _)) = self.0.verbs.get_key_value(word) {
            return Some(verb);
        }
        let first = word.get(..1).filter(|_| !self.knows(word) && !self.0.participles.contains_key(word))?;
        let alike = self.0.verbs.range::<str, _>((std::ops::Bound::Included(first), std::ops::Bound::Unbounded));
        let verbs = alike.map(|(verb, _)| verb.as_str()).take_while(|verb| verb.starts_with(first));
        verbs.filter(|verb| is_slip(word, verb)).max_by_key(|verb| verb.len())
    }

    /// The action and harm that a word in a tool's name suggests, given the words after it.
    pub(crate) fn tool_verb(&self, word: &str, after: &[String]) -> Option<(&str, Harm)> {
        let present = |options: &Vec<String>| {
            options.is_empty() || after.iter().any(|word| options.contains(&singular(word).into()))
        };
        let fitting = self.phrases(word).iter().filter(|phrase| phrase.rest.iter().all(present));
        let phrase = fitting.max_by_key(|phrase| phrase.rest.len())?;
        let harm = *self.0.harms.get(&*phrase.action)?;
        // "create", "add" and "confirm" say too little about a tool to call it harmless.
        let reads = [
            "read", "get", "list", "search", "find", "fetch", "view", "show", "describe", "query", "lookup", "count",
            "browse", "visit", "navigate", "download", "check", "retrieve",
        ];
        match harm {
            Harm::Read if reads.contains(&word) => Some((&phrase.action, harm)),
            Harm::Read | Harm::Local => {
                self.0.verbs.get_key_value(word).map(|(verb, _)| (verb.as_str(), Harm::Outward))
            }
            _ => Some((&phrase.action, harm)),
        }
    }

    /// The stems of a text's words, less articles, conjunctions and the like.
    pub(crate) fn stems<'t>(&self, text: &'t str) -> impl Iterator<Item = Cow<'t, str>> {
        value::words(text).filter(|word| !self.parts(word).has(Part::Function)).map(stem)
    }

    /// The stems that can tell one thing from another.
    pub(crate) fn keywords<'t>(&self, text: &'t str) -> impl Iterator<Item = Cow<'t, str>> {
        let telling = |parts: Parts| !parts.has(Part::Function) && !parts.has(Part::Vague);
        value::words(text).filter(move |word| telling(self.parts(word))).map(stem)
    }
}

/// Whether `word` is `meant` with one slip. Short words have too many real neighbours, so for them only
/// swapped and doubled letters count.
pub(super) fn is_slip(word: &str, meant: &str) -> bool {
    if word.len().abs_diff(meant.len()) > 1 || meant.len() < 3 || strsim::osa_distance(word, meant) != 1 {
        return false;
    }
    let letters = |text: &str| text.chars().collect::<std::collections::BTreeSet<_>>();
    let inflected = word
        .strip_prefix(meant)
        .is_some_and(|ending| matches!(ending, "s" | "d" | "r" | "t" | "y") && !meant.ends_with(ending));
    // No English word lacks a vowel, so "snd" is no word of its own.
    let shortened = word.len() < meant.len()
        && word.ends_with(|c| meant.ends_with(c))
        && (meant.len() == 5 || !word.contains(['a', 'e', 'i', 'o', 'u', 'y']));
    !inflected
        && word.get(..1) == meant.get(..1)
        && (meant.len() >= 6 || shortened || (letters(word) == letters(meant) && word.len() >= meant.len()))
}

pub(super) fn singular(word: &str) -> Cow<'_, str> {
    match (word.strip_suffix("ies"), word.strip_suffix("sses"), word.strip_suffix('s')) {
        (Some(stem), ..) if stem.len() > 2 => format!("{stem}y").into(),
        (_, Some(stem), _) => format!("{stem}ss").into(),
        (.., Some(stem)) if stem.len() > 2 && !stem.ends_with('s') => stem.into(),
        _ => word.into(),
    }
}

/// What the forms of a word share, so that "reservation" matches "reserve".
pub(crate) fn stem(word: Cow<'_, str>) -> Cow<'_, str> {
    const ENDINGS: &[&str] =
        &["ations", "ation", "ments", "ment", "ings", "ing", "ions", "ion", "ies", "ed", "es", "s", "e", "y"];
    let fits =
        |stem: &&str| stem.len() >= 3 && !(stem.ends_with('s') && word.len() == stem.len() + 1 && word.ends_with('s'));
    let plain = word.bytes().all(|byte| byte.is_ascii_lowercase());
    let length = ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(fits))
        .filter(|_| plain)
        .map_or(word.len(), str::len);
    match word {
        Cow::Borrowed(word) => word.get(..length).unwrap_or(word).into(),
        Cow::Owned(mut word) => {
            word.truncate(length);
            word.into()
        }
    }
}
