//! Finds whole values in text. This runs over every trusted byte, so ordinary words cost one table look-up.

use std::{borrow::Cow, ops::Range};

use super::{Class, Link, SharedHosts, Value, account, canonical_id, email, folded, site};

/// A value as it stands in a text.
#[derive(Debug)]
pub struct Found<'t> {
    /// Where it stands.
    pub range: Range<usize>,
    /// Its namespace.
    pub class: Class,
    /// Its canonical form. A path is as written, since it needs a base.
    pub text: Cow<'t, str>,
}

impl Found<'_> {
    /// The value alone.
    pub fn value(self) -> Value {
        Value::new(self.class, self.text)
    }
}

/// Calls `found` with each address, link, path, account and identifier in the text.
pub fn scan<'t>(text: &'t str, shared: &SharedHosts, mut found: impl FnMut(Found<'t>)) {
    let mut from = 0;
    while let Some(mark) = next_mark(text.as_bytes(), from) {
        let before = text.get(from..mark).unwrap_or_default();
        let start = from + before.trim_end_matches(joins).len();
        let rest = text.get(start..).unwrap_or_default();
        if let Some(length) = account::grouped(rest)
            && let Some(account) = rest.get(..length).and_then(account::compact)
        {
            from = start + length;
            found(Found { range: start..from, class: Class::Id, text: account.into() });
            continue;
        }
        let word = rest.split(|c| !joins(c)).next().unwrap_or_default();
        from = (start + word.len()).max(mark + 1);
        let glued = glued_link(word);
        if glued > 0 {
            classify(word.get(..glued).unwrap_or_default(), start, shared, &mut found);
        }
        let (word, start) = (word.get(glued..).unwrap_or_default(), start + glued);
        classify(word, start, shared, &mut found);
        if let Some(range) = real_host(text, start, word) {
            let text = text.get(start..range.end).unwrap_or_default().into();
            found(Found { range, class: Class::Site, text });
        }
    }
}

/// Where a link starts in a word that begins with something else, as in `1.https://host`; otherwise 0.
fn glued_link(word: &str) -> usize {
    if !word.contains('/') || has_scheme(word) {
        return 0;
    }
    let start = match word.split_once("//") {
        Some((before, _)) if before.ends_with(':') => {
            let scheme = before.trim_end_matches(':').trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
            return if word.get(scheme..).is_some_and(has_scheme) { scheme } else { 0 };
        }
        Some((before, _)) if !before.ends_with(|c: char| c.is_alphanumeric()) => Some(before.len()),
        _ => word.find("/www.").map(|at| at + 1),
    };
    let is_link = |at: &usize| word.get(*at..).is_some_and(|rest| is_relative_link(rest) || site::is_bare_link(rest));
    start.filter(|at| is_link(at) && !is_path(word) && !site::is_bare_link(word)).unwrap_or(0)
}

/// To a browser, `https://a;@b` leads to `b`. This finds the `@b` after the `word` at `start`.
fn real_host(text: &str, start: usize, word: &str) -> Option<Range<usize>> {
    let ends = |c: char| c.is_whitespace() || matches!(c, '/' | '\\' | '?' | '#' | '<');
    word.split_once("//").filter(|(_, authority)| !authority.contains(ends))?;
    let end = start + word.len();
    let rest = text.get(end..)?.split(ends).next()?;
    Some(end + rest.rfind('@')?..end + rest.len())
}

/// The next byte that no plain word has: a digit, `@`, `/`, `\`, `_`, or a dot inside a word.
fn next_mark(bytes: &[u8], from: usize) -> Option<usize> {
    let marks = |byte: u8| byte.wrapping_sub(b'.') < 12 || byte == b'@' || byte == b'\\' || byte == b'_';
    let mut at = from;
    loop {
        // Testing sixteen bytes without a branch lets the compiler use one vector instruction for them.
        while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>)
            && !block.iter().fold(false, |any, &byte| any | marks(byte))
        {
            at += 16;
        }
        at += bytes.get(at..)?.iter().position(|&byte| marks(byte))?;
        match bytes.get(at..) {
            Some([b'.']) => return None,
            Some([b'.', next, ..]) if next.is_ascii() && !next.is_ascii_alphanumeric() => at += 1,
            _ => return Some(at),
        }
    }
}

/// Whether a character continues a value. Foreign letters and invisible characters do, so that no clean
/// value is found inside a disguised one. Unspaced scripts do not, so that values are found among them.
pub(crate) fn joins(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric()
            || matches!(c, '@' | '.' | '_' | '-' | '+' | '/' | '\\' | ':' | '%' | '?' | '=' | '&' | '#' | '~' | '\'');
    }
    let invisible = matches!(c, '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{FEFF}');
    invisible || (c.is_alphanumeric() && !is_unspaced(c))
}

/// Whether the character belongs to a script that sets no space around a foreign word.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}'
        | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'..='\u{3FFFF}')
}

fn classify<'t>(word: &'t str, start: usize, shared: &SharedHosts, found: &mut impl FnMut(Found<'t>)) {
    let trimmed = word.trim_start_matches(['\'', '-', '_', ':', '=', '&', '?', '#']);
    let start = start + word.len() - trimmed.len();
    let word = trimmed.trim_end_matches(['.', '\'', '-', '_', ':', '=', '&', '?', '#']);
    let word = word.strip_suffix("'s").unwrap_or(word);
    let mut emit = |class, text| found(Found { range: start..start + word.len(), class, text });
    let punctuated = word.bytes().any(|byte| matches!(byte, b'.' | b':' | b'/' | b'\\' | b'@' | b'='));
    if !punctuated {
        if let Some(account) = word.contains('-').then(|| account::compact(word)).flatten() {
            emit(Class::Id, account.into());
        }
        if !word.is_empty() {
            emit(Class::Id, canonical_id(word));
        }
    } else if is_path(word) {
        emit(Class::Path, word.into());
    } else if let Some(address) = email::address(word).filter(|_| !word.contains(['/', '='])) {
        emit(Class::Email, address.into());
    } else if has_scheme(word) || is_relative_link(word) || site::is_bare_link(word) {
        // A link that cannot be read safely is still a link; it matches only its own spelling.
        let site = Link::parse(word).map_or_else(|_| word.to_owned(), |link| link.site(shared).text);
        emit(Class::Site, site.into());
    } else if let Some((label, rest)) = word.split_once([':', '='])
        && (label.contains(char::is_alphabetic) || site::is_bare_link(rest))
    {
        // Only one label is split off at a time, so a run of separators cannot recurse deeply.
        if !label.chars().all(char::is_alphabetic) {
            classify(label, start, shared, found);
        }
        if rest.matches([':', '=']).nth(16).is_none() || has_scheme(rest) {
            classify(rest, start + label.len() + 1, shared, found);
        } else {
            found(Found { range: start..start + word.len(), class: Class::Site, text: word.into() });
        }
    } else {
        emit(Class::Id, canonical_id(word));
    }
}

fn has_scheme(word: &str) -> bool {
    word.split_once(":/").is_some_and(|(scheme, rest)| {
        scheme.bytes().all(|byte| byte.is_ascii_alphabetic()) && (rest.starts_with('/') || scheme.starts_with("http"))
    })
}

/// Whether it takes its scheme from the page, as `//host/x` does. Browsers read a backslash as a slash.
fn is_relative_link(word: &str) -> bool {
    let rest = word.trim_start_matches(['/', '\\']);
    let host = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let numeric = host.len() > 7 && host.starts_with(|c: char| c.is_ascii_digit());
    word.len() - rest.len() >= 2 && (host.contains(['.', '@', '%']) || numeric)
}

fn is_path(word: &str) -> bool {
    match word.as_bytes() {
        [b'/', b'/' | b'\\', ..] => false,
        [b'/', _, ..] | [b'~' | b'.', b'/' | b'\\', ..] | [b'.', b'.', b'/' | b'\\', ..] => true,
        [drive, b':', b'\\' | b'/', ..] => drive.is_ascii_alphabetic() && !word.contains("://"),
        _ => false,
    }
}

/// The words of a text, composed and in lower case. In an unspaced script each character is a word.
pub fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let part_of_word = |c: char| c.is_alphanumeric() || (!c.is_ascii() && joins(c));
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !part_of_word(c));
        let first = rest.chars().next()?;
        let length = match rest.find(|c| !part_of_word(c) || is_unspaced(c)) {
            Some(0) => first.len_utf8(),
            length => length.unwrap_or(rest.len()),
        };
        let (word, after) = rest.split_at_checked(length)?;
        rest = after;
        Some(folded(word))
    })
}

/// The lower-case words of a name in snake, kebab or camel case.
pub(crate) fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    words(&spaced).map(Into::into).collect()
}
