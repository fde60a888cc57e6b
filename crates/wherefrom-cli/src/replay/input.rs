//! Cuts files into records, as they stream in.

mod nonfinite;

use std::{
    fmt,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, IsTerminal, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;
use serde::de::{self, Deserializer, IgnoredAny};
use serde_json::value::RawValue;

use super::judge::is_message;

/// The longest line of JSON Lines, and the longest file of other JSON, after decompression.
const MAX_LINE_BYTES: u64 = 256 << 20;
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;

/// The JSON of one conversation or a list of them, or why it cannot be had.
pub struct Record {
    /// The file, and the line or number in it.
    pub place: String,
    pub json: Result<String, String>,
}

/// Takes a record, and says whether more are wanted.
type Sink<'s> = dyn FnMut(Record) -> bool + 's;

/// Passes on a file's records. Returns whether more are wanted.
pub fn read(path: &Path, progress: &ProgressBar, sink: &mut Sink<'_>) -> bool {
    let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
    let (mut any, mut wanted) = (false, true);
    let mut counting = |record| {
        (any, wanted) = (true, sink(record));
        wanted
    };
    let fault = match open(path, progress).and_then(|input| split(&name, input, &mut counting)) {
        Err(error) => error.to_string(),
        Ok(()) if any => return wanted,
        Ok(()) => "it holds no conversation".into(),
    };
    wanted && sink(Record { place: name, json: Err(fault) })
}

fn open(path: &Path, progress: &ProgressBar) -> io::Result<impl BufRead> {
    let source: Box<dyn Read> = match path == "-" {
        true if io::stdin().is_terminal() => return Err(io::Error::other("name a file, or pipe conversations in")),
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let mut raw = BufReader::with_capacity(1 << 18, progress.wrap_read(source));
    let bytes: Box<dyn Read> =
        if raw.fill_buf()?.first() == Some(&0x1F) { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(1 << 18, nonfinite::Quoted::new(BufReader::with_capacity(1 << 18, text))))
}

/// A file is JSON Lines unless its first line opens a value that the next ones go on with.
fn split(name: &str, mut input: impl BufRead, sink: &mut Sink<'_>) -> io::Result<()> {
    let mut opening = Vec::new();
    let mut next_line = |opening: &mut Vec<u8>| {
        let start = opening.len();
        while opening.get(start..).is_some_and(|line| line.trim_ascii().is_empty())
            && (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', opening)? > 0
        {}
        Ok::<_, io::Error>(start)
    };
    let unfinished = |json: &[u8]| serde_json::from_slice::<IgnoredAny>(json).is_err_and(|error| error.is_eof());
    next_line(&mut opening)?;
    // A fence or comment above the JSON says nothing about its layout. Its line stays, blank, to keep the numbering.
    while let Some(fault) = stray(&String::from_utf8_lossy(&opening)) {
        let number = opening.trim_ascii_end().split(|&byte| byte == b'\n').count();
        if !sink(Record { place: format!("{name}:{number}"), json: Err(fault.into()) }) {
            return Ok(());
        }
        opening = vec![b'\n'; number];
        next_line(&mut opening)?;
    }
    if opening.trim_ascii().is_empty() || !unfinished(&opening) || opening.len() as u64 >= MAX_LINE_BYTES {
        return lines(name, Cursor::new(opening).chain(input), sink);
    }
    let bare = opening.trim_ascii() == b"[";
    let second = next_line(&mut opening)?;
    let second = opening.get(second..).unwrap_or_default();
    let stands_alone = second.starts_with(b"{")
        || second.starts_with(b"[")
        || second.first().is_some_and(u8::is_ascii_whitespace) && !unfinished(&opening);
    let stands_alone = stands_alone && serde_json::from_slice::<&RawValue>(second).is_ok_and(|json| !is_message(json));
    // Two lines that cannot belong to one value, with the second opening another, are two broken records.
    let restarts = second.starts_with(b"{")
        && serde_json::from_slice::<IgnoredAny>(&opening).is_err_and(|error| error.is_syntax() && error.column() <= 1);
    let input = Cursor::new(opening).chain(input);
    if stands_alone && !bare || restarts { lines(name, input, sink) } else { documents(name, input, sink) }
}

/// Names what people and editors put into a file that JSON does not allow.
fn stray(line: &str) -> Option<&'static str> {
    match line.trim() {
        line if line.starts_with("```") => Some("this is a Markdown fence, not JSON; remove it"),
        line if line.starts_with("//") || line.starts_with('#') => Some("JSON has no comments; remove this line"),
        line if line.contains("}\r{") || line.contains("]\r[") => Some("its lines end in CR alone; save it with LF"),
        _ => None,
    }
}

fn lines(name: &str, mut input: impl BufRead, sink: &mut Sink<'_>) -> io::Result<()> {
    for number in 1.. {
        let mut line = Vec::new();
        let length = (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
        let json = match String::from_utf8(line) {
            _ if length == 0 => break,
            _ if length as u64 == MAX_LINE_BYTES => {
                input.skip_until(b'\n')?;
                Err(format!("the line is longer than the limit of {MAX_LINE_BYTES} bytes"))
            }
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) if let Some(fault) = stray(&line) => Err(fault.into()),
            // Files that were joined end to end each bring their byte-order mark.
            Ok(line) => Ok(line.strip_prefix('\u{FEFF}').map(Into::into).unwrap_or(line)),
            Err(error) => Err(format!("it is not UTF-8 text: {error}")),
        };
        if !sink(Record { place: format!("{name}:{number}"), json }) {
            break;
        }
    }
    Ok(())
}

/// Reads values that span lines. A list of conversations is passed on one by one.
fn documents(name: &str, input: impl BufRead, sink: &mut Sink<'_>) -> io::Result<()> {
    let mut input = input.take(MAX_DOCUMENT_BYTES);
    let mut count = 0;
    let mut emit = |json: String| {
        count += 1;
        sink(Record { place: if count == 1 { name.into() } else { format!("{name}#{count}") }, json: Ok(json) })
    };
    let mut json = serde_json::Deserializer::from_reader(&mut input);
    let outcome = loop {
        if let Err(error) = json.deserialize_any(Document(&mut emit)) {
            break Err(error);
        }
        if json.end().is_ok() {
            break Ok(());
        }
    };
    match outcome {
        _ if input.limit() == 0 => {
            Err(io::Error::other(format!("it is longer than the limit of {MAX_DOCUMENT_BYTES} bytes; use JSON Lines")))
        }
        Err(error) if !error.is_io() => Err(io::Error::other(format!("it is not valid JSON: {error}"))),
        outcome => Ok(outcome?),
    }
}

struct Document<'e>(&'e mut dyn FnMut(String) -> bool);

impl<'de> de::Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of messages, or an object with `messages`")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let mut messages = Vec::new();
        while let Some(element) = list.next_element::<Box<RawValue>>()? {
            if !messages.is_empty() || is_message(&element) {
                messages.push(element.get().to_owned());
            } else if !self.0(element.get().into()) {
                return Err(de::Error::custom("stopped"));
            }
        }
        if !messages.is_empty() {
            self.0(format!("[{}]", messages.join(",")));
        }
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, Box<RawValue>>()? {
            members.push(format!("{}:{value}", serde_json::Value::from(key)));
        }
        self.0(format!("{{{}}}", members.join(",")));
        Ok(())
    }
}
