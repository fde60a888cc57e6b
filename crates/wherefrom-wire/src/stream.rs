//! Reads a provider's stream into a response, and writes the one stream that the client sees.

use serde_json::{Map, Value};

use crate::{
    Api, Frame, Part, Replacement, Reply, Result,
    json::{self, Object},
};

/// What a frame is to a proxy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It opens the response.
    Opening,
    /// It holds no call.
    #[default]
    Content,
    /// It tells of what a provider-hosted tool did.
    Hosted,
    /// It holds part of a call, or ends the response, so it must wait for the gate.
    Guarded,
    /// The provider reports a failure in it, and the stream is over.
    Failure,
}

/// What a frame holds.
#[derive(Debug, Default)]
pub(crate) struct Step {
    pub role: Role,
    pub text: Option<String>,
    pub ends_text: bool,
    /// The place in the response of the part that it belongs to.
    pub index: Option<u64>,
    /// Data to send in its place.
    pub data: Option<String>,
}

impl From<Role> for Step {
    fn from(role: Role) -> Self {
        Self { role, ..Self::default() }
    }
}

/// Builds a response from the data of its events.
pub(crate) trait Accumulator: Send {
    fn take(&mut self, data: &str) -> Result<Step>;
    /// Whether the last event has come.
    fn is_done(&self) -> bool;
    /// The envelope, if the stream was whole, and whether every client would read the same calls from its frames.
    fn finish(&mut self) -> Result<(String, bool)>;
}

/// A frame with what it holds.
#[derive(Debug)]
pub struct Piece {
    /// What it is to a proxy.
    pub role: Role,
    /// The text that it adds for a person to see.
    pub text: Option<String>,
    /// The current text ends with it.
    pub ends_text: bool,
    index: Option<u64>,
    frame: Frame,
}

impl Piece {
    /// Replaces every copy of some texts in it.
    pub fn replace(&mut self, replacements: &[Replacement]) {
        let edited = self
            .frame
            .data
            .as_ref()
            .filter(|_| !replacements.is_empty())
            .map(|data| json::replace_texts(data, replacements));
        if let Some(data) = edited.filter(|edited| Some(edited) != self.frame.data.as_ref()) {
            self.frame = Frame::new(data);
            let new = replacements.iter().find(|(old, _)| Some(old) == self.text.as_ref());
            self.text = new.map(|(_, new)| new.clone()).or(self.text.take());
        }
    }
}

/// Reads one stream from a provider.
pub struct Reader {
    api: Api,
    accumulator: Box<dyn Accumulator>,
}

impl Reader {
    /// Starts on a stream.
    pub fn new(api: Api) -> Self {
        Self { api, accumulator: api.dialect().accumulator() }
    }

    /// Takes in the next frame.
    pub fn take(&mut self, frame: Frame) -> Result<Piece> {
        let Some(data) = &frame.data else {
            return Ok(Piece { role: Role::Content, text: None, ends_text: false, index: None, frame });
        };
        // Anthropic's clients take an event's type from its name if the data has none.
        let typed = match &frame.name {
            Some(name) if self.api == Api::Messages && Object::parse(data)?.get("type").is_none() => {
                Some(json::with(data, &[("type", &json::quote(name))])?)
            }
            _ => None,
        };
        let Step { role, text, ends_text, index, data } = self.accumulator.take(typed.as_ref().unwrap_or(data))?;
        Ok(Piece {
            role,
            text: text.filter(|text| !text.is_empty()),
            ends_text,
            index,
            frame: data.map_or(frame, Frame::new),
        })
    }

    /// Whether the last event has come.
    pub fn is_done(&self) -> bool {
        self.accumulator.is_done()
    }

    /// The response, if the stream was whole, and whether its own frames may stand for it.
    pub fn finish(mut self) -> Result<(Reply, bool)> {
        let (envelope, regular) = self.accumulator.finish()?;
        Ok((Reply::read(self.api, envelope)?, regular))
    }
}

/// Writes one stream from any number of responses. Until something is left out or added, frames keep their bytes.
pub struct Writer {
    api: Api,
    altered: bool,
    /// The data of the first event, from which a chunk of Chat Completions takes its id and model.
    opened: Option<String>,
    /// The places that the current response's parts have in it, and in the client's.
    places: Vec<(u64, u64)>,
    parts: u64,
    sequence: u64,
    /// Chat Completions has one text, so a later response's text is set apart by a blank line.
    has_text: bool,
    needs_break: bool,
    /// The current response is a stream.
    streamed: bool,
    calls: u64,
    out: String,
}

impl Writer {
    /// Starts a stream.
    pub fn new(api: Api) -> Self {
        Self {
            api,
            altered: false,
            opened: None,
            places: Vec::new(),
            parts: 0,
            sequence: 0,
            has_text: false,
            needs_break: false,
            streamed: false,
            calls: 0,
            out: String::new(),
        }
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }

    /// Passes a frame on.
    pub fn relay(&mut self, piece: &Piece) -> Result<()> {
        let Some(data) = &piece.frame.data else {
            self.out += &piece.frame.raw;
            return Ok(());
        };
        self.streamed = true;
        let place = piece.index.map(|index| self.place(index));
        match (&self.opened, self.api) {
            _ if !self.altered => {
                self.out += &piece.frame.raw;
                self.has_text |= piece.text.is_some();
                self.sequence = if self.api == Api::Responses {
                    Object::parse(data)?.number("sequence_number").unwrap_or(self.sequence) + 1
                } else {
                    0
                };
            }
            _ if piece.role == Role::Failure => self.write([data.clone()])?,
            (Some(_), _) if piece.role == Role::Opening => {}
            // A client joins the strings of all chunks, a repeated role too, so only the text is sent on.
            (Some(_), Api::Chat) => {
                piece.text.iter().try_for_each(|text| self.part(&self.api.dialect().text_part(text, "")))?
            }
            _ => {
                let key = if self.api == Api::Responses { "output_index" } else { "index" };
                self.write([place.map_or(Ok(data.clone()), |place| json::with(data, &[(key, &place.to_string())]))?])?;
            }
        }
        self.opened.get_or_insert_with(|| data.clone());
        Ok(())
    }

    /// Ends the current response's share of the stream: all of `reply` but its calls. `held` are its unsent frames.
    pub fn leave(&mut self, reply: &Reply, held: &[Piece]) -> Result<()> {
        self.altered = true;
        self.open(reply)?;
        let streamed = self.streamed || !held.is_empty();
        for piece in held {
            if self.api == Api::Chat || self.places.iter().any(|(index, _)| Some(*index) == piece.index) {
                self.relay(piece)?;
            }
        }
        for (index, part) in (0..).zip(&reply.parts).filter(|(_, part)| part.call.is_none()) {
            if !(self.places.iter().any(|(sent, _)| *sent == index) || self.api == Api::Chat && streamed) {
                self.part(part)?;
            }
        }
        (self.places, self.streamed, self.needs_break) = (Vec::new(), false, self.has_text);
        Ok(())
    }

    /// Ends the stream with these further parts. `reply` is the whole response as the client is to have it.
    pub fn close(&mut self, reply: &Reply, further: &[Part]) -> Result<()> {
        self.altered = true;
        self.open(reply)?;
        further.iter().try_for_each(|part| self.part(part))?;
        self.write(self.api.dialect().closing(&reply.envelope)?)
    }

    /// Ends the stream with an error.
    pub fn fail(&mut self, status: u16, message: &str) {
        let error = self.api.error(status, message);
        // OpenAI's clients raise on the `error` key, and other readers of Responses look for the type.
        let event = [
            ("type", "\"error\""),
            ("code", "\"server_error\""),
            ("message", &json::quote(message)),
            ("sequence_number", &self.sequence.to_string()),
        ];
        self.out +=
            &Frame::new(json::with(&error, if self.api == Api::Responses { &event } else { &[] }).unwrap_or(error)).raw;
    }

    /// Writes something that keeps the connection open and that clients ignore.
    pub fn keep_alive(&mut self) {
        self.out += ": waiting\n\n";
    }

    fn open(&mut self, reply: &Reply) -> Result<()> {
        if self.opened.is_none() {
            let events = self.api.dialect().opening(&reply.envelope)?;
            self.opened = events.first().cloned();
            self.write(events)?;
        }
        Ok(())
    }

    fn place(&mut self, index: u64) -> u64 {
        self.places.iter().rev().find(|(known, _)| *known == index).map(|(_, place)| *place).unwrap_or_else(|| {
            self.places.push((index, self.parts));
            self.parts += 1;
            self.parts - 1
        })
    }

    fn part(&mut self, part: &Part) -> Result<()> {
        let (dialect, opened) = (self.api.dialect(), self.opened.clone().unwrap_or_default());
        if self.api == Api::Chat && part.call.is_none() && std::mem::take(&mut self.needs_break) {
            self.write(dialect.events(&opened, &dialect.text_part("\n\n", ""), 0)?)?;
        }
        self.write(dialect.events(&opened, part, if self.api == Api::Chat { self.calls } else { self.parts })?)?;
        self.has_text |= part.call.is_none();
        (self.parts, self.calls) = (self.parts + 1, self.calls + u64::from(part.call.is_some()));
        Ok(())
    }

    fn write(&mut self, events: impl IntoIterator<Item = String>) -> Result<()> {
        for data in events {
            let data = if self.api == Api::Responses {
                json::with(&data, &[("sequence_number", &self.sequence.to_string())])?
            } else {
                data
            };
            self.out += &Frame::new(data).raw;
            self.sequence += 1;
        }
        Ok(())
    }
}

/// Adds a delta to what has come so far: texts and lists grow, and anything else is replaced.
pub(crate) fn merge(whole: &mut Map<String, Value>, delta: Map<String, Value>) {
    for (key, new) in delta {
        match (whole.get_mut(&key), new) {
            (Some(_), Value::Null) => {}
            (Some(Value::String(text)), Value::String(more)) if !matches!(&*key, "role" | "type") => *text += &more,
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            (_, new) => drop(whole.insert(key, new)),
        }
    }
}
