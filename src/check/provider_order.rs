//! `provider-order`: providers are tried in order, the first that accepts wins, no cause is lost.

use super::findings::Report;
use super::trace_index::{Attempt, Indexed, TraceIndex, includes_cause};
use crate::trace::{ProviderAnswer, ProviderAttempt};

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in &trace_index.attempts {
        // Looking a job up chooses a provider again, from the start of the list.
        let mut choices = attempt
            .providers
            .chunk_by(|(_, one), (_, next)| next.position > one.position)
            .peekable();
        while let Some(choice) = choices.next() {
            report.mark_applicable();
            if let Some(problem) = find_violation(attempt, choice, choices.peek().is_none()) {
                report.add_violation(problem, choice.iter().map(|(index, _)| *index));
            }
        }
    }
}

fn find_violation(
    attempt: &Attempt<'_>,
    choice: &[Indexed<&ProviderAttempt>],
    is_last: bool,
) -> Option<String> {
    let mut accepted_by = None;
    for (position, (_, provider)) in (0..).zip(choice) {
        if let Some(accepted_by) = accepted_by {
            return Some(format!(
                "provider {} was tried after provider {accepted_by} had accepted",
                position + 1
            ));
        } else if provider.position != position {
            return Some(format!(
                "provider {} was tried before provider {}",
                provider.position + 1,
                position + 1
            ));
        }
        accepted_by = matches!(provider.answer, ProviderAnswer::Picked).then_some(position + 1);
    }
    let (_, told) = attempt.told.filter(|_| accepted_by.is_none())?;
    if choice.len() < choice[0].1.of.into() {
        return Some(format!("the client gave up before it tried provider {}", choice.len() + 1));
    }
    let seen = told.error.as_ref().filter(|_| is_last && !attempt.superseded)?;
    choice.iter().find_map(|(_, provider)| match &provider.answer {
        ProviderAnswer::Failed(cause) if !includes_cause(seen, cause) => {
            Some(format!("no provider accepted, and the error does not include {cause}"))
        }
        _ => None,
    })
}
