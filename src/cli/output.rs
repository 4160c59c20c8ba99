//! Standard output and standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};

use super::signals::run_interruptible;

/// The size of a pipe's buffer on Linux.
const CHUNK_BYTES: usize = 1 << 16;

/// Writes `text` to standard output.
pub(super) fn print(text: impl Display) -> io::Result<()> {
    Stream::Stdout.write_all(escape_controls(&text.to_string()).as_bytes())
}

/// Writes grades or a verdict to standard output, in colour on a terminal.
pub(super) fn print_verdict(text: impl Display) -> io::Result<()> {
    let text = escape_controls(&text.to_string()).into_owned();
    Stream::Stdout.write_all(colorize(&io::stdout(), text).as_bytes())
}

/// Writes one JSON document to standard output.
pub(super) fn print_json(document: &impl serde::Serialize) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(CHUNK_BYTES, EscapedStdout);
    serde_json::to_writer_pretty(&mut writer, document)?;
    writeln!(writer).and_then(|()| writer.flush())
}

/// Writes `label: message` to standard error.
pub(super) fn print_diagnostic(label: &str, message: impl Display) {
    print_stderr(format!("{label}: {message}\n"));
}

pub(super) fn print_stderr(text: String) {
    let text = colorize(&io::stderr(), escape_controls(&text).into_owned());
    // There is nowhere left to report a failure to.
    let _ = Stream::Stderr.write_all(text.as_bytes());
}

/// Replaces each control character but tab and newline with `\uXXXX`, which is valid in JSON too.
fn escape_controls(text: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c.is_control() && !matches!(c, '\t' | '\n');
    if !text.contains(needs_escape) {
        return text.into();
    }
    let escape = |c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.chars().map(escape).collect()
}

/// Standard output for JSON, whose serializer leaves DEL and the C1 controls unescaped.
struct EscapedStdout;

impl Write for EscapedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The serializer writes whole characters, and `BufWriter` never splits a write.
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        Stream::Stdout.write_all(escape_controls(text).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// Discards this and all later output once the reader has closed the pipe, or has stalled
    /// after a signal.
    fn write_all(self, bytes: &[u8]) -> io::Result<()> {
        static DISCARDS: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
        let discards = &DISCARDS[self as usize];
        for chunk in bytes.chunks(CHUNK_BYTES).take_while(|_| !discards.load(Relaxed)) {
            let chunk = chunk.to_vec();
            match run_interruptible(move || match self {
                Self::Stdout => io::stdout().write_all(&chunk).and_then(|()| io::stdout().flush()),
                Self::Stderr => io::stderr().write_all(&chunk),
            }) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::TimedOut) =>
                {
                    discards.store(true, Relaxed);
                }
                result => result?,
            }
        }
        Ok(())
    }
}

const SUCCESS: Style = AnsiColor::Green.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const FAILURE: Style = AnsiColor::Red.on_default().bold();

/// Line prefixes, and the style in which each is printed.
const PREFIX_STYLES: [(&str, Style); 10] = [
    ("PASS:", SUCCESS),
    ("pass ", SUCCESS),
    ("stubbed ", WARNING),
    ("warning:", WARNING),
    ("FAIL:", FAILURE),
    ("fail ", FAILURE),
    ("error:", FAILURE),
    ("violated ", FAILURE),
    ("unmet expectation:", FAILURE),
    ("never fired:", FAILURE),
];

/// `text` as it is, unless `stream` is a terminal and `NO_COLOR` is unset.
fn colorize(stream: &impl RawStream, text: String) -> String {
    if AutoStream::choice(stream) == ColorChoice::Never {
        return text;
    }
    let colorize_line =
        |line: &str| match PREFIX_STYLES.iter().find(|(prefix, _)| line.starts_with(prefix)) {
            Some((prefix, style)) => format!("{style}{prefix}{style:#}{}", &line[prefix.len()..]),
            None => line.into(),
        };
    text.split_inclusive('\n').map(colorize_line).collect()
}
