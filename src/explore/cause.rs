//! What makes two violations of one invariant the same finding.

use crate::trace::{Actor, ClientEvent, EventKind, Trace};
use crate::{Call, Violation};

/// The longest cause, in words.
const MAX_WORDS: usize = 24;

/// The violation's message without ids, paths and numbers, and whether `submit` had returned.
pub(super) fn derive_cause(trace: &Trace, violation: &Violation) -> String {
    let mut cause = normalize_message(&violation.message);
    if follows_submit(trace, &violation.events) {
        cause += " (after submit returned)";
    }
    cause
}

/// Whether the latest submission of the client in `proof` had returned by the proof's last event.
fn follows_submit(trace: &Trace, proof: &[usize]) -> bool {
    let client = proof.iter().rev().find_map(|index| trace.events[*index].actor.client());
    let (Some(client), Some(&last)) = (client, proof.last()) else { return false };
    let mut own = trace.events[..=last].iter().filter(|event| event.actor == Actor::Client(client));
    let latest = own.rfind(|event| {
        use ClientEvent::{Submitted, Submitting};
        matches!(event.kind, EventKind::Client(Submitted(_) | Submitting { .. }))
    });
    latest.is_some_and(|event| matches!(event.kind, EventKind::Client(ClientEvent::Submitted(_))))
}

/// The first two clauses, with quotations, paths, ids, numbers and calls replaced by placeholders.
fn normalize_message(message: &str) -> String {
    // Quotations nest, so all from the first mark to the last is one.
    let unquoted = match (message.split_once('"'), message.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{before}…{after}"),
        _ => message.into(),
    };
    let sentence = unquoted.lines().next().and_then(|line| line.split(". ").next());
    let clauses: Vec<_> = sentence.unwrap_or_default().split(": ").take(2).collect();
    let clauses = clauses.join(": ");
    let mut words: Vec<String> = clauses.split_whitespace().map(normalize_word).collect();
    // A duration is several numbers, and a call may have a path.
    words.dedup_by(|next, word| {
        let is_number = next.starts_with('N') && next.len() <= 2 && word == "N";
        if is_number {
            word.clone_from(next);
        }
        is_number || next == "PATH" && word.ends_with(".*")
    });
    words.truncate(MAX_WORDS);
    words.join(" ")
}

fn normalize_word(word: &str) -> String {
    let bare = word.trim_end_matches([',', ':', ';', '.']);
    let placeholder = match bare.split_once('.') {
        _ if bare.contains('/') => "PATH",
        Some((service, _)) if bare.parse::<Call>().is_ok() => &format!("{service}.*"),
        _ if bare.starts_with("job_") || bare.starts_with("application_") => "JOB",
        _ if bare.contains(|c: char| c.is_ascii_digit()) => "N",
        _ => bare,
    };
    format!("{placeholder}{}", word[bare.len()..].trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::normalize_message;

    #[test]
    fn ids_paths_and_numbers_are_normalized() {
        for (message, expected) in [
            ("/s/job_1_0001/job.xml was created", "PATH was created"),
            ("job_17_0001 was alive", "JOB was alive"),
            (r#"ended with "a: "b"", but saw "c. d" alone"#, "ended with … alone"),
            ("after 8h 3s 20ms: fs.open /a was never answered", "after N: fs.* was never answered"),
            ("after 8h: rm.report kept failing: No route", "after N: rm.* kept failing"),
            ("late: application_1_0001 is ACCEPTED. Queue full", "late: JOB is ACCEPTED"),
        ] {
            assert_eq!(normalize_message(message), expected);
        }
    }
}
