//! A run's log, its trace as text, and its hash.

use std::io::Write;

use sha2::{Digest, Sha256};

use super::Run;
use crate::hadoop::Timestamp;
use crate::trace::{ClientEvent, Event, EventKind, Level};

/// Seconds from the start of the run.
pub(crate) fn format_seconds(time: Timestamp) -> String {
    let since = time - Timestamp::START;
    format!("{}.{:03}s", since.as_secs(), since.subsec_millis())
}

impl Run {
    /// The client's log as Hadoop prints it, from INFO up, with the errors that callers got.
    pub fn log(&self) -> String {
        self.log_from(Level::Info)
    }

    /// The client's log from `level` up.
    pub fn log_from(&self, level: Level) -> String {
        let format_event = |event: &Event| match &event.kind {
            EventKind::Client(ClientEvent::Log(line)) if line.level == Level::Stderr => {
                Some(format!("{line}\n"))
            }
            EventKind::Client(ClientEvent::Log(line)) if line.level >= level => {
                Some(format!("{} {line:?}\n", event.at.to_log_format()))
            }
            EventKind::Client(ClientEvent::Reported(told)) => {
                Some(format!("Exception in thread \"main\" {:#}\n", told.error.as_ref()?))
            }
            _ => None,
        };
        self.trace().events.iter().filter_map(format_event).collect()
    }

    /// Every event, one a line, with its time and actor.
    pub fn trace_text(&self) -> String {
        self.trace().events.iter().map(|event| self.format_event(event)).collect()
    }

    pub(crate) fn format_event(&self, event: &Event) -> String {
        let text = self.describe_event(event);
        let first_line = text.lines().next().unwrap_or_default();
        format!("{:>9} {:<7} {first_line}\n", format_seconds(event.at), event.actor.role())
    }

    /// What happened in `event`. The text does not depend on the ports of a served cluster.
    pub(crate) fn describe_event(&self, event: &Event) -> String {
        self.get_aliases().normalize(&event.kind.to_string()).into_owned()
    }

    /// Sixteen hex digits that digest the whole trace: the same for the same scenario and seed.
    pub fn hash(&self) -> String {
        let (mut hasher, mut line) = (Sha256::new(), Vec::new());
        for event in &self.trace().events {
            line.clear();
            line.extend(event.at.0.to_be_bytes());
            line.extend(event.actor.client().unwrap_or_default().to_be_bytes());
            // Writing to a vector cannot fail.
            let _ = writeln!(line, "{} {}", event.actor.role(), self.describe_event(event));
            hasher.update(&line);
        }
        hex::encode(&hasher.finalize()[..8])
    }
}
