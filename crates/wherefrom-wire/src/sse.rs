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

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(stream: &[u8], size: usize) -> Result<Vec<Frame>> {
        let (mut framer, mut frames) = (Framer::default(), Vec::new());
        for chunk in stream.chunks(size) {
            frames.extend(framer.push(chunk)?);
        }
        Ok(frames.into_iter().chain(framer.finish()?).collect())
    }

    #[test]
    fn any_chunking_and_line_ending_gives_the_same_events_and_bytes() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream =
                "\u{FEFF}event: a\ndata: é\ndata:  2\n\n: comment\n\n\nid: 1\ndata:世\n\n".replace('\n', ending);
            for size in 1..=stream.len() {
                let frames = frames(stream.as_bytes(), size).unwrap();
                let events: Vec<_> =
                    frames.iter().filter_map(|frame| Some((frame.name.as_deref(), frame.data.as_deref()?))).collect();
                assert_eq!(events, [(Some("a"), "é\n 2"), (None, "世")]);
                assert_eq!(frames.iter().map(|frame| &*frame.raw).collect::<String>(), stream);
            }
        }
    }

    #[test]
    fn the_last_event_needs_a_whole_line() {
        assert_eq!(frames(b"data: 1\n\ndata: 2\n", 3).unwrap().len(), 2);
        assert_eq!(frames(b"data: 1\n\ndata: 2", 3).unwrap().len(), 1);
    }

    #[test]
    fn bytes_that_are_not_text_are_refused() {
        assert!(frames(b"data: \xff\n\n", 4).is_err());
    }

    #[test]
    fn written_data_cannot_start_another_event() {
        assert_eq!(Frame::new("{\"type\":\r\n\"a\"}".into()).raw, "event: a\ndata: {\"type\":  \"a\"}\n\n");
        assert_eq!(Frame::new(r#"{"type":"a\n\ndata: 1"}"#.into()).name, None);
    }
}
