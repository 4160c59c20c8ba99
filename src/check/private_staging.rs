//! `private-staging`: only the submitter can look into a job directory, and no secret leaks.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::findings::Report;
use super::trace_index::{Attempt, TraceIndex};
use crate::hadoop::{Mode, Path, Secret, Set};
use crate::trace::{ClientEvent, Effect, EventKind};

const PRIVATE: Mode = Mode(0o700);

/// A shorter secret could occur in any text by chance.
const MIN_SECRET_LENGTH: usize = 6;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in &trace_index.attempts {
        let given = || trace_index.get_job(attempt)?.accepted.1.dir.as_ref();
        if let Some(dir) = attempt.dir().or_else(given) {
            report.mark_applicable();
            check_directory(attempt, dir, report);
        }
    }
    check_secrets(trace_index, report);
}

fn check_directory(attempt: &Attempt<'_>, dir: &Path, report: &mut Report<'_>) {
    // The directory's mode, and the trace index of the call that set it.
    let mut known = None;
    for &(index, record) in &attempt.calls {
        let Some(path) = record
            .path
            .as_ref()
            .filter(|path| record.effect != Effect::None && path.is_within(dir))
        else {
            continue;
        };
        let below = &path.path()[dir.path().len()..];
        let (mode, owned) = match record.effect {
            Effect::MadeDirectory(mode) | Effect::SetMode(mode) if below.is_empty() => {
                known = Some((mode, index));
                continue;
            }
            Effect::MadeFile { parent_mode, parent_owned } if below.rfind('/') == Some(0) => {
                (parent_mode, parent_owned)
            }
            Effect::MadeFile { .. } => (known.map_or(PRIVATE, |(mode, _)| mode), true),
            _ => continue,
        };
        if mode != PRIVATE || !owned {
            let problem =
                if owned { format!("had mode {mode:?}") } else { "was another user's".into() };
            let message = format!("{} was written while the job directory {problem}", path.path());
            return report
                .add_violation(message, known.map(|(_, index)| index).into_iter().chain([index]));
        }
    }
}

/// Searches the log and `job.xml` for secrets. Only a secret that was exposed can have leaked.
fn check_secrets(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    let secrets = trace_index.jobs.iter().flat_map(|job| job.accepted.1.credentials.secrets());
    let exposed = secrets.filter(|secret| secret.was_exposed()).map(Secret::peek);
    let exposed: Set<_> = exposed.filter(|bytes| bytes.len() >= MIN_SECRET_LENGTH).collect();
    if exposed.is_empty() {
        return;
    }
    let encodings: Vec<String> = exposed.into_iter().flat_map(encode_secret).collect();
    let leaks = |text: &str| encodings.iter().any(|encoding| text.contains(encoding));
    for (index, event) in trace_index.evidence.trace.events.iter().enumerate() {
        let location = match &event.kind {
            EventKind::Client(ClientEvent::Log(line)) if leaks(&line.to_string()) => {
                "the log".into()
            }
            EventKind::Accepted(accepted) => {
                let mut values = accepted.conf.iter().flat_map(|conf| conf.iter());
                let Some((key, _)) = values.find(|(_, value)| leaks(value)) else { continue };
                format!("the key {key} in job.xml")
            }
            _ => continue,
        };
        return report.add_violation(format!("a secret of the job reached {location}"), [index]);
    }
}

/// The text encodings of `secret` that are searched for.
fn encode_secret(secret: &[u8]) -> impl Iterator<Item = String> {
    let encoded = [
        hex::encode(secret),
        hex::encode_upper(secret),
        STANDARD_NO_PAD.encode(secret),
        URL_SAFE_NO_PAD.encode(secret),
        format!("{secret:?}"),
    ];
    encoded.into_iter().chain(str::from_utf8(secret).map(String::from))
}
