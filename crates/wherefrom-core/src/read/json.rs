//! JSON.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};

use super::{Misfit, Shape, escape::Encoding, tree::Builder};

pub(super) fn read(tree: &mut Builder<'_>) -> Result<(), Misfit> {
    let text = tree.source.trim_start_matches('\u{FEFF}');
    let mut reader = Reader { offset: tree.source.len() - text.len(), json: Jiter::new(text.as_bytes()), tree };
    let first = reader.json.peek()?;
    reader.value(first)?;
    Ok(reader.json.finish()?)
}

impl From<JiterError> for Misfit {
    fn from(error: JiterError) -> Self {
        Self(format!("it is not valid JSON: {error}"))
    }
}

struct Reader<'t, 'a> {
    json: Jiter<'a>,
    offset: usize,
    tree: &'t mut Builder<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn at(&self) -> usize {
        self.offset + self.json.current_index()
    }

    fn value(&mut self, peek: Peek) -> Result<(), Misfit> {
        let start = self.at();
        match peek {
            Peek::Array => {
                self.tree.check_depth()?;
                self.tree.open(Shape::List, start);
                let mut next = self.json.known_array()?;
                while let Some(element) = next {
                    self.value(element)?;
                    next = self.json.array_step()?;
                }
                self.tree.close(self.at());
            }
            Peek::Object => {
                self.tree.check_depth()?;
                self.tree.open(Shape::Map, start);
                let source = self.tree.source;
                let mut next = self.json.known_object()?.map(|key| lasting(source, key));
                let mut before = start;
                while let Some(key) = next {
                    let gap = source.bytes().skip(before).take_while(|&byte| byte != b'"').count();
                    self.tree.key(key, before + gap);
                    let peek = self.json.peek()?;
                    self.value(peek)?;
                    before = self.at();
                    next = self.json.next_key()?.map(|key| lasting(source, key));
                }
                self.tree.close(self.at());
            }
            Peek::String => {
                let text = lasting(self.tree.source, self.json.known_str()?);
                self.tree.scalar(Shape::Text, text, start..self.at(), Encoding::Json);
            }
            _ => {
                self.json.known_skip(peek)?;
                let shape = match peek {
                    Peek::Null => Shape::Null,
                    Peek::True | Peek::False => Shape::Flag,
                    _ => Shape::Number,
                };
                let range = start..self.at();
                self.tree.scalar(shape, self.tree.slice(range.clone()), range, Encoding::Json);
            }
        }
        Ok(())
    }
}

/// The parser lends strings only briefly. One without escapes lies in the source, and can be borrowed from there.
fn lasting<'a>(source: &'a str, text: &str) -> Cow<'a, str> {
    let start = text.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
    source.get(start..start.wrapping_add(text.len())).map_or_else(|| text.to_owned().into(), Cow::Borrowed)
}
