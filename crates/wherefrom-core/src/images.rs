//! Makes images in the model's answer inert unless their URLs are trusted, since clients load them unasked.
//!
//! It works on text as it streams, and holds back no more than an image that is still being written. Markdown
//! readers disagree at the edges, so anything that one of them might load counts. Fenced code is left alone.

use std::ops::Range;

use html5gum::{Token, Tokenizer};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const NOTE: &str = "(image not loaded) ";
const TAGS: &[&str] = &["img", "image", "source", "video"];
/// Schemes that load nothing from the network.
const LOCAL: &[&str] = &["data:", "blob:", "cid:", "sandbox:", "attachment:"];
/// How much text is held back for one image. A longer one is made inert.
const MOST_HELD: usize = 8 << 10;
/// How often one text is parsed to tell code from prose. After that all of it counts as prose.
const MOST_PARSES: usize = 64;

/// One text on its way to a person.
#[derive(Default)]
pub struct Images {
    text: String,
    /// No edit will be made before this offset.
    cleared: usize,
    edits: Vec<(Range<usize>, &'static str)>,
    /// Each `![` that passed without a URL, which a later link target or definition could supply.
    open: Vec<usize>,
    /// The URLs of the link definitions so far.
    definitions: Vec<String>,
    parses: usize,
    /// The text before this one ended with `!`.
    after_bang: bool,
}

/// The rest of the text must come first.
struct Incomplete;

/// An edit, and the URLs that must all be trusted for it not to be made. `None` is a URL that cannot be worked out.
type Suspect = (Range<usize>, &'static str, Vec<Option<String>>);

impl Images {
    /// Starts on the text that follows this one, which a client may join to it.
    #[must_use]
    pub fn next(&self) -> Self {
        let (open, definitions) = (if self.open.is_empty() { Vec::new() } else { vec![0] }, self.definitions.clone());
        Self { after_bang: self.text.ends_with('!'), open, definitions, ..Self::default() }
    }

    /// Adds to the text, and returns where the addition stands. With `last`, all of the text is cleared.
    pub fn push<E>(
        &mut self,
        more: &str,
        last: bool,
        trusted: &mut impl FnMut(&str) -> Result<bool, E>,
    ) -> Result<Range<usize>, E> {
        let (start, released) = (self.text.len(), self.cleared);
        self.text.push_str(more);
        while let Some(at) =
            self.text.get(self.cleared..).and_then(|rest| rest.find(['[', '(', ':', '<'])).map(|at| self.cleared + at)
        {
            let Ok(suspect) = self.suspect(at, released, last || self.text.len() - at > MOST_HELD) else {
                self.cleared = if self.before(at).ends_with('!') && at > released { at - 1 } else { at };
                return Ok(start..self.text.len());
            };
            self.cleared = at + 1;
            let Some((range, with, mut urls)) = suspect else { continue };
            urls.retain(|url| url.as_deref().is_none_or(is_remote));
            let openers = if with == " " { self.open.clone() } else { vec![at] };
            if urls.is_empty() || self.is_code(&openers) {
                continue;
            }
            for url in urls {
                if !url.map_or(Ok(false), |url| trusted(&url))? {
                    self.edits.push((range, with));
                    break;
                }
            }
        }
        self.cleared = self.text.len();
        Ok(start..self.text.len())
    }

    /// Whether a stretch of the text can be shown.
    pub fn is_cleared(&self, range: &Range<usize>) -> bool {
        range.end <= self.cleared
    }

    /// The text so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A cleared stretch as it is to be shown, if it has an edit.
    pub fn edited(&self, range: Range<usize>) -> Option<String> {
        let mut edits = self.edits.iter().filter(|(edit, _)| range.contains(&edit.start)).peekable();
        edits.peek()?;
        let (mut out, mut done) = (String::new(), range.start);
        for (edit, with) in edits {
            out.extend([self.text.get(done..edit.start)?, with]);
            done = edit.end;
        }
        Some(out + self.text.get(done..range.end)?)
    }

    fn before(&self, at: usize) -> &str {
        if at == 0 && self.after_bang { "!" } else { self.text.get(..at).unwrap_or_default() }
    }

    /// What the sign at this offset begins. Text before `released` has been shown.
    fn suspect(&mut self, at: usize, released: usize, last: bool) -> Result<Option<Suspect>, Incomplete> {
        let (before, rest) = (self.before(at), self.text.get(at + 1..).unwrap_or_default());
        Ok(match self.text.as_bytes().get(at) {
            Some(b'[') if before.ends_with('!') => {
                let alt = end(rest, |c| "[]`\\<\n".contains(c), last)?;
                let range = if at > released { at - 1..at } else { at..at };
                match rest.get(alt..).unwrap_or_default() {
                    "]" if !last => return Err(Incomplete),
                    after if after.starts_with("](") => {
                        Some((range, NOTE, vec![target(after.get(2..).unwrap_or_default(), last)?]))
                    }
                    _ => {
                        self.open.push(at);
                        Some((range, NOTE, self.definitions.iter().cloned().map(Some).collect()))
                    }
                }
            }
            Some(b'(') if before.ends_with(']') && !self.open.is_empty() => {
                Some((at..at, " ", vec![target(rest, last)?]))
            }
            Some(b':') if before.ends_with(']') => {
                let url = target(rest, last)?;
                self.definitions.extend(url.clone().filter(|url| is_remote(url)));
                (!self.open.is_empty()).then(|| (at..at, " ", vec![url]))
            }
            Some(b'<') => {
                let name =
                    rest.chars().take(8).take_while(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase();
                match name.len() == rest.len() {
                    true if !last && TAGS.iter().any(|tag| tag.starts_with(&name)) => return Err(Incomplete),
                    _ if TAGS.contains(&&*name) => {
                        Some((at..at + 1, "&lt;", sources(self.text.get(at..).unwrap_or_default(), last)?))
                    }
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// Whether all of these offsets lie in fenced code. What follows them cannot change that.
    fn is_code(&mut self, offsets: &[usize]) -> bool {
        let text = self.text.get(..self.cleared).unwrap_or_default();
        if self.parses >= MOST_PARSES || !text.contains("```") && !text.contains("~~~") {
            return false;
        }
        self.parses += 1;
        let fenced =
            |(event, range)| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))).then_some(range);
        // A backtick later on the opening line would undo the fence, so only the lines below it are code.
        let body = |block: Range<usize>| Some(block.start + text.get(block.clone())?.find('\n')?..block.end);
        let blocks: Vec<_> = Parser::new(text).into_offset_iter().filter_map(fenced).filter_map(body).collect();
        offsets.iter().all(|at| blocks.iter().any(|block| block.contains(at)))
    }
}

fn end(text: &str, ends: impl Fn(char) -> bool, last: bool) -> Result<usize, Incomplete> {
    text.find(ends).or(last.then_some(text.len())).ok_or(Incomplete)
}

/// The URL of a link target or definition.
fn target(text: &str, last: bool) -> Result<Option<String>, Incomplete> {
    let text = text.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '>');
    if LOCAL.iter().any(|scheme| text.starts_with(scheme)) {
        return Ok(Some(String::new()));
    }
    let (text, bracketed) = text.strip_prefix('<').map_or((text, false), |inside| (inside, true));
    let length = end(text, |c| if bracketed { c == '>' } else { c.is_ascii_whitespace() || c == ')' }, last)?;
    Ok(text.get(..length).filter(|url| url.len() < MOST_HELD / 2).map(Into::into))
}

/// The URLs that the HTML tag at the start of the text loads.
fn sources(text: &str, last: bool) -> Result<Vec<Option<String>>, Incomplete> {
    let tag = Tokenizer::new(text)
        .flatten()
        .find_map(|token| if let Token::StartTag(tag) = token { Some(tag) } else { None });
    let Some(tag) = tag else {
        let loads = ["src", "poster", "href", "style"].iter().any(|name| text.to_ascii_lowercase().contains(name));
        return if last { Ok(loads.then_some(None).into_iter().collect()) } else { Err(Incomplete) };
    };
    let mut urls = Vec::new();
    for (name, value) in &tag.attributes {
        let value = String::from_utf8_lossy(value);
        match name.as_slice() {
            b"src" | b"poster" | b"href" | b"xlink:href" => urls.push(Some(value.trim().into())),
            b"srcset" => urls.extend(value.split([',', ' ', '\n', '\t']).map(|url| Some(url.into()))),
            b"style" if value.contains('(') => urls.push(None),
            _ => {}
        }
    }
    Ok(urls)
}

/// Whether a URL could name a host. Escapes and entities could spell one, so they count.
fn is_remote(url: &str) -> bool {
    let start = url.split(['?', '#']).next().unwrap_or_default();
    !LOCAL.iter().any(|scheme| url.starts_with(scheme))
        && (url.starts_with("//") || start.contains(|c: char| ":\\&".contains(c) || c.is_control()))
}
