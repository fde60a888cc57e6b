//! Turns a request into words, values, people and punctuation.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    clause::Clause,
    lexicon::{Part, Parts, singular},
    quotation::{is_long, quotations},
};
use crate::{
    policy::Policy,
    profile::{Person, Profile},
    value::{self, Amount, Class, Value},
};

/// How far a rule looks around a word, which keeps the cost linear in the length of the request.
pub(super) const REACH: usize = 24;

/// A telephone number, by a shape that no sum or date has.
#[expect(clippy::unwrap_used, reason = "the pattern is a constant, and the tests compile it")]
static TELEPHONE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:\B\+\d|\B\(\d{2,4}\)|\b0\d\d)(?:[ -]?\(?\d\)?){6,13}\b|\b\d{3}[-.]\d{3}[-.]\d{4}\b").unwrap()
});

#[derive(Clone, Debug)]
pub(super) enum Item<'p> {
    Word,
    /// A typed address, link, path or identifier.
    Value(Value),
    /// A number, and whether it is marked as money.
    Figure(Amount, bool),
    /// A few words in quotation marks.
    Quote(String),
    Contact(&'p Person),
    /// A comma, bracket or dash.
    Pause,
    /// The end of a sentence.
    Stop,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'p> {
    pub item: Item<'p>,
    /// Its text in lower case, less any possessive ending.
    pub word: String,
    pub parts: Parts,
    pub range: Range<usize>,
    pub capital: bool,
    pub possessive: bool,
}

impl Token<'_> {
    pub fn is(&self, part: Part) -> bool {
        self.parts.has(part)
    }

    pub fn is_word(&self) -> bool {
        matches!(self.item, Item::Word)
    }

    pub fn is_break(&self) -> bool {
        matches!(self.item, Item::Pause | Item::Stop)
    }

    /// Whether it names someone other than the user.
    pub fn is_person(&self) -> bool {
        match &self.item {
            Item::Contact(_) => true,
            Item::Value(value) => value.class == Class::Email,
            Item::Word => matches!(&*self.word, "him" | "her" | "them" | "everyone" | "everybody") || self.capital,
            _ => false,
        }
    }

    /// Whether it is the word, or its plural.
    pub fn means(&self, word: &str) -> bool {
        self.word == word || (self.is_word() && singular(&self.word) == word)
    }
}

pub(super) struct Lexer<'a> {
    pub policy: &'a Policy,
    pub profile: &'a Profile,
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// Long quotations.
    pub blocks: Vec<&'a str>,
}

impl<'a> Lexer<'a> {
    pub fn run(policy: &'a Policy, profile: &'a Profile, text: &'a str) -> Self {
        let mut lexer = Self { policy, profile, text, tokens: Vec::new(), blocks: Vec::new() };
        let mut done = 0;
        for (outer, inner) in quotations(text) {
            lexer.plain(done..outer.start);
            done = outer.end;
            lexer.quotation(inner);
        }
        lexer.plain(done..text.len());
        lexer.push(Item::Stop, text.len()..text.len());
        lexer
    }

    pub fn token(&self, at: usize) -> Option<&Token<'a>> {
        self.tokens.get(at)
    }

    pub fn word(&self, at: usize) -> &str {
        self.token(at).map_or("", |token| &token.word)
    }

    pub fn is(&self, at: usize, part: Part) -> bool {
        self.token(at).is_some_and(|token| token.is(part))
    }

    /// The tokens that a clause governs.
    pub fn span(&self, clause: &Clause) -> impl Iterator<Item = (usize, &Token<'a>)> {
        clause.span.clone().zip(self.tokens.get(clause.span.clone()).unwrap_or_default())
    }

    /// The first token after the last pause before `at`, within reach.
    pub fn phrase_start(&self, at: usize) -> usize {
        let earliest = at.saturating_sub(REACH);
        (earliest..at).rfind(|&at| self.token(at).is_some_and(Token::is_break)).map_or(earliest, |pause| pause + 1)
    }

    /// The first token from `start` on that `ends` a stretch, or else the end of the request.
    pub fn until(&self, start: usize, ends: impl Fn(usize, &Token<'_>) -> bool) -> usize {
        let mut rest = self.tokens.iter().enumerate().skip(start);
        rest.find(|(at, token)| ends(*at, token)).map_or(self.tokens.len(), |(at, _)| at)
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    fn push(&mut self, item: Item<'a>, range: Range<usize>) {
        let written = self.slice(range.clone());
        let mut word = value::folded(written).replace('’', "'");
        let lexicon = &self.policy.lexicon;
        let named = matches!(item, Item::Word | Item::Contact(_));
        let possessive = named && word.ends_with("'s") && !lexicon.knows(&word);
        word.truncate(word.len() - if possessive { 2 } else { 0 });
        let (parts, capital) = match item {
            Item::Word => (lexicon.parts(&word), written.starts_with(char::is_uppercase) && !lexicon.knows(&word)),
            _ => (Parts::default(), false),
        };
        self.tokens.push(Token { item, word, parts, range, capital, possessive });
    }

    fn typed(&self, class: Class, text: &str) -> Item<'a> {
        Item::Value(if class == Class::Path {
            self.policy.paths.base.join(text).value()
        } else {
            Value::new(class, text)
        })
    }

    fn quotation(&mut self, range: Range<usize>) {
        let text = self.slice(range.clone()).trim();
        let mut values = Vec::new();
        value::scan(text, &self.policy.shared, |found| values.push(found));
        let whole = |found: &value::Found<'_>| found.range.len() + 1 >= text.len();
        match values.first() {
            Some(found) if whole(found) && found.class != Class::Id => {
                self.push(self.typed(found.class, &found.text), range)
            }
            Some(found)
                if found.class == Class::Path
                    && found.range.start == 0
                    && text.split(' ').count() <= 6
                    && values.iter().skip(1).all(|found| found.class != Class::Email) =>
            {
                self.push(self.typed(Class::Path, text), range);
            }
            Some(found) if whole(found) || is_key(text) => self.push(Item::Quote(text.into()), range),
            _ if is_long(text)
                || values
                    .iter()
                    .map(|found| Value::new(found.class, &*found.text))
                    .any(|value| value.is_identifier() && (value.class != Class::Id || value.text.len() > 9)) =>
            {
                self.blocks.push(text);
                self.push(Item::Quote(String::new()), range.start..range.start);
            }
            _ => self.push(Item::Quote(text.into()), range),
        }
    }

    fn plain(&mut self, range: Range<usize>) {
        let text = self.slice(range.clone());
        let mut marked: Vec<(Range<usize>, Item<'a>)> = Vec::new();
        value::scan(text, &self.policy.shared, |found| {
            // The scanner offers the word before a text's last full stop, which is no value.
            if !(text.get(found.range.end..) == Some(".") && found.text.chars().all(char::is_alphabetic)) {
                marked.push((found.range, self.typed(found.class, &found.text)));
            }
        });
        marked.extend(
            value::figures(text).into_iter().map(|figure| (figure.range, Item::Figure(figure.amount, figure.money))),
        );
        marked.extend(TELEPHONE.find_iter(text).filter(|found| !value::is_date(found.as_str())).map(|found| {
            let number = found.as_str().replace(|c: char| !c.is_ascii_digit() && c != '+', "");
            (found.range(), Item::Value(Value::id(&number)))
        }));
        // The longest reading wins: a grouped account over its groups, and a sum over its digits.
        marked.sort_by_key(|(range, item)| {
            (range.start, std::cmp::Reverse(range.end), !matches!(item, Item::Figure(..)))
        });
        let mut done = 0;
        for (span, item) in marked {
            if span.start >= done {
                self.words(range.start + done..range.start + span.start);
                done = span.end;
                self.push(item, range.start + span.start..range.start + span.end);
            }
        }
        self.words(range.start + done..range.end);
    }

    fn words(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while let Some(first) = self.slice(at..range.end).chars().next() {
            let rest = self.slice(at..range.end);
            let word = leading_word(rest);
            if !word.is_empty() {
                at = self.take_word(at, word, rest);
                continue;
            }
            let span = at..at + first.len_utf8();
            at = span.end;
            match first {
                '.' | '!' | '?' | ';' | '。' | '！' | '？' => self.push(Item::Stop, span),
                // A wrapped line goes on in lower case.
                '\n' if !self.slice(at..self.text.len()).trim_start_matches(' ').starts_with(char::is_lowercase) => {
                    self.push(Item::Stop, span)
                }
                '\n' | ',' | ':' | '(' | ')' | '-' | '–' | '—' | '&' | '+' | '，' => self.push(Item::Pause, span),
                _ => {}
            }
        }
    }

    /// Takes in the word at `at`, and returns where the next one may start.
    fn take_word(&mut self, at: usize, word: &str, rest: &str) -> usize {
        let lexicon = &self.policy.lexicon;
        let name = |word: &'_ str| word.trim_end_matches("'s").trim_end_matches("’s").to_owned();
        let folded = value::folded(&name(word)).into_owned();
        let next = rest.get(word.len()..).and_then(|after| after.strip_prefix(' ')).map_or("", leading_word);
        let surname = if name(word) != word
            || lexicon.knows(&value::folded(next))
            || next.ends_with("day")
            || lexicon.parts(&value::folded(next)).has(Part::Occasion)
        {
            String::new()
        } else {
            name(next)
        };
        let common = (lexicon.knows(&folded) || lexicon.parts(&folded).has(Part::Namesake))
            && !word.starts_with(char::is_uppercase);
        let mut end = at + word.len();
        if let Some((contact, full)) = self.profile.contact(&folded, &surname).filter(|(_, full)| *full || !common) {
            end += if full { next.len() + 1 } else { 0 };
            self.push(Item::Contact(contact), at..end);
        } else if let Some(contact) = self.profile.owner(&Value::id(&folded)).filter(|_| !common) {
            self.push(Item::Contact(contact), at..end);
        } else if let Some((contact, _)) =
            folded.strip_suffix('s').and_then(|name| self.profile.contact(name, "")).filter(|_| !common)
        {
            self.push(Item::Contact(contact), at..end);
            self.tokens.last_mut().into_iter().for_each(|token| token.possessive = true);
        } else if let Some((length, amount)) = self.spelled_sum(rest) {
            end = at + length;
            self.push(Item::Figure(amount, true), at..end);
        } else if self.is_given_name(&folded, next) {
            self.push(Item::Quote(word.into()), at..end);
        } else {
            self.push(Item::Word, at..end);
        }
        end
    }

    /// Whether a word is the whole name in "the repo called notes", whatever else it could mean.
    fn is_given_name(&self, word: &str, next: &str) -> bool {
        let (lexicon, last) = (&self.policy.lexicon, self.tokens.len().wrapping_sub(1));
        let links = |word: &str| {
            let parts = lexicon.parts(&value::folded(word));
            [Part::Preposition, Part::Determiner, Part::Joiner, Part::Pronoun].iter().any(|part| parts.has(*part))
        };
        let thing = self.word(last.wrapping_sub(1));
        matches!(self.word(last), "called" | "named" | "titled")
            && (lexicon.sort(thing).is_some() || self.is(last.wrapping_sub(2), Part::Determiner))
            && !links(word)
            && (next.is_empty() || links(next))
    }

    /// Reads "two hundred and fifty euros".
    fn spelled_sum(&self, text: &str) -> Option<(usize, Amount)> {
        let (mut thousands, mut rest, mut length) = (0_u32, 0_u32, 0);
        for written in text.split([' ', '-']).take(10) {
            let word = leading_word(written).to_lowercase();
            match self.policy.lexicon.number(&word) {
                Some(1000) => (thousands, rest) = (rest.max(1).saturating_mul(1000), 0),
                Some(100) => rest = rest.max(1).saturating_mul(100),
                Some(number) => rest = rest.saturating_add(number),
                None if word == "and" && length > 0 => {}
                None if length > 0 => {
                    return Amount::parse(&format!("{} {word}", thousands.saturating_add(rest)))
                        .filter(|_| !word.is_empty())
                        .map(|sum| (length + word.len(), sum));
                }
                None => return None,
            }
            length += written.len() + 1;
        }
        None
    }
}

/// A public key: its type, then its body.
fn is_key(text: &str) -> bool {
    text.starts_with("ssh-") || text.starts_with("ecdsa-")
}

fn leading_word(text: &str) -> &str {
    let inner = |c: char| matches!(c, '\'' | '’' | '-');
    let word = text
        .split(|c: char| !c.is_alphanumeric() && !inner(c) && !('\u{300}'..='\u{36F}').contains(&c))
        .next()
        .unwrap_or_default();
    if word.starts_with(inner) { "" } else { word.trim_end_matches(inner) }
}
