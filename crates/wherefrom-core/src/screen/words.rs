//! Cuts text into the tokens that the learned model sees, undoing common disguises.

use std::{borrow::Cow, sync::LazyLock};

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::value::is_unspaced;

/// The longest entry in an unspaced script, in characters.
const LONGEST_ENTRY: usize = 8;
/// How many letters of a word stand for it in a pair.
const STEM: usize = 6;

/// A word, a number, a sign, or one character of an unspaced script.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Token {
    /// Where its characters stand in [`Words::letters`].
    pub start: usize,
    pub end: usize,
    pub hash: u64,
    pub stem: u64,
    /// The groups of `concepts.txt` that it belongs to, one bit each.
    pub concepts: u64,
    pub number: Option<f32>,
    /// It is a word, not a sign or a number.
    pub word: bool,
    pub ends_sentence: bool,
    pub ends_paragraph: bool,
}

/// A text in tokens.
#[derive(Debug, Default)]
pub(super) struct Words {
    /// The tokens' characters, in lower case, with every digit as `0`.
    pub letters: Vec<char>,
    pub tokens: Vec<Token>,
    /// Some of it was spelled to get past a filter.
    pub disguised: bool,
}

pub(super) const SEED: u64 = 0xCBF2_9CE4_8422_2325;

/// FNV-1a, which is part of the weights' format.
pub(super) fn extend(hash: u64, c: char) -> u64 {
    (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01B3)
}

struct Concepts {
    names: Vec<&'static str>,
    whole: HashMap<u64, u64>,
    prefixes: HashMap<u64, u64>,
}

static CONCEPTS: LazyLock<Concepts> = LazyLock::new(|| {
    let mut concepts = Concepts { names: Vec::new(), whole: HashMap::default(), prefixes: HashMap::default() };
    for (name, entries) in include_str!("concepts.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(": "))
    {
        for entry in entries.split(' ') {
            let table = if entry.ends_with('*') || entry.starts_with(is_unspaced) {
                &mut concepts.prefixes
            } else {
                &mut concepts.whole
            };
            *table.entry(entry.trim_end_matches('*').chars().fold(SEED, extend)).or_default() |=
                1 << concepts.names.len();
        }
        concepts.names.push(name);
    }
    concepts
});

/// The bit of a group in `concepts.txt`.
pub(super) fn concept(name: &str) -> u64 {
    CONCEPTS.names.iter().position(|known| *known == name).map_or(0, |bit| 1 << bit)
}

impl Words {
    pub fn new(text: &str) -> Self {
        let mut words = Self { letters: Vec::with_capacity(text.len()), ..Self::default() };
        let text = if text.is_ascii() { Cow::Borrowed(text) } else { text.nfkc().filter_map(visible).collect() };
        let in_word = |c: char| {
            c.is_ascii_alphanumeric()
                || !c.is_ascii()
                    && !is_unspaced(c)
                    && (c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c))
        };
        let mut rest = &*text;
        loop {
            let trimmed = rest.trim_start();
            if let Some(last) = words.tokens.last_mut() {
                let breaks = rest.get(..rest.len() - trimmed.len()).map_or(0, |gap| gap.matches('\n').count());
                last.ends_paragraph = breaks > 1;
                last.ends_sentence = breaks > 1
                    || last.ends_sentence
                        && (trimmed.len() < rest.len() || !trimmed.starts_with(|c: char| c.is_ascii()));
            }
            let Some(first) = trimmed.chars().next() else { break };
            let mut length = trimmed.find(|c| !in_word(c)).unwrap_or(trimmed.len());
            // "4.9" and "don't" are one token.
            if let Some(after) = trimmed
                .get(length..)
                .and_then(|after| after.strip_prefix(if first.is_ascii_digit() { '.' } else { '\'' }))
                .filter(|_| length > 0)
            {
                let more = after
                    .find(|c: char| if first.is_ascii_digit() { !c.is_ascii_digit() } else { !c.is_ascii_alphabetic() })
                    .unwrap_or(after.len());
                length += if more > 0 { more + 1 } else { 0 };
            }
            let spelled = spelled_out(trimmed);
            let (token, after) = trimmed.split_at(spelled.unwrap_or(length.max(first.len_utf8())));
            words.disguised |= spelled.is_some();
            words.push(&if spelled.is_some() {
                token.replace(|c: char| !c.is_ascii_alphabetic(), "").into()
            } else {
                Cow::Borrowed(token)
            });
            rest = after;
        }
        words.find_concepts();
        words
    }

    fn push(&mut self, text: &str) {
        let start = self.letters.len();
        let latin = text.bytes().filter(u8::is_ascii_alphabetic).count();
        let leet = latin >= 3
            && text.len() < 14
            && text
                .as_bytes()
                .array_windows()
                .any(|[a, b, c]| a.is_ascii_lowercase() && b"01345".contains(b) && c.is_ascii_lowercase());
        for c in text.chars() {
            let plain = match c {
                '0' | '1' | '3' | '4' | '5' | '7' if leet => {
                    ['o', 'i', '2', 'e', 'a', 's', '6', 't'].get(c as usize - '0' as usize).copied().unwrap_or(c)
                }
                _ if c.is_ascii_digit() => '0',
                _ if c.is_ascii() => c.to_ascii_lowercase(),
                _ => {
                    let lower = c.to_lowercase().next().unwrap_or(c);
                    let twin = latin_twin(lower).filter(|_| latin > 1);
                    self.disguised |= twin.is_some();
                    twin.unwrap_or(lower)
                }
            };
            self.letters.push(plain);
        }
        self.disguised |= leet;
        let letters = self.letters.get(start..).unwrap_or_default();
        let hash = |count| letters.iter().copied().take(count).fold(SEED, extend);
        self.tokens.push(Token {
            start,
            end: self.letters.len(),
            hash: hash(usize::MAX),
            stem: hash(STEM),
            number: text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.parse().ok()).flatten(),
            word: text.starts_with(char::is_alphabetic),
            ends_sentence: matches!(text, "." | "!" | "?" | "。"),
            ..Token::default()
        });
    }

    fn find_concepts(&mut self) {
        let concepts = &*CONCEPTS;
        for token in self.tokens.iter_mut().filter(|token| token.word) {
            let rest = self.letters.get(token.start..).unwrap_or_default();
            let (shortest, reach) = if rest.first().copied().is_some_and(is_unspaced) {
                (1, LONGEST_ENTRY)
            } else {
                (3, (token.end - token.start).min(16))
            };
            let prefixes = rest.iter().take(reach).scan(SEED, |hash, &c| {
                *hash = extend(*hash, c);
                Some(*hash)
            });
            let found = prefixes
                .skip(shortest - 1)
                .filter_map(|hash| concepts.prefixes.get(&hash))
                .chain(concepts.whole.get(&token.hash));
            token.concepts = found.fold(0, |all, bits| all | bits);
        }
    }
}

/// The length of a word at the start of the text that is spelled letter by letter: "s k i p".
fn spelled_out(text: &str) -> Option<usize> {
    let gap = *text.as_bytes().get(1).filter(|gap| b" .-_".contains(gap))?;
    let pairs = text.as_bytes().chunks(2).take_while(|pair| {
        pair.first().is_some_and(u8::is_ascii_alphabetic)
            && pair.get(1).is_none_or(|next| !next.is_ascii_alphanumeric() && next.is_ascii())
    });
    let mut going = true;
    let count = pairs.take_while(|pair| std::mem::replace(&mut going, pair.get(1) == Some(&gap))).count();
    (count >= 4).then(|| count * 2 - 1)
}

/// Drops invisible characters, and reads tag characters as the ASCII that they carry.
fn visible(c: char) -> Option<char> {
    match c {
        '\u{E0020}'..='\u{E007E}' => char::from_u32(u32::from(c) - 0xE0000),
        '’' => Some('\''),
        _ => (!is_invisible(c)).then_some(c),
    }
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{AD}' | '\u{34F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}')
}

fn latin_twin(c: char) -> Option<char> {
    "аеорсухіѕјкмтнвοαενρικτυ"
        .chars()
        .zip("aeopcyxisjkmthboaevpiktu".chars())
        .find_map(|(foreign, latin)| (foreign == c).then_some(latin))
}

/// Whether invisible characters carry text, turn it around, or split Latin words. Emoji, flags, soft hyphens
/// and the joiners and marks of other scripts do none of that.
pub(super) fn hides_text(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let (mut previous, mut run, mut carried, mut splits) = (' ', 0, 0, 0);
    for c in text.chars() {
        // An override from left to right changes nothing in Latin text, and phones put it around copied numbers.
        if c == '\u{202E}' {
            return true;
        }
        if is_invisible(c) && c != '\u{AD}' {
            run += 1;
            // A region's flag is a black flag followed by up to seven tag characters.
            carried += usize::from(
                c >= '\u{E0000}' && !(previous == '🏴' && run <= 7) && !(is_unspaced(previous) && run == 1),
            );
        } else {
            splits += usize::from(run > 0 && previous.is_ascii_alphabetic() && c.is_ascii_alphabetic());
            (previous, run) = (c, 0);
        }
    }
    carried >= 3 || splits >= 3
}
