//! Cuts JSON text into its objects, whether there is one per line, each spans lines, or all are in one array.

use std::io::{BufRead, BufReader, Read};

use vortical_error::{Error, Result, invalid};

/// A bracket that is never closed must not pull the whole file into memory.
const MAX_RECORD_BYTES: usize = 256 << 20;

pub struct Records {
    text: BufReader<Box<dyn Read>>,
    record: Vec<u8>,
    line: u64,
    /// The line on which the newest record starts.
    pub start_line: u64,
    in_array: bool,
}

impl Records {
    pub fn new(text: Box<dyn Read>) -> Self {
        Self {
            text: BufReader::with_capacity(64 << 10, text),
            record: Vec::new(),
            line: 1,
            start_line: 1,
            in_array: false,
        }
    }

    /// The next object, of which only the brackets have been checked.
    pub fn next(&mut self) -> Result<Option<&str>> {
        if !self.find_object()? {
            return Ok(None);
        }
        self.read_object()?;
        let problem = "the text is not UTF-8; name its encoding, as in --charset windows-1252";
        str::from_utf8(&self.record).map(Some).map_err(|_| self.error(problem))
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        invalid!("line {}: {problem}", self.start_line)
    }

    fn find_object(&mut self) -> Result<bool> {
        loop {
            self.start_line = self.line;
            match self.text.fill_buf()? {
                [] if self.in_array => return Err(self.error("the array is never closed; is the file cut short?")),
                [] => return Ok(false),
                [b'{', ..] => return Ok(true),
                [b'\n', ..] => self.line += 1,
                [b' ' | b'\t' | b'\r' | b',', ..] => {}
                [b'[', ..] if !self.in_array => self.in_array = true,
                [b']', ..] if self.in_array => self.in_array = false,
                rest => {
                    let found = String::from_utf8_lossy(&rest[..rest.len().min(40)]).into_owned();
                    let found = found.lines().next().unwrap_or_default();
                    return Err(self.error(format_args!("expected a JSON object, found {found:?}")));
                }
            }
            self.text.consume(1);
        }
    }

    /// Copies an object, putting quotes around the NaN and Infinity that Python writes bare.
    fn read_object(&mut self) -> Result<()> {
        self.record.clear();
        let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
        while self.record.len() < MAX_RECORD_BYTES {
            let bytes = self.text.fill_buf()?;
            let mut used = 0;
            for &byte in bytes {
                used += 1;
                self.record.push(byte);
                match (in_string, byte) {
                    (true, _) if escaped => escaped = false,
                    (true, b'\\') => escaped = true,
                    (_, b'"') => in_string = !in_string,
                    (_, b'\n') => self.line += 1,
                    (false, b'{' | b'[') => depth += 1,
                    (false, b'}' | b']') => depth -= 1,
                    (false, b'N' | b'y') => quote_word(&mut self.record),
                    _ => {}
                }
                if depth == 0 {
                    self.text.consume(used);
                    return Ok(());
                }
            }
            if used == 0 {
                break;
            }
            self.text.consume(used);
        }
        Err(self.error("a brace or quote of this object is never closed, or it is over the limit of 268 MB"))
    }
}

fn quote_word(record: &mut Vec<u8>) {
    if let Some(word) = ["NaN", "-Infinity", "Infinity"].iter().find(|word| record.ends_with(word.as_bytes())) {
        record.insert(record.len() - word.len(), b'"');
        record.push(b'"');
    }
}
