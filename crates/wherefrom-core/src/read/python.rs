//! Python literals, and the `Name(field=value)` forms that `repr` gives objects.

use std::borrow::Cow;

use super::{Misfit, Shape, escape::Encoding, tree::Builder};

pub(super) fn read(tree: &mut Builder<'_>) -> Result<(), Misfit> {
    let mut reader = Reader { rest: tree.source.trim_start_matches('\u{FEFF}'), tree };
    reader.value()?;
    if reader.rest.trim().is_empty() { Ok(()) } else { Err(reader.misfit()) }
}

struct Reader<'t, 'a> {
    rest: &'a str,
    tree: &'t mut Builder<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn at(&self) -> usize {
        self.tree.source.len() - self.rest.len()
    }

    fn misfit(&self) -> Misfit {
        Misfit(format!("it is not a Python literal, from byte {}", self.at()))
    }

    fn eat(&mut self, sign: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(sign);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.advance(
            self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(byte)).count(),
        )
    }

    fn value(&mut self) -> Result<(), Misfit> {
        self.rest = self.rest.trim_start();
        let start = self.at();
        let word = self.word();
        let shape = match (word, self.rest.chars().next()) {
            ("" | "b" | "u", Some(quote @ ('\'' | '"'))) => {
                let start = self.at();
                let text = self.string(quote)?;
                self.tree.scalar(Shape::Text, text, start..self.at(), Encoding::Python);
                return Ok(());
            }
            ("", Some('[')) => return self.collection(Shape::List, start, ']'),
            ("", Some('(')) => return self.collection(Shape::List, start, ')'),
            ("", Some('{')) if self.is_set() => return self.collection(Shape::List, start, '}'),
            ("", Some('{')) => return self.collection(Shape::Map, start, '}'),
            (_, Some('(')) => return self.collection(Shape::Map, start, ')'),
            // An enum member or an object's address: `<Status.sent: 'sent'>`.
            ("", Some('<')) => {
                self.advance(self.rest.find('>').ok_or_else(|| self.misfit())? + 1);
                Shape::Text
            }
            ("None", _) => Shape::Null,
            ("True" | "False", _) => Shape::Flag,
            _ if word.parse::<f64>().is_ok() => Shape::Number,
            _ => return Err(self.misfit()),
        };
        self.tree.scalar(shape, self.tree.slice(start..self.at()), start..self.at(), Encoding::Python);
        Ok(())
    }

    /// Whether the brace at the cursor opens a set: its first item is followed by no colon.
    fn is_set(&mut self) -> bool {
        let saved = self.rest;
        self.advance(1);
        let set = self.key().is_ok_and(|key| !key.is_empty()) && !self.eat(':');
        self.rest = saved;
        set
    }

    fn key(&mut self) -> Result<Cow<'a, str>, Misfit> {
        self.rest = self.rest.trim_start();
        match self.rest.chars().next() {
            Some(quote @ ('\'' | '"')) => self.string(quote),
            _ => Ok(self.word().into()),
        }
    }

    fn collection(&mut self, shape: Shape, start: usize, closer: char) -> Result<(), Misfit> {
        self.tree.check_depth()?;
        self.tree.open(shape, start);
        self.advance(1);
        while !self.eat(closer) {
            self.rest = self.rest.trim_start();
            let (entry, saved) = (self.at(), self.rest);
            if shape == Shape::Map {
                let key = self.key()?;
                if self.eat(if closer == '}' { ':' } else { '=' }) {
                    self.tree.key(key, entry);
                } else if closer == '}' {
                    return Err(self.misfit());
                } else {
                    self.rest = saved;
                }
            }
            self.value()?;
            if !self.eat(',') && !self.rest.trim_start().starts_with(closer) {
                return Err(self.misfit());
            }
        }
        self.tree.close(self.at());
        Ok(())
    }

    fn string(&mut self, quote: char) -> Result<Cow<'a, str>, Misfit> {
        self.advance(1);
        let mut decoded = String::new();
        loop {
            let stop = memchr::memchr2(quote as u8, b'\\', self.rest.as_bytes()).ok_or_else(|| self.misfit())?;
            let plain = self.advance(stop);
            if self.rest.starts_with(quote) {
                self.advance(1);
                return Ok(if decoded.is_empty() { plain.into() } else { (decoded + plain).into() });
            }
            let (character, length) = Encoding::Python.next(self.rest).ok_or_else(|| self.misfit())?;
            decoded.push_str(plain);
            decoded.extend(character);
            self.advance(length);
        }
    }
}
