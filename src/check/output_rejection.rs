//! `output-rejection`: an existing or unset output is refused before any id or write.

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::trace::{Call, ClientEvent, Outcome};

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in &trace_index.attempts {
        let Some((start, ClientEvent::Submitting { output, checks_output: true })) = attempt.start
        else {
            continue;
        };
        report.mark_applicable();
        if output.is_some() && !attempt.output_exists {
            continue;
        }
        for &(index, record) in &attempt.calls {
            let is_output = output
                .as_ref()
                .zip(record.path.as_ref())
                .is_some_and(|(a, b)| a.path() == b.path());
            // Someone else removed it before the client looked.
            if is_output && record.call == Call::FsStatus && record.outcome == Outcome::Missing {
                break;
            }
            // Calls after the rejection belong to the caller, not to the submission.
            if attempt.failure.is_some_and(|(refused, _)| refused < index) {
                break;
            }
            if record.call.is_write()
                || matches!(record.call, Call::RunnerNewJobId | Call::RmNewApplication)
            {
                let problem =
                    output.as_ref().map_or("is not set".into(), |path| format!("{path} exists"));
                report.add_violation(
                    format!("the output {problem}, yet the client went on to {record}"),
                    [start, index],
                );
                break;
            }
        }
    }
}
