//! The cluster's future events, ordered by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::hadoop::Timestamp;

/// The index of an application in the ResourceManager. Unlike an id, it is never reused.
pub(super) type ApplicationIndex = usize;

/// The index of a job's master, counting YARN applications and local jobs in submission order.
pub(super) type MasterIndex = usize;

/// One attempt of a job's master.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MasterId {
    pub(super) index: MasterIndex,
    /// Counts from 1; 0 until the first attempt has a container.
    pub(super) attempt: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Application(ApplicationIndex, ApplicationStep),
    /// Ignored if a later attempt has replaced the master.
    Master(MasterId, MasterStep),
    Recover(Recovery),
}

/// A delayed action of the ResourceManager on one application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ApplicationStep {
    /// The scheduler accepts or rejects the application.
    Admit,
    /// A master has failed: start another attempt, or fail the application.
    HandleMasterFailure,
    /// The master has unregistered: report the application as FINISHED.
    Finish,
}

/// A delayed action of an application master.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MasterStep {
    /// Localize the job's files and register with the ResourceManager.
    Start,
    /// The run time of `attempt` of `task` has elapsed.
    CompleteTask {
        task: u32,
        attempt: u32,
    },
    /// Commit or abort the job.
    FinishJob,
    Unregister,
    Exit,
}

/// The end of an outage that a cluster fault began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Recovery {
    /// The ResourceManager `peer` becomes active, unless an outage after `outage` has begun.
    ResourceManager {
        peer: usize,
        outage: u32,
    },
    /// The ResourceManager marks `node` as lost, unless an outage after `outage` has begun.
    NodeExpiry {
        node: usize,
        outage: u32,
    },
    NodeRestart {
        node: usize,
    },
    SafeMode,
    History,
    /// The clock jump of the fault rule `rule` is reverted.
    Clock {
        rule: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Timers {
    /// The middle field is a sequence number, so timers with equal times fire in insertion order.
    heap: BinaryHeap<Reverse<(Timestamp, usize, Timer)>>,
    added_count: usize,
    deferred: Vec<Timer>,
}

impl Timers {
    pub(super) fn add(&mut self, at: Timestamp, timer: Timer) {
        self.heap.push(Reverse((at, self.added_count, timer)));
        self.added_count += 1;
    }

    /// Keeps a timer that is already due until a ResourceManager is active.
    pub(super) fn defer(&mut self, timer: Timer) {
        self.deferred.push(timer);
    }

    pub(super) fn take_deferred(&mut self) -> Vec<Timer> {
        std::mem::take(&mut self.deferred)
    }

    pub(super) fn next_at(&self) -> Option<Timestamp> {
        self.heap.peek().map(|Reverse((at, ..))| *at)
    }

    /// When an outage next ends, or an application is next reported as FINISHED.
    pub(super) fn next_availability_change_at(&self) -> Option<Timestamp> {
        let times = self.heap.iter().filter_map(|Reverse((at, _, timer))| {
            matches!(timer, Timer::Recover(_) | Timer::Application(_, ApplicationStep::Finish))
                .then_some(*at)
        });
        times.min()
    }

    pub(super) fn pop(&mut self) -> Option<Timer> {
        self.heap.pop().map(|Reverse((.., timer))| timer)
    }

    pub(super) fn fired_count(&self) -> usize {
        self.added_count - self.heap.len()
    }
}
