//! Advances a served cluster's time in response to a program's polls, under `Time::Polls`.

use std::collections::VecDeque;
use std::time::Duration;

use crate::cluster::{Cluster, Stage};
use crate::hadoop::{JobId, Map, Path, class};
use crate::trace::{Call, CallRecord, Effect, FaultKind, Outcome, Service};

/// Polls that find an application waiting for its master. `Job.submit()` makes this many, so a
/// program that only submits leaves its job as it would on a real cluster.
const POLLS_WHILE_WAITING: u32 = 3;
/// Consecutive polls that barely advance a running job. One `mapred job` command makes this many.
const MAX_CONSECUTIVE_SLOW_POLLS: u32 = 4;
/// The limit on such polls of one job, including those that are not consecutive.
const MAX_SLOW_POLLS: u32 = 20;
/// How much of its work a job does between two later polls.
const SHARE_PER_POLL: f64 = 0.25;
/// Polls of a job that has ended before time passes. Hadoop's client gives up on the history
/// server within these, as it would in real time.
const POLLS_AFTER_THE_END: u32 = 8;
/// How often a call must fail or find nothing before that counts as waiting.
const MIN_REPEATS: u32 = 3;
/// Time stops at each change of stage of the jobs of this many recent polls.
const RECENT_POLLS: usize = 16;
/// How far time jumps for a client that waits for another's lease: just past the soft limit.
const LEASE_WAIT: Duration = Duration::from_secs(61);

/// Infers from the calls what the program waits for, and advances time towards that.
#[derive(Default)]
pub(super) struct PollTracker {
    jobs: Map<JobId, PollCounts>,
    recent: VecDeque<JobId>,
    /// How often each file call has failed or found nothing since a client last changed a file.
    failed_file_calls: Map<(Call, Path), u32>,
    refused_count: u32,
}

/// The polls of one job since it reached a stage.
struct PollCounts {
    stage: Option<Stage>,
    total: u32,
    consecutive: u32,
}

impl PollTracker {
    /// Advances time after a call that has been answered.
    pub(super) fn handle_call(&mut self, cluster: &mut Cluster, record: &CallRecord) {
        // An injected failure does not advance time, so that the client's retries see the same job
        // state.
        if record.fault.is_some_and(|fault| fault != FaultKind::Delay) {
            return;
        }
        let refused = record.error().is_some_and(|error| error.is(class::CONNECT));
        match (record.call.service(), record.call) {
            (Service::FileSystem, _) => self.handle_file_call(cluster, record),
            (Service::ResourceManager, _) if refused => self.handle_refusal(cluster),
            // The client goes on to ask the ResourceManager.
            (Service::Master, _) if refused => {}
            (_, call) if call.is_status_poll() => self.handle_poll(cluster, record.job),
            (_, Call::AmTaskEvents | Call::AmTaskDiagnostics) => {}
            _ => {
                if let Some(counts) = record.job.and_then(|job| self.jobs.get_mut(&job)) {
                    counts.consecutive = 0;
                }
            }
        }
    }

    /// Advances time after a poll of `job`, or of no particular job.
    pub(super) fn handle_poll(&mut self, cluster: &mut Cluster, job: Option<JobId>) {
        let Some(job) = job.or_else(|| cluster.find_oldest_unfinished_job()) else {
            return advance_to_availability_change(cluster, None);
        };
        let stage = cluster.get_stage(job);
        let fresh = || PollCounts { stage, total: 0, consecutive: 0 };
        let counts = self.jobs.entry(job).or_insert_with(fresh);
        if counts.stage != stage {
            *counts = fresh();
        }
        (counts.total, counts.consecutive) = (counts.total + 1, counts.consecutive + 1);
        self.recent.truncate(RECENT_POLLS - 1);
        self.recent.push_front(job);

        let is_slow_poll =
            counts.consecutive <= MAX_CONSECUTIVE_SLOW_POLLS && counts.total <= MAX_SLOW_POLLS;
        match stage {
            None | Some(Stage::Ended) if counts.total < POLLS_AFTER_THE_END => {}
            None | Some(Stage::Ended) => advance_to_availability_change(cluster, Some(job)),
            Some(Stage::Waiting(_)) if counts.total < POLLS_WHILE_WAITING => {}
            Some(Stage::Working(_)) if is_slow_poll => {
                cluster.run_with_lease_extension(advance_before_next_event)
            }
            Some(_) => cluster.run_with_lease_extension(|cluster| {
                advance_until_progress(cluster, self.recent.iter().copied());
            }),
        }
    }

    fn handle_refusal(&mut self, cluster: &mut Cluster) {
        // A standby's refusal only sends the client to the other of the pair.
        self.refused_count =
            if !cluster.resource_manager().is_available() { self.refused_count + 1 } else { 0 };
        if self.refused_count >= MIN_REPEATS {
            advance_to_availability_change(cluster, None);
            self.refused_count *= u32::from(!cluster.resource_manager().is_available());
        }
    }

    /// Treats repeated failing file calls as waiting: for `_SUCCESS`, a lease or the end of safe
    /// mode.
    fn handle_file_call(&mut self, cluster: &mut Cluster, record: &CallRecord) {
        if record.effect != Effect::None {
            return self.failed_file_calls.clear();
        }
        let (Some(path), false) = (&record.path, record.outcome == Outcome::Ok) else { return };
        let repeats = self.failed_file_calls.entry((record.call, path.clone())).or_default();
        *repeats += 1;
        match record.error() {
            _ if *repeats < MIN_REPEATS => {}
            Some(error) if error.is(class::ALREADY_BEING_CREATED) => {
                cluster.advance(cluster.now() + LEASE_WAIT);
            }
            Some(error) if error.is(class::SAFE_MODE) => {
                advance_to_availability_change(cluster, None)
            }
            _ if record.outcome.is_not_found() => self.handle_poll(cluster, None),
            _ => {}
        }
    }
}

fn advance_to_availability_change(cluster: &mut Cluster, job: Option<JobId>) {
    if let Some(time) = cluster.get_next_availability_change(job) {
        cluster.run_with_lease_extension(|cluster| cluster.advance(time));
    }
}

/// Advances time by a sixteenth of the interval until the next event.
fn advance_before_next_event(cluster: &mut Cluster) {
    if let Some(due) = cluster.due_at() {
        cluster.advance(cluster.now() + (due - cluster.now()) / 16);
    }
}

/// Advances time until one of `jobs` reaches another stage or has done [`SHARE_PER_POLL`] more of
/// its work, or until a fault with an `at` trigger fires.
fn advance_until_progress(cluster: &mut Cluster, jobs: impl Iterator<Item = JobId>) {
    let get_goal = |id| cluster.get_work_done(id, cluster.now()) + SHARE_PER_POLL;
    let watched: Vec<_> = jobs.map(|id| (id, cluster.get_stage(id), get_goal(id))).collect();
    while let Some(due) = cluster.due_at().filter(|_| !cluster.is_over_budget()) {
        let now = cluster.now();
        // Between two events, work proceeds at a constant rate.
        let goal_times = watched.iter().filter_map(|&(id, _, goal)| {
            let (done, then) = (cluster.get_work_done(id, now), cluster.get_work_done(id, due));
            let fraction = if done < goal { (goal - done) / (then - done) } else { 0.0 };
            (then > goal).then(|| now + (due - now).mul_f64(fraction))
        });
        if let Some(time) = goal_times.min() {
            return cluster.advance(time);
        }
        let fault_fires = cluster.get_next_fault_time() == Some(due);
        cluster.advance(due);
        if fault_fires || watched.iter().any(|(id, stage, _)| cluster.get_stage(*id) != *stage) {
            return;
        }
    }
}
