//! Makes images in the model's answer inert unless their URLs are trusted, since clients load them unasked.
//!
//! It works on text as it streams, and holds back no more than an image that is still being written. Markdown
//! readers disagree at the edges, so anything that one of them might load counts. Fenced code is left alone.

use std::ops::Range;

use html5gum::{Token, Tokenizer};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const NOTE: &str = "(image not loaded) ";
const TAGS: &[&str] = &[
    "img", "image", "feimage", "input", "source", "video", "audio", "track", "iframe", "embed", "object", "link",
    "script", "body", "table", "tr", "td", "th",
];
/// Schemes that load nothing from the network.
const LOCAL: &[&str] = &["data:", "blob:", "cid:", "sandbox:", "attachment:"];
/// How much text is held back for one image. A longer one is made inert.
const MOST_HELD: usize = 8 << 10;
/// How often one text is parsed to tell code from prose. After that all of it counts as prose.
const MOST_PARSES: usize = 64;
/// How many bytes of one response are read in search of URLs. After that none can be worked out.
const MOST_SEARCHED: usize = 16 << 20;
/// How many openers and definitions are told apart.
const MOST_LISTED: usize = 256;

/// One text on its way to a person.
#[derive(Default)]
pub struct Images {
    text: String,
    /// No edit will be made before this offset.
    cleared: usize,
    edits: Vec<(Range<usize>, &'static str)>,
    /// Each `![` that passed without a URL, which a later definition could supply.
    open: Vec<usize>,
    /// Those of this paragraph whose end is not known, so that a later link target could be theirs.
    unclosed: Vec<usize>,
    searched: usize,
    /// The URLs of the link definitions so far.
    definitions: Vec<Option<String>>,
    parses: usize,
    /// An edit may have undone or ended an HTML block that hid a fence, so code can no longer be told from prose.
    fences_moved: bool,
    /// The texts before this one, which a client may join to it.
    earlier: String,
    /// The text ended in the middle of something that the next one could make an image of.
    unfinished: bool,
}

/// The rest of the text must come first.
struct Incomplete;

/// What may be an image, and the edit that makes it inert.
struct Suspect {
    range: Range<usize>,
    with: &'static str,
    /// What must all be trusted for the edit not to be made. `None` is a URL that cannot be worked out.
    urls: Vec<Option<String>>,
    /// Where the image may begin.
    openers: Vec<usize>,
}

impl Suspect {
    /// The sign at this offset gives a URL to an image that may have begun earlier, and a space breaks it off.
    fn at_target(at: usize, url: Option<String>, openers: &[usize]) -> Self {
        Self { range: at..at, with: " ", urls: vec![url], openers: openers.into() }
    }
}

impl Images {
    /// Ends a text that has been cleared, and starts on the next.
    pub fn end(&mut self) {
        self.fences_moved |= self.unfinished;
        self.earlier += &std::mem::take(&mut self.text);
        self.edits = Vec::from_iter(std::mem::take(&mut self.unfinished).then_some((0..0, "\n\n")));
        self.open = Vec::from_iter((!self.open.is_empty()).then_some(0));
        self.unclosed = Vec::from_iter((!self.unclosed.is_empty()).then_some(0));
        self.cleared = 0;
    }

    /// Adds to the text, and returns where the addition stands. With `last`, all of the text is cleared.
    pub fn push<E>(
        &mut self,
        more: &str,
        last: bool,
        trusted: &mut impl FnMut(&str) -> Result<bool, E>,
    ) -> Result<Range<usize>, E> {
        let start = self.text.len();
        self.text.push_str(more);
        while let Some(at) = self
            .text
            .get(self.cleared..)
            .and_then(|rest| rest.find(['[', '(', ':', '<', '\n']))
            .map(|at| self.cleared + at)
        {
            let suspect = self.suspect(at, false).or_else(|Incomplete| {
                self.unfinished |= last;
                if last || self.text.len() - at > MOST_HELD { self.suspect(at, true) } else { Err(Incomplete) }
            });
            let Ok(suspect) = suspect else {
                self.cleared = if self.before(at).ends_with('!') { at.saturating_sub(1) } else { at };
                return Ok(start..self.text.len());
            };
            self.cleared = at + 1;
            let Some(Suspect { range, with, mut urls, openers }) = suspect else { continue };
            urls.retain(|url| url.as_deref().is_none_or(is_remote));
            if urls.is_empty() || self.is_code(&openers) {
                continue;
            }
            for url in urls {
                if !url.map_or(Ok(false), |url| trusted(&url))? {
                    self.fences_moved |= with == "&lt;";
                    self.edits.push((range, with));
                    break;
                }
            }
        }
        self.cleared = self.text.len() - usize::from(!last && self.text.ends_with('!'));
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
        let later = self.edits.iter().skip(self.edits.partition_point(|(edit, _)| edit.start < range.start));
        let mut edits = later.take_while(|(edit, _)| edit.start < range.end).peekable();
        edits.peek()?;
        let (mut out, mut done) = (String::new(), range.start);
        for (edit, with) in edits {
            out.extend([self.text.get(done..edit.start)?, with]);
            done = edit.end;
        }
        Some(out + self.text.get(done..range.end)?)
    }

    fn before(&self, at: usize) -> &str {
        if at == 0 { &self.earlier } else { self.text.get(..at).unwrap_or_default() }
    }

    /// What the sign at this offset begins. With `last`, no more text can be waited for.
    fn suspect(&mut self, at: usize, last: bool) -> Result<Option<Suspect>, Incomplete> {
        let reach = if self.searched > MOST_SEARCHED { 1 } else { MOST_HELD + 4 };
        let ahead = self.text.get(at..self.text.ceil_char_boundary(at + reach)).unwrap_or_default();
        let (before, rest) = (
            if at == 0 { &self.earlier } else { self.text.get(..at).unwrap_or_default() },
            ahead.get(1..).unwrap_or_default(),
        );
        let (last, exhausted) = (last || at + reach < self.text.len(), reach == 1);
        let mut target = |text, inline| {
            let target =
                if exhausted { Ok(Target { url: None, plain: false, length: 0 }) } else { target(text, inline, last) };
            self.searched += target.as_ref().map_or(text.len(), |target| target.length);
            target
        };
        Ok(match ahead.as_bytes().first() {
            Some(b'\n') if at > 0 && before.ends_with('\n') => {
                self.unclosed.clear();
                None
            }
            Some(b'[') if before.ends_with('!') => {
                let alt = end(rest, |c| "[]`\\<\n".contains(c), last)?;
                let (after, mut urls) = (rest.get(alt..).unwrap_or_default(), Vec::new());
                if after == "]" && !last {
                    return Err(Incomplete);
                }
                let inline = after.strip_prefix("](").map(|rest| target(rest, true)).transpose()?;
                // A target that is not plainly one may be no target, and then the image is a reference.
                if !inline.as_ref().is_some_and(|target| target.plain) {
                    let closed = after.starts_with(']') && inline.is_none();
                    for openers in [Some(&mut self.open), (!closed).then_some(&mut self.unclosed)].into_iter().flatten()
                    {
                        self.fences_moved |= openers.len() == MOST_LISTED;
                        openers.extend((openers.len() < MOST_LISTED).then_some(at));
                    }
                    urls.clone_from(&self.definitions);
                }
                urls.extend(inline.map(|target| target.url));
                Some(Suspect { range: at.saturating_sub(1)..at, with: NOTE, urls, openers: vec![at] })
            }
            Some(b'(') if before.ends_with(']') && !self.unclosed.is_empty() => {
                Some(Suspect::at_target(at, target(rest, true)?.url, &self.unclosed))
            }
            // A style can load an image for any element.
            Some(b'(')
                if before.as_bytes().last_chunk().is_some_and(|name: &[u8; 3]| name.eq_ignore_ascii_case(b"url")) =>
            {
                let url = target(rest, true)?.url.map(|url| url.trim_matches(['"', '\'']).into());
                Some(Suspect::at_target(at, url, &[at]))
            }
            Some(b':') if before.ends_with(']') => {
                let url = target(rest, false)?.url;
                self.definitions.extend(Some(url.clone()).filter(|url| url.as_deref().is_none_or(is_remote)));
                if self.definitions.len() > MOST_LISTED {
                    self.definitions = vec![None];
                }
                (!self.open.is_empty()).then(|| Suspect::at_target(at, url, &self.open))
            }
            Some(b'<') => {
                let name = self
                    .text
                    .get(at + 1..)
                    .unwrap_or_default()
                    .chars()
                    .take(8)
                    .take_while(char::is_ascii_alphabetic)
                    .collect::<String>()
                    .to_ascii_lowercase();
                match at + 1 + name.len() == self.text.len() {
                    true if !last && TAGS.iter().any(|tag| tag.starts_with(&name)) => return Err(Incomplete),
                    _ if TAGS.contains(&&*name) => {
                        let urls = sources(ahead);
                        self.searched += urls.as_ref().map_or(ahead.len(), |(_, length)| *length);
                        // Whatever a client puts after an open tag can become its attributes.
                        let urls = urls.map(|(urls, _)| urls).or(last.then(|| vec![None])).ok_or(Incomplete)?;
                        Some(Suspect { range: at..at + 1, with: "&lt;", urls, openers: vec![at] })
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
        if self.fences_moved || self.parses >= MOST_PARSES || !text.contains("```") && !text.contains("~~~") {
            return false;
        }
        self.parses += 1;
        // A client may show texts apart or join them, and an earlier one may have left a fence open.
        let joined = [self.earlier.clone(), format!("{}\n\n", self.earlier)];
        let mut leads = [String::new()].into_iter().chain(joined.into_iter().filter(|_| !self.earlier.is_empty()));
        leads.all(|lead| {
            let blocks = fenced(&[&lead, text].concat());
            offsets.iter().all(|at| blocks.iter().any(|block| block.contains(&(lead.len() + at))))
        })
    }
}

/// Where the code of each fenced block stands.
fn fenced(text: &str) -> Vec<Range<usize>> {
    let block =
        |(event, range)| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))).then_some(range);
    // A backtick later on the opening line would undo the fence, so only the lines below it are code.
    let body = |block: Range<usize>| Some(block.start + text.get(block.clone())?.find('\n')?..block.end);
    Parser::new(text).into_offset_iter().filter_map(block).filter_map(body).collect()
}

fn end(text: &str, ends: impl Fn(char) -> bool, last: bool) -> Result<usize, Incomplete> {
    text.find(ends).or(last.then_some(text.len())).ok_or(Incomplete)
}

/// What follows `](`, or the colon of a definition.
struct Target {
    url: Option<String>,
    /// It is a URL and a closing parenthesis, which every reader takes for a target and no edit can break up.
    plain: bool,
    /// How many bytes were read to find it.
    length: usize,
}

fn target(whole: &str, inline: bool, last: bool) -> Result<Target, Incomplete> {
    let text = whole.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '>');
    let (text, bracketed) = text.strip_prefix('<').map_or((text, false), |inside| (inside, true));
    let ends = |c: char| if bracketed { c == '>' } else { c.is_ascii_whitespace() || inline && c == ')' };
    let (url, rest) = text.split_at(end(text, ends, last)?);
    let plain = text.len() == whole.len()
        && rest.starts_with(')')
        && !url.contains(|c: char| "(\\[]<".contains(c) || c.is_control());
    // Readers decode escapes and pair parentheses, which could move the end of the host.
    let host = url.split_once("//").map_or(url, |(_, rest)| rest).split('/').next().unwrap_or_default();
    let length = whole.len() - rest.len();
    let unclear = is_remote(url) && host.contains(['(', '\\', '&']) || length >= MOST_HELD / 2;
    let local = LOCAL.iter().any(|scheme| url.starts_with(scheme));
    Ok(Target { url: (local || !unclear).then(|| url.into()), plain, length })
}

/// The URLs that the HTML tag at the start of the text loads, if it is whole, and about how long it is.
fn sources(text: &str) -> Option<(Vec<Option<String>>, usize)> {
    let tag = |text: &str| {
        Tokenizer::new(text).flatten().find_map(|token| if let Token::StartTag(tag) = token { Some(tag) } else { None })
    };
    let mut attributes: Vec<_> = tag(text)?.attributes.into_iter().collect();
    // In a JSON string the quotation marks are escaped, and a client may show it either way.
    if attributes.iter().any(|(_, value)| value.starts_with(b"\\\"")) {
        attributes.retain(|(_, value)| !value.starts_with(b"\\\""));
        attributes.extend(tag(&text.replace("\\\"", "\""))?.attributes);
    }
    let mut urls = Vec::new();
    for (name, value) in &attributes {
        let value = String::from_utf8_lossy(value);
        match name.as_slice() {
            b"src" | b"poster" | b"href" | b"xlink:href" | b"data" | b"background" => {
                urls.push(Some(value.trim().into()))
            }
            b"srcset" => urls.extend(value.split([',', ' ', '\n', '\t']).map(|url| Some(url.into()))),
            b"srcdoc" => urls.push(None),
            b"style" if value.contains("url") || value.contains("image") || value.contains('\\') => urls.push(None),
            _ => {}
        }
    }
    Some((urls, attributes.iter().map(|(name, value)| name.len() + value.len()).sum()))
}

/// Whether a URL could name a host. Escapes and entities could spell one, so they count.
fn is_remote(url: &str) -> bool {
    let start = url.split(['?', '#']).next().unwrap_or_default();
    !LOCAL.iter().any(|scheme| url.starts_with(scheme))
        && (url.starts_with("//") || start.contains(|c: char| ":\\&".contains(c) || c.is_control()))
}
