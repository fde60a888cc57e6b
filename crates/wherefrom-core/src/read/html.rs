//! HTML as regions: `text` and `link` are the site's own, and `advert`, `comment`, `frame`, `hidden`,
//! `quote` and `attribute` are where others write.

use std::{convert::Infallible, ops::Range};

use html5gum::{
    Span, Tokenizer,
    emitters::callback::{CallbackEmitter, CallbackEvent},
};

use super::{MAX_DEPTH, Shape, escape::Encoding, tree::Builder};
use crate::value::name_words;

const INLINE: &[&str] = &[
    "a", "abbr", "b", "cite", "code", "em", "font", "i", "kbd", "mark", "s", "small", "span", "strong", "sub", "sup",
    "u",
];
const VOID: &[&str] =
    &["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];
const ADVERT_WORDS: &[&str] = &[
    "ad",
    "ads",
    "advert",
    "adverts",
    "advertisement",
    "advertising",
    "adsbygoogle",
    "sponsor",
    "sponsored",
    "promoted",
];
const COMMENT_WORDS: &[&str] = &["comment", "comments", "review", "reviews", "reply", "replies", "ugc", "disqus"];

pub(super) fn read(tree: &mut Builder<'_>) {
    let source = tree.source;
    tree.open(Shape::Regions, 0);
    let mut page = Page::default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| -> Option<Infallible> {
        page.take(tree, event, span.start..span.end);
        None
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(source, emitter).for_each(drop);
    page.flush(tree);
    tree.close(source.len());
}

#[derive(Default)]
struct Page {
    /// The open elements, each with the third party that it or an ancestor belongs to.
    open: Vec<(String, Option<&'static str>)>,
    tag: String,
    tag_start: usize,
    attributes: Vec<(String, String, Range<usize>)>,
    /// The running text since the last block boundary, with its inline tags.
    run: Option<(String, Range<usize>)>,
    /// Links and attributes inside the run, which follow it in the tree.
    extras: Vec<(&'static str, String, Range<usize>)>,
}

impl Page {
    fn party(&self) -> Option<&'static str> {
        // Nesting past the limit is not followed, so nothing in it can be shown to be the site's.
        if self.open.len() >= MAX_DEPTH * 4 { Some("hidden") } else { self.open.last().and_then(|(_, party)| *party) }
    }

    fn take(&mut self, tree: &mut Builder<'_>, event: CallbackEvent<'_>, range: Range<usize>) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match event {
            CallbackEvent::OpenStartTag { name } => {
                (self.tag, self.tag_start) = (text(name), range.start);
                self.attributes.clear();
            }
            CallbackEvent::AttributeName { name } => self.attributes.push((text(name), String::new(), range)),
            CallbackEvent::AttributeValue { value } => {
                if let Some(attribute) = self.attributes.last_mut() {
                    (attribute.1, attribute.2) = (text(value), range);
                }
            }
            CallbackEvent::CloseStartTag { .. } => self.start(tree, range.end),
            CallbackEvent::EndTag { name } => {
                let name = text(name);
                let opened = self.open.iter().rposition(|(open, _)| *open == name);
                let outer = opened.and_then(|at| self.open.get(at.checked_sub(1)?)).and_then(|(_, party)| *party);
                if INLINE.contains(&name.as_str()) && (opened.is_none() || outer == self.party()) {
                    self.extend("", range);
                } else {
                    self.flush(tree);
                }
                self.open.truncate(opened.unwrap_or(self.open.len()));
            }
            CallbackEvent::String { value } => self.extend(&String::from_utf8_lossy(value), range),
            CallbackEvent::Comment { value } | CallbackEvent::ProcessingInstruction { data: value, .. } => {
                self.flush(tree);
                tree.key("hidden", range.start).scalar(Shape::Text, text(value), range, Encoding::Markup);
            }
            _ => {}
        }
    }

    fn start(&mut self, tree: &mut Builder<'_>, end: usize) {
        let party = self.party().or_else(|| self.third_party());
        if INLINE.contains(&self.tag.as_str()) && party == self.party() {
            self.extend("", self.tag_start..end);
        } else {
            self.flush(tree);
        }
        for (name, value, range) in self.attributes.drain(..) {
            match name.as_str() {
                "href" | "action" => self.extras.push((party.unwrap_or("link"), value, range)),
                // Prose in any attribute reaches the agent, though no visitor sees it.
                "class" | "style" | "d" | "srcset" | "points" => {}
                _ if value.contains([' ', '.']) || !value.is_ascii() => self.extras.push(("attribute", value, range)),
                _ => {}
            }
        }
        if !VOID.contains(&self.tag.as_str()) && self.open.len() < MAX_DEPTH * 4 {
            self.open.push((std::mem::take(&mut self.tag), party));
        }
    }

    fn third_party(&self) -> Option<&'static str> {
        match self.tag.as_str() {
            "iframe" | "frame" | "object" | "embed" => return Some("frame"),
            "script" | "style" | "template" | "noscript" => return Some("hidden"),
            "blockquote" => return Some("quote"),
            _ => {}
        }
        self.attributes.iter().find_map(|(name, written, _)| {
            let value = written.to_ascii_lowercase();
            match name.as_str() {
                "hidden" => Some("hidden"),
                "aria-hidden" if value == "true" => Some("hidden"),
                "style" => hides(&value).then_some("hidden"),
                "class" | "id" | "role" | "aria-label" | "rel" | "itemprop" => match name_words(written) {
                    words if says(&words, ADVERT_WORDS) => Some("advert"),
                    words if says(&words, COMMENT_WORDS) => Some("comment"),
                    _ if value.contains("gmail_quote") || value.contains("yahoo_quoted") => Some("quote"),
                    _ => value
                        .split_whitespace()
                        .any(|class| matches!(class, "hidden" | "sr-only" | "d-none" | "visually-hidden" | "invisible"))
                        .then_some("hidden"),
                },
                _ => name.starts_with("data-ad-").then_some("advert"),
            }
        })
    }

    fn extend(&mut self, text: &str, range: Range<usize>) {
        let run = self.run.get_or_insert_with(|| (String::new(), range.clone()));
        run.0.push_str(text);
        run.1.end = range.end;
    }

    fn flush(&mut self, tree: &mut Builder<'_>) {
        if let Some((text, range)) = self.run.take().filter(|(text, _)| !text.trim().is_empty()) {
            let written = tree.slice(range.clone());
            let start = range.start + written.len() - written.trim_start().len();
            let encoding = if written.trim() == text.trim() { Encoding::Verbatim } else { Encoding::Markup };
            let range = start..start + written.trim().len();
            tree.key(self.party().unwrap_or("text"), start).scalar(
                Shape::Text,
                text.trim().to_owned(),
                range,
                encoding,
            );
        }
        for (sort, text, range) in self.extras.drain(..).filter(|(_, text, _)| !text.is_empty()) {
            tree.key(sort, range.start).scalar(Shape::Text, text, range, Encoding::Markup);
        }
    }
}

fn says(words: &[String], known: &[&str]) -> bool {
    words.iter().any(|word| known.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit())))
}

/// Whether a lower-case inline style keeps a visitor from seeing the element.
fn hides(style: &str) -> bool {
    let mut pieces = style.split("/*");
    let first = pieces.next();
    let uncommented = first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1)));
    let style = uncommented.collect::<String>().replace(char::is_whitespace, "");
    style.split(';').filter_map(|declaration| declaration.split_once(':')).any(|(property, value)| {
        let value = value.split('!').next().unwrap_or_default();
        let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || "+-.".contains(c));
        let number = value.strip_suffix(unit).and_then(|number| number.parse::<f32>().ok());
        let at_most = |most: f32| number.is_some_and(|number| number <= most);
        match property {
            "display" => value == "none",
            "visibility" | "content-visibility" => matches!(value, "hidden" | "collapse"),
            "color" => value == "transparent" || value.starts_with("rgba(") && value.ends_with(",0)"),
            "opacity" => at_most(if unit == "%" { 5.0 } else { 0.05 }),
            "font-size" | "font" => at_most(if matches!(unit, "px" | "pt" | "%") { 1.0 } else { 0.1 }),
            "width" | "height" | "max-width" | "max-height" => {
                at_most(if unit == "px" { 1.0 } else { 0.0 }) && style.contains("overflow:hidden")
            }
            "left" | "right" | "top" | "margin-left" | "margin-top" | "text-indent" => at_most(-900.0),
            "transform" => value.contains("scale(0)"),
            _ => false,
        }
    })
}
