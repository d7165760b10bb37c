//! Splits CSV into records.
//!
//! The `csv` crate accepts any input by design: an unclosed quote swallows the rows after it,
//! without a word and without a limit. An import must refuse that, and name the line.

use std::io::{BufRead, Bytes};

use anyhow::{bail, ensure};

use super::MAX_ROW_BYTES;

const MAX_CELLS: usize = 2000;

pub struct Record {
    pub line: i64,
    pub cells: Vec<Vec<u8>>,
    /// The first cell with text after its closing quote.
    pub misquoted: Option<usize>,
}

impl Record {
    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim_ascii().is_empty())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing but padding so far.
    Start,
    Bare,
    Quoted,
    /// Just past a quote that either closes the cell or is the first of a pair.
    Quote,
    Closed,
}

pub struct Records<R> {
    bytes: Bytes<R>,
    delimiter: u8,
    line: i64,
    previous: u8,
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        Self { bytes: input.bytes(), delimiter, line: 1, previous: 0 }
    }

    /// The next record that is not blank.
    pub fn next_record(&mut self) -> anyhow::Result<Option<Record>> {
        loop {
            match self.split()? {
                Some(record) if record.is_blank() => {}
                record => return Ok(record),
            }
        }
    }

    fn split(&mut self) -> anyhow::Result<Option<Record>> {
        let line = self.line;
        let mut record = Record { line, cells: Vec::new(), misquoted: None };
        let (mut cell, mut state, mut size_bytes) = (Vec::new(), State::Start, 0);
        loop {
            let Some(byte) = self.next_byte()? else {
                ensure!(state != State::Quoted, "line {line}: a quote is never closed");
                if size_bytes == 0 {
                    return Ok(None);
                }
                break;
            };
            size_bytes += 1;
            ensure!(
                size_bytes <= MAX_ROW_BYTES,
                "line {line}: the row has more than {MAX_ROW_BYTES} bytes; is a quote never closed?"
            );
            match (state, byte) {
                (State::Quoted, b'"') => state = State::Quote,
                (State::Quoted, _) => cell.push(byte),
                (State::Quote, b'"') => {
                    cell.push(byte);
                    state = State::Quoted;
                }
                // The second half of a CRLF makes a blank record.
                (_, b'\r' | b'\n') => break,
                _ if byte == self.delimiter => {
                    record.cells.push(std::mem::take(&mut cell));
                    ensure!(
                        record.cells.len() < MAX_CELLS,
                        "line {line}: the row has more than {MAX_CELLS} cells"
                    );
                    state = State::Start;
                }
                (State::Start, b'"') => state = State::Quoted,
                (State::Start, b' ' | b'\t') => {}
                (State::Start | State::Bare, _) => {
                    cell.push(byte);
                    state = State::Bare;
                }
                (State::Quote | State::Closed, b' ' | b'\t') => state = State::Closed,
                (State::Quote | State::Closed, _) if self.line > line => bail!(
                    "line {line}: a quote is never closed, or one on line {} should be doubled",
                    self.line
                ),
                (State::Quote | State::Closed, _) => {
                    record.misquoted.get_or_insert(record.cells.len());
                    cell.push(byte);
                    state = State::Bare;
                }
            }
        }
        record.cells.push(cell);
        Ok(Some(record))
    }

    fn next_byte(&mut self) -> std::io::Result<Option<u8>> {
        let Some(byte) = self.bytes.next() else { return Ok(None) };
        let byte = byte?;
        if byte == b'\r' || (byte == b'\n' && self.previous != b'\r') {
            self.line += 1;
        }
        self.previous = byte;
        Ok(Some(byte))
    }
}
