//! Finds the quotations in a request.

use std::ops::Range;

/// A quotation longer than this is a block of someone's text, not a value.
const MOST_QUOTED_WORDS: usize = 12;

pub(super) fn is_long(quoted: &str) -> bool {
    quoted.split_whitespace().count() > MOST_QUOTED_WORDS || quoted.trim().contains('\n')
}

/// Each quotation, with and without its marks. An apostrophe opens or closes one only at a word's edge.
pub(super) fn quotations(text: &str) -> Vec<(Range<usize>, Range<usize>)> {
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
        // Someone else's text may hold quotation marks of its own, so a block runs to the last one.
        let is_block = |(end, _): &(usize, &str)| {
            let inside = rest.get(..*end).unwrap_or_default();
            is_long(inside) || inside.contains([opener, '“']) && opener != '\''
        };
        let first = rest.match_indices(closers).find(closes);
        match first.filter(is_block).and_then(|_| rest.rmatch_indices(closers).find(closes)).or(first) {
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
