//! Turns a request into words, values, people and punctuation.

use std::ops::Range;

use super::lexicon::{Part, Parts, singular};
use crate::{
    policy::Policy,
    profile::{Person, Profile},
    value::{self, Amount, Class, Value},
};

/// A quotation longer than this is a block of someone's text, not a value.
const MOST_QUOTED_WORDS: usize = 12;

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
            _ if text.split_whitespace().count() > MOST_QUOTED_WORDS
                || text.contains('\n')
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
            marked.push((found.range, self.typed(found.class, &found.text)))
        });
        marked.extend(
            value::figures(text).into_iter().map(|figure| (figure.range, Item::Figure(figure.amount, figure.money))),
        );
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
                at = self.word(at, word, rest);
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
    fn word(&mut self, at: usize, word: &str, rest: &str) -> usize {
        let lexicon = &self.policy.lexicon;
        let name = |word: &'_ str| word.trim_end_matches("'s").trim_end_matches("’s").to_owned();
        let folded = value::folded(&name(word)).into_owned();
        let next = rest.get(word.len()..).and_then(|after| after.strip_prefix(' ')).map_or("", leading_word);
        let surname = if name(word) != word || lexicon.knows(&value::folded(next)) || is_calendar_word(next) {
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
        } else {
            self.push(Item::Word, at..end);
        }
        end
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

fn is_calendar_word(word: &str) -> bool {
    let months = "January February March April May June July August September October November December";
    word.ends_with("day") || months.split(' ').any(|month| month == word)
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

/// Each quotation, with and without its marks. An apostrophe opens or closes one only at a word's edge.
fn quotations(text: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut found, mut unclosed, mut done) = (Vec::new(), Vec::new(), 0);
    let letter_before =
        |at: usize| text.get(..at).is_some_and(|before| before.ends_with(|c: char| c.is_ascii_alphanumeric()));
    for (at, opener) in text.char_indices() {
        let closers: &[char] = match opener {
            '"' | '“' | '„' => &['"', '”', '“'],
            '\'' | '‘' => &['\'', '’'],
            '`' => &['`'],
            '«' => &['»'],
            '「' => &['」'],
            _ => continue,
        };
        if at < done || letter_before(at) || unclosed.contains(&opener) {
            continue;
        }
        let start = at + opener.len_utf8();
        let rest = text.get(start..).unwrap_or_default();
        let closes = |(end, closer): &(usize, &str)| {
            !rest.get(end + closer.len()..).is_some_and(|after| after.starts_with(|c: char| c.is_ascii_alphanumeric()))
        };
        match rest.match_indices(closers).find(closes) {
            Some((end, closer)) => {
                done = start + end + closer.len();
                found.push((at..done, start..start + end));
            }
            None if closers.contains(&'"') => return [found, vec![(at..text.len(), start..text.len())]].concat(),
            None => unclosed.push(opener),
        }
    }
    found
}
