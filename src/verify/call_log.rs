//! The calls of the current check, which are the evidence for its grade.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::hadoop::{Error, Map};

/// The error class for a hang, a crash or invalid output. It fails every check that it occurs in.
const FATAL_ERROR: &str = "mrsim.RunnerFailure";
/// The number of lines that are kept from the start and from the end of a long log.
const KEPT_LINES: (usize, usize) = (12, 36);
/// The maximum number of characters in a line.
const LINE_LIMIT: usize = 600;

pub(super) fn new_fatal_error(message: impl Into<String>) -> Error {
    Error::new(FATAL_ERROR, message)
}

pub(super) fn is_fatal(error: &Error) -> bool {
    error.is(FATAL_ERROR)
}

/// `text` on one line of bounded length, with nothing that a terminal would act on.
pub(super) fn to_single_line(text: &str) -> String {
    let mut chars = text.trim_end().chars().map(|it| if it.is_control() { ' ' } else { it });
    let mut line: String = chars.by_ref().take(LINE_LIMIT).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

/// A call with its result, and the number of consecutive repetitions.
pub(super) type Line = (String, u32);

#[derive(Clone, Default)]
pub(super) struct CallLog(Arc<Mutex<CallLogState>>);

#[derive(Default)]
struct CallLogState {
    lines: Vec<Line>,
    pending_call: Option<String>,
    fatal_error: Option<Error>,
    /// The number of hangs of each method, or `None` once it has responded. It persists across
    /// checks.
    hangs: Map<&'static str, Option<u32>>,
}

impl CallLog {
    pub(super) fn record(&self, text: impl AsRef<str>) {
        let (text, lines) = (to_single_line(text.as_ref()), &mut self.0.lock().lines);
        match lines.last_mut() {
            Some((last, times)) if *last == text => *times += 1,
            _ => lines.push((text, 1)),
        }
    }

    /// Registers a call. Fails after a fatal error, or if `method` has hung twice and never
    /// responded.
    pub(super) fn begin(&self, method: &'static str, call: &str) -> Result<(), Error> {
        let mut state = self.0.lock();
        if let Some(error) = &state.fatal_error {
            return Err(error.clone());
        }
        if state.hangs.get(method).is_some_and(|hangs| *hangs >= Some(2)) {
            return Err(new_fatal_error(format!(
                "{method} hung twice before, and has never answered"
            )));
        }
        state.pending_call = Some(call.into());
        Ok(())
    }

    pub(super) fn end(&self, method: &'static str, hung: bool) {
        let mut state = self.0.lock();
        state.pending_call = None;
        let hangs = state.hangs.entry(method).or_insert(Some(0));
        *hangs = hangs.filter(|_| hung).map(|count| count + 1);
    }

    /// The call that has begun and not ended.
    pub(super) fn pending_call(&self) -> Option<String> {
        self.0.lock().pending_call.clone()
    }

    pub(super) fn set_fatal_error(&self, error: &Error) {
        self.0.lock().fatal_error.get_or_insert_with(|| error.clone());
    }

    pub(super) fn fatal_error(&self) -> Option<Error> {
        self.0.lock().fatal_error.clone()
    }

    pub(super) fn len(&self) -> usize {
        self.0.lock().lines.len()
    }

    pub(super) fn lines_from(&self, first: usize) -> Vec<Line> {
        self.0.lock().lines[first..].to_vec()
    }

    /// Keeps only the first `length` lines, unless a fatal error has occurred.
    pub(super) fn truncate(&self, length: usize) {
        let mut state = self.0.lock();
        if state.fatal_error.is_none() {
            state.lines.truncate(length);
        }
    }

    pub(super) fn repeat(&self, lines: &[Line]) {
        self.0.lock().lines.extend_from_slice(lines);
    }

    /// Returns the lines of the finished check, and resets the log for the next.
    pub(super) fn take_lines(&self) -> Vec<String> {
        let mut state = self.0.lock();
        state.fatal_error = None;
        let summarize = |(text, times): Line| match times {
            1 => text,
            _ => format!("{text}  [{times} times]"),
        };
        let mut lines: Vec<_> = state.lines.drain(..).map(summarize).collect();
        if lines.len() > KEPT_LINES.0 + KEPT_LINES.1 + 1 {
            let middle = KEPT_LINES.0..lines.len() - KEPT_LINES.1;
            lines.splice(middle.clone(), [format!("[{} more]", middle.len())]);
        }
        lines
    }
}
