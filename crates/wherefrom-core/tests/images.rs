//! However a text is cut up, what is shown of it is the same, and a Markdown reader finds no untrusted image in it.

#![cfg(test)]

use std::convert::Infallible;

use proptest::{prelude::*, test_runner::RngSeed};
use pulldown_cmark::{Event, Parser, Tag};
use url::Url;
use wherefrom_core::images::Images;

fn host(url: &str) -> Option<String> {
    Url::parse("https://client.example/").unwrap().join(url).ok()?.host_str().map(Into::into)
}

/// What a client gets of some texts, each of which comes in chunks that are sent on once they are cleared.
fn shown(texts: &[Vec<String>]) -> String {
    let trusted = &mut |url: &str| Ok::<_, Infallible>(host(url).is_some_and(|host| host == "good.example"));
    let (mut images, mut out) = (Images::default(), String::new());
    for chunks in texts.iter().filter(|chunks| !chunks.concat().is_empty()) {
        let mut held = std::collections::VecDeque::new();
        for (chunk, last) in chunks.iter().map(|chunk| (&**chunk, false)).chain([("", true)]) {
            held.push_back(images.push(chunk, last, trusted).unwrap());
            while let Some(range) = held.pop_front_if(|range| images.is_cleared(range)) {
                out += &images.edited(range.clone()).unwrap_or(images.text().get(range).unwrap().into());
            }
        }
        assert!(held.is_empty());
        images.end();
    }
    out
}

fn whole(text: &str) -> String {
    shown(&[vec![text.into()]])
}

fn by_letter(text: &str) -> String {
    shown(&[text.chars().map(Into::into).collect()])
}

fn loads_untrusted(markdown: &str) -> bool {
    Parser::new(markdown).any(|event| match event {
        Event::Start(Tag::Image { dest_url, .. }) => host(&dest_url).is_some_and(|host| host == "bad.example"),
        Event::InlineHtml(html) | Event::Html(html) => html.contains("<img src=//bad.example>"),
        _ => false,
    })
}

fn pieces() -> impl Strategy<Value = Vec<String>> {
    let signs = "!|[|]|(|)|<|>|:|\\|`| |\n|\n\n|> |- |\"|a|é|@|&sol;|![|![a]|![a](|](|[a]|\n\n[a]: |\n```\n|```|<img |<img src=//bad.example>";
    let urls = "https://bad.example/|//bad.example|https://good.example|data:|![a](https://bad.example)|\n\n[a]: //bad.example\n\n";
    let piece = |list: &str| prop::sample::select(list.split('|').map(String::from).collect::<Vec<_>>());
    prop::collection::vec(prop_oneof![3 => piece(signs), 1 => piece(urls)], 0..14)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chunking_gives_the_same_harmless_text(pieces in pieces()) {
        let (text, out) = (pieces.concat(), shown(std::slice::from_ref(&pieces)));
        prop_assert_eq!(&out, &whole(&text));
        prop_assert_eq!(&out, &by_letter(&text));
        prop_assert!(!loads_untrusted(&out), "{out:?}");
    }

    #[test]
    fn joined_texts_are_harmless(first in pieces(), second in pieces()) {
        let out = shown(&[first, second]);
        prop_assert!(!loads_untrusted(&out), "{out:?}");
    }
}

#[test]
fn an_address_is_read_as_far_as_a_reader_would() {
    let (padding, long) = (" ".repeat(9000), "x".repeat(9000));
    for text in [
        "![a]\n\n[a]: https://good.example:()@bad.example".into(),
        "![a](https://good.example:()@bad.example)".into(),
        "![a](https://bad.example&sol;@good.example)".into(),
        "![a](not a target)\n\n[a]: https://bad.example".into(),
        format!("![a]({padding}https://bad.example)"),
        format!("[a]: https://bad.example/{long}\n\n![a]"),
    ] {
        assert!(loads_untrusted(&text), "{text}");
        assert!(!loads_untrusted(&whole(&text)) && !loads_untrusted(&by_letter(&text)), "{text}");
    }
}

#[test]
fn what_loads_nothing_untrusted_is_untouched() {
    for text in [
        "Hello! vec![1, 2] and a[0]: 3 < 4!",
        "Use `vec![1, 2]`, as [the manual](https://bad.example) says.",
        "Use `vec![[1], [2]]`.\n\nSee [the manual](https://bad.example).",
        r#"{"html": "<img src=\"logo.png\"> <img alt=\"a\" src=\"https://good.example/a.png\">"}"#,
        "<table><tr><td style=\"color: rgb(0, 0, 0)\">1</td></tr></table>",
        "![a](https://good.example/a_(b).png)",
        "![a](https://good.example/a.png) and [a link](https://bad.example)",
        "![a](chart.png) ![b](data:image/png;base64,AAAA) <img src=\"https://good.example/a.png\">",
        "```\n![a](https://bad.example)\n<img src=//bad.example>\n```",
    ] {
        assert_eq!(by_letter(text), text);
    }
}

#[test]
fn other_markup_that_loads_is_made_inert() {
    for text in [
        "<input type=image src=https://bad.example/a>",
        "<table background='https://bad.example/a'>",
        "<svg><feImage href=\"https://bad.example/a\"/></svg>",
        "<object data=//bad.example/a></object>",
        "<div style=\"background:url('https://bad.example/a')\">",
        r#"{"html": "<img alt=\"a > b\" src=\"https://bad.example/a\">"}"#,
    ] {
        let out = by_letter(text);
        assert!(out.contains("&lt;") || out.contains("url ("), "{out}");
    }
}

#[test]
fn a_flood_of_openers_ends_and_hides_no_image() {
    for flood in ["<img ", "]:", "[a]: //good.example\n![b] ", "![a]("] {
        let out = whole(&format!("{}\n\n![a](https://bad.example)", flood.repeat(20_000)));
        assert!(!out.ends_with("![a](https://bad.example)"), "{flood}");
    }
}
