//! Sums of money, in the spellings that people use.

use std::{fmt, ops::Range, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

const SCALE: u64 = 10_000;

/// A sum that is not negative, exact to four decimal places. It carries no currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Amount(u64);

impl Amount {
    /// A number as programs write it.
    pub fn from_number(number: f64) -> Option<Self> {
        // Rounding up keeps a sum from slipping under a bound; the margin absorbs binary fractions.
        (0.0..1e14).contains(&number).then(|| Self((number * SCALE as f64 - 1e-3).ceil() as u64))
    }

    /// An argument or a field: a plain number, or one sum with its currency.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(number) = text.trim().parse() {
            return Self::from_number(number);
        }
        let [only] = <[Figure; 1]>::try_from(figures(text)).ok()?;
        (only.range.len() == text.trim().len()).then_some(only.amount)
    }

    /// The sum of both.
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// What is left without `other`.
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:04}", self.0 / SCALE, self.0 % SCALE);
        out.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// A number in running text.
#[derive(Clone, Debug)]
pub struct Figure {
    /// Where it stands, with its currency.
    pub range: Range<usize>,
    /// What it comes to.
    pub amount: Amount,
    /// Whether a currency or two decimal places mark it as money.
    pub money: bool,
}

#[expect(clippy::unwrap_used, reason = "the pattern is a constant, and the tests compile it")]
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let code = "[$€£¥₹₩元円]|(?i-u:usd|eur|gbp|chf|jpy|cny|rmb|cad|aud|inr|sek|nok|dkk|pln|brl|mxn)";
    let name = "(?i-u:euros?|dollars?|pounds?|bucks|quid|francs?|yen|yuan|rupees?|kr)";
    let space = "[ \u{A0}\u{202F}\u{2009}]";
    let number =
        format!("[0-9]{{1,3}}(?:(?:{space}|['’])[0-9]{{3}})+(?:[.,][0-9]{{1,2}})?(?-u:\\b)|[0-9]+(?:[.,][0-9]+)*");
    Regex::new(&format!("(?:({code}){space}?)?({number})([kK](?-u:\\b))?(?:{space}?({name}|{code}))?")).unwrap()
});

/// The numbers in a text that stand alone: not the digits of an identifier, a date or a percentage.
pub fn figures(text: &str) -> Vec<Figure> {
    let figure = |found: &regex::Captures<'_>| {
        let (whole, digits) = (found.get(0)?, found.get(2)?);
        let glued = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        // "20 Europeans" has no currency after all.
        let suffix = found.get(4).filter(|suffix| !(suffix.as_str().is_ascii() && glued(suffix.end())));
        // In "7034 $20" the sign belongs to the number that it touches.
        let leads_on = |sign: &regex::Match<'_>| {
            sign.start() > digits.end() + usize::from(found.get(3).is_some())
                && text.as_bytes().get(sign.end()).is_some_and(u8::is_ascii_digit)
        };
        let suffix = suffix.filter(|suffix| !leads_on(suffix));
        let end = suffix.or(found.get(3)).unwrap_or(digits).end();
        let marked = found.get(1).is_some() || suffix.is_some();
        let (before, after) = (text.get(..whole.start())?, text.get(end..)?);
        let joined = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "-/#_".contains(c))
            && !whole.as_str().starts_with(['$', '€', '£', '¥']);
        let continued = after.starts_with('%')
            || (glued(end) && suffix.is_none())
            || (after.starts_with(['-', '/', ':']) && glued(end + 1) && !marked);
        let (number, cents) = spelled(digits.as_str(), marked).filter(|_| !joined && !continued)?;
        let amount = Amount::from_number(if found.get(3).is_some() { number * 1000.0 } else { number })?;
        Some(Figure { range: whole.start()..end, amount, money: marked || cents })
    };
    let (mut figures, mut from) = (Vec::new(), 0);
    while let Some(found) = FIGURE.captures_at(text, from)
        && let Some(digits) = found.get(2)
    {
        // A currency that this number did not take is left for the next.
        let taken = figure(&found);
        from = taken.as_ref().map_or(digits.end(), |taken| taken.range.end);
        figures.extend(taken);
    }
    figures
}

/// Reads `1,250.00`, `1.250,00` and `1 250`, and says whether there were two decimal places.
fn spelled(digits: &str, marked: bool) -> Option<(f64, bool)> {
    let (whole, fraction) = match digits.rsplit_once(['.', ',']) {
        Some((whole, last)) => {
            let comma = digits.as_bytes().get(whole.len()) == Some(&b',');
            let (same, other) = if comma { (',', '.') } else { ('.', ',') };
            let repeated = whole.contains(same);
            // Three last digits are a group in "1,250" and "€1.250", but not in "0.250" or a bare "1.250".
            let grouped = last.len() == 3 && !whole.contains(other) && !whole.starts_with('0');
            match (grouped && (comma || marked || repeated), repeated) {
                (true, _) => (digits, ""),
                (false, true) => return None,
                (false, false) => (whole, last),
            }
        }
        None => (digits, ""),
    };
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    Some((format!("{whole}.{fraction}0").parse().ok()?, fraction.len() == 2))
}
