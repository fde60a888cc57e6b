//! Python's `json` writes `NaN` and `Infinity`, which JSON has not. They are read as strings.

use std::io::{self, BufRead, Cursor, Read};

use super::MAX_LINE_BYTES;

/// Puts those words in quotation marks. It works line by line, as no JSON string spans lines.
pub struct Quoted<R> {
    input: R,
    line: Cursor<Vec<u8>>,
}

impl<R> Quoted<R> {
    pub fn new(input: R) -> Self {
        Self { input, line: Cursor::default() }
    }
}

impl<R: BufRead> Read for Quoted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
            self.line = Cursor::new(quote(line));
        }
        self.line.read(out)
    }
}

fn quote(line: Vec<u8>) -> Vec<u8> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    if WORDS.iter().take(2).all(|word| memchr::memmem::find(&line, word).is_none()) {
        return line;
    }
    let (mut quoted, mut rest, mut in_string) = (Vec::with_capacity(line.len()), line.as_slice(), false);
    while let Some(&byte) = rest.first() {
        let word = WORDS.iter().find(|word| !in_string && rest.starts_with(word));
        let length = word.map_or(if byte == b'\\' { 2 } else { 1 }, |word| word.len());
        let (piece, after) = rest.split_at(length.min(rest.len()));
        let mark = word.map(|_| &b'"');
        quoted.extend(mark.into_iter().chain(piece).chain(mark));
        (rest, in_string) = (after, in_string != (byte == b'"'));
    }
    quoted
}
