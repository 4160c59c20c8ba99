//! The steps of a client's call: begin, apply and finish.

use super::state::Cluster;
use crate::fault::{CallFault, Reply, When};
use crate::hadoop::Result;
use crate::trace::{Actor, CallRecord, Effect, Outcome};

/// A call that is in the trace and has no outcome yet.
#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    trace_index: usize,
    pub(crate) fault: Option<Box<CallFault>>,
}

impl Cluster {
    /// Matches a client's call against the fault rules, and appends it to the trace.
    pub(crate) fn begin_call(&mut self, actor: Actor, mut record: CallRecord) -> OpenCall {
        let fault = self.context.faults.match_call(actor, &mut record);
        while let Some((rule, by)) = self.context.faults.take_triggered(When::Before) {
            self.apply_or_defer_fault(rule, by.client());
        }
        OpenCall { trace_index: self.context.record_call(actor, record), fault }
    }

    /// Moves a delayed call to the end of the trace, where it now takes effect.
    pub(crate) fn resume_call(&mut self, call: &mut OpenCall) {
        call.trace_index = self.context.trace.move_call_to_end(call.trace_index, self.context.now);
    }

    /// Performs `operation`, and records its effect as that of `call`.
    pub(crate) fn apply_call<T>(
        &mut self,
        call: &OpenCall,
        operation: impl FnOnce(&mut Self, &mut Effect) -> T,
    ) -> T {
        let mut effect = Effect::None;
        let result = operation(self, &mut effect);
        if !matches!(effect, Effect::None | Effect::Reported(_)) {
            self.file_systems.change_count += 1;
        }
        self.run_scheduler_and_pending_faults();
        self.get_record(call).effect = effect;
        result
    }

    pub(crate) fn get_record(&mut self, call: &OpenCall) -> &mut CallRecord {
        self.context.trace.get_call(call.trace_index)
    }

    /// Records the result that the caller sees.
    pub(crate) fn finish_call<T: Reply>(&mut self, call: &OpenCall, result: &Result<T>) {
        self.context.record_outcome(call.trace_index, Outcome::of(result));
        if self.context.faults.has_triggered() {
            self.run_scheduler_and_pending_faults();
        }
    }

    /// Describes what a client is waiting for, given the `record` of its last call.
    pub(crate) fn describe_wait(&self, record: &CallRecord) -> String {
        let report = record.job.and_then(|job| {
            self.resource_manager().get_application_report(job.application()?).ok()
        });
        match (&record.outcome, report) {
            (Outcome::NoReply, _) if !self.is_over_budget() => {
                format!("{record} was never answered")
            }
            (Outcome::Error(error), _) => format!("{record} kept failing: {error}"),
            (_, Some(it)) => format!("{} is {}. {}", it.id, it.state, it.diagnostics).trim().into(),
            (_, None) => format!("its last call was {record}"),
        }
    }
}
