//! Plain text by paragraph, and Markdown by block.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Shape, tree::Builder};

pub(super) fn read_plain(tree: &mut Builder<'_>) {
    let source = tree.source;
    tree.open(Shape::Regions, 0);
    let (mut paragraph, mut line) = (0, 0);
    for end in memchr::memchr_iter(b'\n', source.as_bytes()) {
        if tree.slice(line..end).trim_start().is_empty() {
            tree.region("text", paragraph..line);
            paragraph = end;
        }
        line = end + 1;
    }
    tree.region("text", paragraph..source.len());
    tree.close(source.len());
}

pub(super) fn read_markdown(tree: &mut Builder<'_>) {
    let source = tree.source;
    tree.open(Shape::Regions, 0);
    let (mut depth, mut covered) = (0_usize, 0);
    for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        if depth == 0 && range.start >= covered {
            // Link definitions yield no event and are not rendered, but the agent reads them.
            tree.region("hidden", covered..range.start);
            covered = range.end;
            let sort = match event {
                Event::Start(Tag::BlockQuote(_)) => "quote",
                Event::Start(Tag::CodeBlock(_)) => "code",
                Event::Start(Tag::HtmlBlock) if tree.slice(range.clone()).trim_start().starts_with("<!--") => "hidden",
                _ => "text",
            };
            tree.region(sort, range);
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    tree.region("hidden", covered..source.len());
    tree.close(source.len());
}
