//! How a scalar's text is written in its source, so that a change can be mapped back and re-encoded.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::STANDARD};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Verbatim,
    Json,
    Python,
    YamlPlain,
    YamlSingle,
    YamlDouble,
    YamlBlock,
    /// Text with character references and inline tags.
    Markup,
    /// A mail header's value.
    Header,
    QuotedPrintable,
    Base64,
}

impl Encoding {
    /// The character that the start of `written` stands for, if any, and how many bytes spell it.
    pub fn next(self, written: &str) -> Option<(Option<char>, usize)> {
        let first = written.chars().next()?;
        match (self, first) {
            (Self::YamlSingle, '\'') => Some((Some('\''), 2)),
            (Self::Json | Self::Python | Self::YamlDouble, '\\') => self.backslash(written),
            _ => Some((Some(first), first.len_utf8())),
        }
    }

    fn backslash(self, written: &str) -> Option<(Option<char>, usize)> {
        let hex = |range: Range<usize>| u32::from_str_radix(written.get(range)?, 16).ok();
        let coded =
            |code: u32, length| Some((Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)), length));
        let yaml = self == Self::YamlDouble;
        let sign = written.chars().nth(1)?;
        let character = match sign {
            'x' => return coded(hex(2..4)?, 4),
            'U' => return coded(hex(2..10)?, 10),
            'u' => {
                return match (hex(2..6)?, written.get(6..8), hex(8..12)) {
                    (high @ 0xD800..0xDC00, Some("\\u"), Some(low @ 0xDC00..0xE000)) => {
                        coded(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 12)
                    }
                    (code, ..) => coded(code, 6),
                };
            }
            '\n' | '\r' => return Some((None, 2)),
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'f' => '\u{C}',
            'v' => '\u{B}',
            'a' => '\u{7}',
            '0' => '\0',
            'e' if yaml => '\u{1B}',
            '_' if yaml => '\u{A0}',
            'N' if yaml => '\u{85}',
            'L' if yaml => '\u{2028}',
            'P' if yaml => '\u{2029}',
            '\\' | '\'' | '"' => sign,
            _ if self == Self::Python => return Some((Some('\\'), 1)),
            _ => sign,
        };
        Some((Some(character), 1 + sign.len_utf8()))
    }

    /// Where each of the ascending `offsets` into `decoded` lies in `written`. Line folding changes only white
    /// space, so the two are aligned on the other characters, and an offset amid white space has no answer.
    pub fn locate(self, written: &str, decoded: &str, offsets: &[usize]) -> Option<Vec<usize>> {
        let (mut at, end) = match self {
            Self::Verbatim => return Some(offsets.to_vec()),
            Self::YamlPlain => (0, written.len()),
            Self::YamlBlock => (written.find('\n')?, written.len()),
            Self::Json | Self::Python | Self::YamlSingle | Self::YamlDouble => (1, written.len().checked_sub(1)?),
            _ => return None,
        };
        let mut atoms = std::iter::from_fn(|| {
            loop {
                let (character, length) = self.next(written.get(at..end)?)?;
                at += length;
                if character.is_some_and(|c| !c.is_whitespace()) {
                    return Some(at - length..at);
                }
            }
        })
        .peekable();
        let (mut done, mut previous_end) = (0, 0);
        let locate = |&offset: &usize| {
            for _ in decoded.get(done..offset)?.chars().filter(|c| !c.is_whitespace()) {
                previous_end = atoms.next()?.end;
            }
            done = offset;
            let solid = |c: char| !c.is_whitespace();
            if decoded.get(offset..)?.starts_with(solid) {
                atoms.peek().map(|atom| atom.start)
            } else {
                decoded.get(..offset)?.ends_with(solid).then_some(previous_end)
            }
        };
        offsets.iter().map(locate).collect()
    }

    /// Text as it is written inside the scalar `written`.
    pub fn inside(self, text: &str, written: &str) -> String {
        match self {
            Self::Json | Self::YamlDouble => escaped(text, '"'),
            Self::Python => escaped(text, if written.starts_with('"') { '"' } else { '\'' }),
            Self::YamlSingle => text.replace('\'', "''"),
            _ => text.into(),
        }
    }

    /// Text as a whole scalar, to stand where `written` stood.
    pub fn whole(self, text: &str, written: &str) -> String {
        match self {
            Self::Verbatim => text.into(),
            Self::Python if !written.starts_with('"') => format!("'{}'", escaped(text, '\'')),
            Self::YamlPlain | Self::YamlSingle if text.is_empty() => "''".into(),
            Self::Markup => text
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('"', "&quot;")
                .replace('\'', "&#39;"),
            Self::Header => text.replace(['\r', '\n'], " "),
            Self::QuotedPrintable => quoted_printable::encode_to_str(text),
            Self::Base64 => text.as_bytes().chunks(57).map(|line| STANDARD.encode(line) + "\r\n").collect(),
            _ => format!("\"{}\"", escaped(text, '"')),
        }
    }
}

/// Backslash escapes that JSON, YAML and Python all read alike.
fn escaped(text: &str, quote: char) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}') => {
                out.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => out.push(c),
        }
    }
    out
}
