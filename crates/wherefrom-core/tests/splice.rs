//! A splice leaves valid output and touches only its unit. Documents are written by this file's own encoders.

#![cfg(test)]

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value as Json, json};
use wherefrom_core::read::{Document, Edit, Format, NodeId, Shape};

fn text() -> impl Strategy<Value = String> {
    let pieces =
        ["a", "word", " ", "'", "\"", "\\", "\n", ": ", "- ", "#", "é", "汉", "😀", "]", "}", ",", "\t", "<b>", "&"];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..6).prop_map(|pieces| pieces.concat())
}

fn data() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![4 => text().prop_map(Json::from), 1 => (0..99).prop_map(Json::from)];
    let tree = leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::btree_map("[a-d]", inner, 0..4).prop_map(|map| json!(map)),
        ]
    });
    prop::collection::vec(tree, 1..4).prop_map(Json::from)
}

fn python(data: &Json) -> String {
    match data {
        Json::String(text) => {
            format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n").replace('é', "\\xe9"))
        }
        Json::Array(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Json::Object(map) => format!(
            "{{{}}}",
            map.iter().map(|(key, value)| format!("'{key}': {}", python(value))).collect::<Vec<_>>().join(", ")
        ),
        other => other.to_string(),
    }
}

/// Block style, with lists at their key's indentation, and each scalar in the plainest style that holds it.
fn yaml(data: &Json, indent: usize) -> String {
    let line = format!("\n{}", " ".repeat(indent));
    let nested = |value: &Json| {
        value.as_array().is_some_and(|items| !items.is_empty()) || value.as_object().is_some_and(|map| !map.is_empty())
    };
    match data {
        Json::String(text) if !text.is_empty() && text.chars().all(char::is_alphabetic) => text.clone(),
        Json::String(text) if !text.contains(['\n', '\t']) => format!("'{}'", text.replace('\'', "''")),
        Json::String(text)
            if text.starts_with(char::is_alphabetic) && text.ends_with(char::is_alphabetic) && !text.contains('\t') =>
        {
            format!("|-{line}  {}", text.replace('\n', &format!("{line}  ")))
        }
        Json::Array(items) if nested(data) => {
            items.iter().map(|item| format!("- {}", yaml(item, indent + 2))).collect::<Vec<_>>().join(&line)
        }
        Json::Object(map) if nested(data) => {
            let entry = |(key, value): (&String, &Json)| match value {
                Json::Array(_) if nested(value) => format!("{key}:{line}{}", yaml(value, indent)),
                _ if nested(value) => format!("{key}:{line}  {}", yaml(value, indent + 2)),
                _ => format!("{key}: {}", yaml(value, indent)),
            };
            map.iter().map(entry).collect::<Vec<_>>().join(&line)
        }
        other => other.to_string(),
    }
}

fn written(data: &Json, style: usize) -> (String, Format) {
    match style {
        0 => (data.to_string(), Format::Json),
        1 => (format!("{data:#}").replace('😀', "\\ud83d\\ude00"), Format::Json),
        2 => (python(data), Format::Python),
        _ => (yaml(data, 0), Format::Yaml),
    }
}

/// The data that a tree stands for, as it should be once `removed` is gone.
fn without(document: &Document<'_>, id: NodeId, removed: &[NodeId]) -> Json {
    let node = document.node(id);
    let children = document.children(id).filter(|_| !removed.contains(&id));
    match node.shape {
        Shape::List => {
            children.filter(|child| !removed.contains(child)).map(|child| without(document, child, removed)).collect()
        }
        Shape::Map => {
            children.map(|child| (document.node(child).key.to_string(), without(document, child, removed))).collect()
        }
        _ if removed.contains(&id) => json!(""),
        Shape::Number => serde_json::from_str(&node.text).unwrap(),
        _ => json!(node.text),
    }
}

fn reread(text: &str, format: &Format) -> Json {
    match format {
        Format::Json => serde_json::from_str(text).unwrap(),
        _ => without(&Document::read(text, format).unwrap(), Document::ROOT, &[]),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn removals_leave_all_other_data(data in data(), style in 0..4_usize, picks in prop::collection::vec(any::<prop::sample::Index>(), 1..4)) {
        let (source, format) = written(&data, style);
        let document = Document::read(&source, &format).unwrap();
        prop_assert_eq!(&without(&document, Document::ROOT, &[]), &data);
        let removed: Vec<_> = picks.iter().map(|pick| 1 + pick.index(document.subtree(Document::ROOT).len() - 1)).collect();
        let edited = document.splice(&removed.iter().copied().map(Edit::Remove).collect::<Vec<_>>());
        prop_assert_eq!(reread(&edited.expect(&source), &format), without(&document, Document::ROOT, &removed));
    }

    #[test]
    fn a_replacement_keeps_every_byte_outside_its_node(data in data(), style in 0..4_usize, pick: prop::sample::Index, with in text()) {
        let (source, format) = written(&data, style);
        let document = Document::read(&source, &format).unwrap();
        let id = pick.index(document.subtree(Document::ROOT).len());
        let node = document.node(id);
        if node.shape == Shape::Text {
            let edited = document.splice(&[Edit::Replace(id, 0..node.text.len(), with.clone())]).expect(&source);
            prop_assert!(edited.starts_with(source.get(..node.range.start).unwrap()) && edited.ends_with(source.get(node.range.end..).unwrap()));
            let after = Document::read(&edited, &format).unwrap();
            prop_assert!(after.node(id).text.split_whitespace().eq(with.split_whitespace()));
        }
    }

    /// A paragraph, in a string, in a document, in a string, in a document.
    #[test]
    fn a_nested_cut_maps_back_through_every_escape(before in text(), after in text(), inner in 0..4_usize, outer in 0..4_usize) {
        let layers = |middle: &str| {
            let (text, inner) = written(&json!([format!("A{before}z\n\n{middle}\n\nA{after}z")]), inner);
            (written(&json!([text, 1]), outer), inner)
        };
        let ((source, outer), inner) = layers("cut 'this' \"é\"");
        let mut document = Document::read(&source, &outer).unwrap();
        let list = document.nest(1, &inner).unwrap();
        let paragraphs = document.nest(list + 1, &Format::Text).unwrap();
        let cut = document.children(paragraphs).find(|&id| document.node(id).text.starts_with("cut")).unwrap();
        let edited = document.splice(&[Edit::Remove(cut)]).expect(&source);
        let text = reread(reread(&edited, &outer)[0].as_str().unwrap(), &inner);
        prop_assert_eq!(text, json!([format!("A{before}z\n\n\n\nA{after}z")]));
        let kept = source.bytes().zip(edited.bytes()).take_while(|(a, b)| a == b).count();
        prop_assert!(source.ends_with(edited.get(kept..).unwrap()), "only one stretch is gone: {} to {}", source, edited);
    }

    #[test]
    fn a_cut_region_leaves_the_others(words in prop::collection::vec("[a-z]{1,5}( &amp; é)?", 1..5), pick: prop::sample::Index, style in 0..3_usize) {
        let render = |words: &[String]| match style {
            0 => (words.iter().map(|word| format!("<p class=x>{word}</p>\n")).collect::<String>(), Format::Html),
            1 => (words.join("\n\n"), Format::Markdown),
            _ => (words.join("\r\n \r\n"), Format::Text),
        };
        let (source, format) = render(&words);
        let document = Document::read(&source, &format).unwrap();
        let (mut rest, index) = (words.clone(), pick.index(words.len()));
        rest[index].clear();
        prop_assert_eq!(document.splice(&[Edit::Remove(index + 1)]).unwrap(), render(&rest).0);
    }

    #[test]
    fn no_text_makes_a_reader_panic(pieces in prop::collection::vec(prop_oneof![text(), "[\\[{(<>=|&*!?-]|From: a@b.c\n|<a href=|<!--|\\\\u12|```"], 0..12)) {
        let source = pieces.concat();
        for format in [Format::Json, Format::Yaml, Format::Python, Format::Html, Format::Markdown, Format::Text, Format::Mail] {
            if let Ok(document) = Document::read(&source, &format) {
                for id in document.subtree(Document::ROOT) {
                    prop_assert!(source.get(document.node(id).range.clone()).is_some(), "{:?} gave a bad range", format);
                    let _ = document.splice(&[Edit::Remove(id)]);
                }
            }
        }
    }
}

#[test]
fn an_encoded_mail_part_is_encoded_again() {
    for (encoding, body) in [("base64", "a2VlcCDDqQoKY3V0\r\n"), ("quoted-printable", "keep =C3=A9\r\n\r\ncut")] {
        let head = format!(
            "From: a@b.example\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n"
        );
        let source = format!("{head}{body}");
        let mut document = Document::read(&source, &Format::Mail).unwrap();
        let paragraphs = document.nest(document.child(Document::ROOT, "text").unwrap(), &Format::Text).unwrap();
        let edited = document.splice(&[Edit::Remove(paragraphs + 2)]).unwrap();
        let after = Document::read(&edited, &Format::Mail).unwrap();
        assert!(edited.starts_with(&head));
        assert_eq!(after.node(after.child(Document::ROOT, "text").unwrap()).text.trim(), "keep é");
    }
}

#[test]
fn an_edit_that_breaks_a_nested_format_is_refused() {
    let mut document = Document::read(r#"["From: a@b.example\n\nhello"]"#, &Format::Json).unwrap();
    let mail = document.nest(1, &Format::Mail).unwrap();
    assert!(document.splice(&[Edit::Remove(mail + 1)]).is_err());
}

#[test]
fn deep_nesting_is_a_misfit() {
    for format in [Format::Json, Format::Yaml, Format::Python] {
        assert!(Document::read(&"[".repeat(100_000), &format).is_err());
    }
}

#[test]
fn an_alias_is_an_empty_leaf() {
    let document = Document::read("a: &x\n- 1\nb:\n- *x\n- c\n", &Format::Yaml).unwrap();
    assert_eq!(without(&document, Document::ROOT, &[]), json!({ "a": [1], "b": ["", "c"] }));
    assert_eq!(document.node(4).shape, Shape::Null);
    assert_eq!(reread(&document.splice(&[Edit::Remove(4)]).unwrap(), &Format::Yaml), json!({ "a": [1], "b": ["c"] }));
    assert!(Document::read("a: &x b\n*x : c", &Format::Yaml).is_err());
}
