//! YAML. An alias is read as empty: one value in two places would have two authors.

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::{Misfit, Shape, escape::Encoding, tree::Builder};

pub(super) fn read(tree: &mut Builder<'_>) -> Result<(), Misfit> {
    let misfit = |why: &str| Misfit(format!("it is not plain YAML: {why}"));
    let (mut documents, mut last_end) = (0, 0);
    let mut styles = Vec::new();
    for event in Parser::new_from_str(tree.source) {
        let (event, span) = event.map_err(|error| misfit(&error.to_string()))?;
        let range = span.byte_range().unwrap_or(last_end..last_end);
        match event {
            Event::DocumentStart { .. } if documents > 0 => return Err(misfit("it holds several documents")),
            Event::DocumentStart { .. } => documents += 1,
            Event::UnresolvedAlias { .. } => return Err(misfit("an alias has no anchor")),
            Event::Alias { .. } if tree.expects_key() => return Err(misfit("a key is an alias")),
            Event::Alias { .. } => {
                last_end = range.end;
                tree.scalar(Shape::Null, "", range, Encoding::YamlPlain);
            }
            Event::Scalar { value, .. } if tree.expects_key() => {
                last_end = range.end;
                tree.key(value, range.start);
            }
            Event::Scalar { value, style, .. } => {
                let (shape, encoding) = match style {
                    ScalarStyle::Plain { .. } => (plain_shape(&value), Encoding::YamlPlain),
                    ScalarStyle::SingleQuoted { .. } => (Shape::Text, Encoding::YamlSingle),
                    ScalarStyle::DoubleQuoted { .. } => (Shape::Text, Encoding::YamlDouble),
                    _ => (Shape::Text, Encoding::YamlBlock),
                };
                let written = tree.slice(range.clone());
                let start = match encoding {
                    Encoding::YamlBlock => {
                        block_header(tree.slice(last_end..range.start)).map_or(range.start, |at| last_end + at)
                    }
                    _ => range.start,
                };
                last_end = if written.trim().is_empty() {
                    start.max(last_end)
                } else {
                    range.start + written.trim_end().len()
                };
                tree.scalar(shape, value, start.min(last_end)..last_end, encoding);
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                if tree.expects_key() {
                    return Err(misfit("a key is not a scalar"));
                }
                tree.check_depth()?;
                let list = matches!(event, Event::SequenceStart { .. });
                // A block list at its parent's indentation is reported after its first dash.
                let dash = tree.slice(last_end..range.start).trim_end().strip_suffix('-');
                let indentless = list
                    && style == StructureStyle::Block
                    && !tree.slice(range.start..tree.source.len()).starts_with("- ");
                let start = dash.filter(|_| indentless).map_or(range.start, |before| last_end + before.len());
                tree.open(if list { Shape::List } else { Shape::Map }, start);
                styles.push(style);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                if styles.pop() == Some(StructureStyle::Flow) {
                    let closer = tree.slice(range.clone()).starts_with([']', '}']);
                    last_end = if closer { range.start + 1 } else { last_end };
                }
                tree.close(last_end);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Where the `|` or `>` stands in the text before a block scalar's content.
fn block_header(before: &str) -> Option<usize> {
    before.find(['|', '>'])
}

fn plain_shape(text: &str) -> Shape {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Shape::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Shape::Flag,
        _ if text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() => Shape::Number,
        _ => Shape::Text,
    }
}
