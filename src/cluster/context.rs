//! The state that all servers share.

use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::timers::{Timer, Timers};
use crate::fault::{FaultInjector, Reply};
use crate::hadoop::{Result, Text, Timestamp};
use crate::trace::{Actor, CallRecord, Effect, EventKind, Outcome, Service, Trace};
use crate::units::DurationRange;

const TYPICAL_EVENT_COUNT: usize = 384;

/// The time, random numbers, timers and trace of a run. A server borrows it for one step.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub(super) now: Timestamp,
    pub(super) rng: Xoshiro256PlusPlus,
    pub(super) timers: Timers,
    pub(super) faults: FaultInjector,
    pub(super) trace: Trace,
    /// The number of `safe-mode` faults in effect.
    pub(super) safe_mode_fault_count: u32,
}

impl Context {
    /// `job_names` has the name of each client's job, for fault rules that select a job.
    pub(super) fn new(seed: u64, job_names: Arc<[Text]>) -> Self {
        Self {
            now: Timestamp::START,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            timers: Timers::default(),
            faults: FaultInjector::new(job_names),
            trace: Trace { events: Vec::with_capacity(TYPICAL_EVENT_COUNT) },
            safe_mode_fault_count: 0,
        }
    }

    /// Appends an event to the trace at the current time, and returns its index.
    pub(super) fn record(&mut self, actor: Actor, kind: EventKind) -> usize {
        self.trace.record(self.now, actor, kind)
    }

    /// Appends a call to the trace after the fault rules have matched it, and returns its index.
    #[inline]
    pub(super) fn record_call(&mut self, actor: Actor, mut record: CallRecord) -> usize {
        // In safe mode a retry of an HDFS write also fails, even if the injected fault fires once.
        if record.fault.is_some() && record.call.is_write() && !record.local {
            record.lasting |= self.safe_mode_fault_count > 0;
        }
        self.record(actor, EventKind::Call(record))
    }

    /// Sets the outcome of the call at `index` in the trace.
    #[inline]
    pub(super) fn record_outcome(&mut self, index: usize, outcome: Outcome) {
        let record = self.trace.get_call(index);
        // A failure that was not injected follows from a server's state, so a retry fails too. A
        // runner only forwards the replies of servers, whose own records have the flag.
        if !matches!(outcome, Outcome::Ok) && record.fault.is_none() {
            record.lasting |= record.call.service() != Service::Runner;
        }
        record.outcome = outcome;
    }

    /// Executes and traces a call by a master or a task, which takes no time. A cluster fault that
    /// it triggers is applied after the current step.
    pub(super) fn execute_call<T: Reply>(
        &mut self,
        actor: Actor,
        mut record: CallRecord,
        operation: impl FnOnce(&mut Self, &mut Effect) -> Result<T>,
    ) -> Result<T> {
        let fault = self.faults.match_call(actor, &mut record);
        let index = self.record_call(actor, record);
        let mut effect = Effect::None;
        let result = match fault {
            None => operation(self, &mut effect),
            Some(fault) => {
                if fault.lets_effect_happen() {
                    let _lost_reply = operation(self, &mut effect);
                }
                fault.answer(self.trace.get_call(index))
            }
        };
        self.trace.get_call(index).effect = effect;
        self.record_outcome(index, Outcome::of(&result));
        result
    }

    pub(super) fn schedule_timer(&mut self, delay: Duration, timer: Timer) {
        self.timers.add(self.now + delay, timer);
    }

    pub(super) fn sample_duration(&mut self, range: DurationRange) -> Duration {
        range.draw(&mut self.rng)
    }
}
