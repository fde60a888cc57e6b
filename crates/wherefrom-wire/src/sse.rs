//! Server-sent events, with their bytes kept.

use crate::{Result, json::Object};

/// One event or comment.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Its bytes, with the blank line that ends it.
    pub raw: String,
    pub(crate) name: Option<String>,
    pub(crate) data: Option<String>,
}

impl Frame {
    /// An event with this data, named after the data's `type` if it has one.
    pub(crate) fn new(data: String) -> Self {
        let name = Object::parse(&data)
            .ok()
            .map(|event| event.text("type"))
            .filter(|name| !name.is_empty() && !name.contains(['\r', '\n']));
        let head = name.as_ref().map(|name| format!("event: {name}\n")).unwrap_or_default();
        // In JSON a line break can only be white space.
        Self { raw: format!("{head}data: {}\n\n", data.replace(['\r', '\n'], " ")), name, data: Some(data) }
    }

    fn parse(raw: Vec<u8>) -> Result<Self> {
        let raw = String::from_utf8(raw).map_err(|_| "the stream is not UTF-8")?;
        let (mut name, mut data) = (None, None::<String>);
        for (field, value) in
            raw.trim_start_matches('\u{FEFF}').split(['\r', '\n']).filter_map(|line| line.split_once(':'))
        {
            let value = value.strip_prefix(' ').unwrap_or(value);
            match (field, &mut data) {
                ("event", _) => name = Some(value.to_owned()),
                ("data", Some(data)) => data.extend(["\n", value]),
                ("data", None) => data = Some(value.to_owned()),
                _ => {}
            }
        }
        Ok(Self { raw, name, data: data.filter(|data| !data.trim().is_empty()) })
    }
}

/// Cuts a stream of bytes into frames.
#[derive(Default)]
pub struct Framer {
    pending: Vec<u8>,
    /// The last line of `pending` has something on it.
    in_line: bool,
    after_return: bool,
}

impl Framer {
    /// The frames that these bytes complete.
    pub fn push(&mut self, mut bytes: &[u8]) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        while let Some(at) = memchr::memchr2(b'\n', b'\r', bytes) {
            let (line, rest) = bytes.split_at(at + if bytes.get(at..at + 2) == Some(b"\r\n") { 2 } else { 1 });
            // A chunk can end between the two bytes of a line break.
            let second_half = self.after_return && line == b"\n";
            self.pending.extend_from_slice(line);
            if at == 0 && !self.in_line && !second_half {
                frames.push(Frame::parse(std::mem::take(&mut self.pending))?);
            }
            (self.in_line, self.after_return, bytes) = (false, line.ends_with(b"\r"), rest);
        }
        if !bytes.is_empty() {
            self.pending.extend_from_slice(bytes);
            (self.in_line, self.after_return) = (true, false);
        }
        Ok(frames)
    }

    /// What is left at the end of the stream, if it ends in a whole line.
    pub fn finish(&mut self) -> Result<Option<Frame>> {
        (!self.pending.is_empty() && !self.in_line).then(|| Frame::parse(std::mem::take(&mut self.pending))).transpose()
    }
}
