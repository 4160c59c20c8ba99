//! A job's counters, derived from its input and its attempts as if map and reduce were identity
//! functions. Counters that need a real JVM, such as CPU time and heap size, are omitted.

use std::sync::Arc;

use super::job::Job;
use super::job_plan::JobPlan;
use super::task_execution::count_split_lines;
use crate::hadoop::{
    Content, Counters, Error, FileSystemCounter, JobCounter, JobState, Result, ShuffleError,
    TaskCounter, TaskKind, TaskState,
};

/// The bytes of one split in `job.split`, excluding its path.
const SPLIT_OVERHEAD: i64 = 65;

/// The two length bytes of each record in a map's output.
const RECORD_OVERHEAD: i64 = 2;

/// The end marker and checksum of each partition of a map's output.
const PARTITION_OVERHEAD: i64 = 6;

fn saturate_to_i64(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// The input and output of the tasks that succeeded.
#[derive(Default)]
struct IoTotals {
    /// Indexed by `TaskKind`.
    task_counts: [i64; 2],
    bytes_read: i64,
    records_read: i64,
    split_bytes: i64,
    bytes_written: i64,
    records_written: i64,
    part_count: i64,
}

impl Job {
    /// The current counters; an error if they exceed a limit. Cached once `final_state` is set.
    pub(crate) fn get_counters(&self, final_state: Option<JobState>) -> Result<Arc<Counters>> {
        let compute = || self.compute_counters(TaskKind::Reduce, final_state).map(Arc::new);
        match final_state {
            Some(_) => self.final_counters.get_or_init(compute).clone(),
            None => compute(),
        }
    }

    /// The error if the counters of a job that has just been committed exceed a limit.
    pub(super) fn find_counter_limit_error(&self) -> Option<Error> {
        let behavior = &self.submission.behavior;
        let has_user_counters =
            behavior.counter_per_task.is_some() || !behavior.counters.is_empty();
        let compute = || self.compute_counters(TaskKind::Reduce, Some(JobState::Succeeded));
        has_user_counters.then(compute)?.err()
    }

    /// The counters of the phases up to `last_phase`. The job's own counters need both phases.
    pub(super) fn compute_counters(
        &self,
        last_phase: TaskKind,
        final_state: Option<JobState>,
    ) -> Result<Counters> {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.committed_before_crash) else {
            return Ok(Counters::default());
        };
        let succeeded = final_state == Some(JobState::Succeeded);
        let mut counters = Counters::with_limits(plan.counter_limits);
        if self.submission.is_local() && final_state.is_some() && !succeeded {
            return Ok(counters);
        }
        if !self.submission.is_local() && last_phase == TaskKind::Reduce {
            self.add_attempt_counters(plan, &mut counters);
        }
        add_io_counters(plan, self.sum_io(last_phase), &mut counters);

        let behavior = &self.submission.behavior;
        if let Some(group) = &behavior.counter_per_task {
            for task in self.list_succeeded_tasks(last_phase) {
                counters.add(group, &self.get_task_id(task).to_string(), 1)?;
            }
        }
        for (group, values) in behavior.counters.iter().filter(|_| succeeded) {
            values.iter().try_for_each(|(name, value)| counters.add(group, name, *value))?;
        }
        Ok(counters)
    }

    fn list_succeeded_tasks(&self, last_phase: TaskKind) -> impl Iterator<Item = u32> {
        (0..self.get_task_range(last_phase).end)
            .filter(|task| self.tasks[*task as usize].state == TaskState::Complete)
    }

    fn add_attempt_counters(&self, plan: &JobPlan, counters: &mut Counters) {
        use JobCounter::*;
        const NAMES: [[JobCounter; 7]; 2] = [
            [
                NumFailedMaps,
                NumKilledMaps,
                TotalLaunchedMaps,
                SlotsMillisMaps,
                MillisMaps,
                VcoresMillisMaps,
                MbMillisMaps,
            ],
            [
                NumFailedReduces,
                NumKilledReduces,
                TotalLaunchedReduces,
                SlotsMillisReduces,
                MillisReduces,
                VcoresMillisReduces,
                MbMillisReduces,
            ],
        ];
        let mut add = |counter, value: i64| {
            if value != 0 {
                counters.add_job(counter, value);
            }
        };
        for ((phase, limits), names) in self.phases.iter().zip(&plan.limits).zip(NAMES) {
            let factors =
                [limits.container_mb / 1024, 1, limits.resource.vcores.into(), limits.container_mb];
            let attempts = [phase.failed_attempts, phase.killed_attempts, phase.launched_attempts];
            let values = attempts
                .into_iter()
                .chain(factors.map(|factor| phase.total_run_time_ms.saturating_mul(factor)));
            names.into_iter().zip(values).for_each(|(counter, value)| add(counter, value));
        }
        for (counter, maps) in
            [DataLocalMaps, RackLocalMaps, OtherLocalMaps].into_iter().zip(self.locality_counts)
        {
            add(counter, maps);
        }
        if plan.uber {
            let [maps, reduces] = &self.phases;
            add(TotalLaunchedUbertasks, maps.launched_attempts + reduces.launched_attempts);
            add(NumUberSubmaps, maps.launched_attempts);
            add(NumUberSubreduces, reduces.launched_attempts);
            add(NumFailedUbertasks, maps.failed_attempts + reduces.failed_attempts);
        }
    }

    fn sum_io(&self, last_phase: TaskKind) -> IoTotals {
        let (mut totals, behavior) = (IoTotals::default(), &self.submission.behavior);
        let add = |sum: &mut i64, amount: u64| *sum = sum.saturating_add(saturate_to_i64(amount));
        for task in self.list_succeeded_tasks(last_phase) {
            totals.task_counts[self.get_task_kind(task) as usize] += 1;
            if let Some(split) = self.get_split(task) {
                add(&mut totals.bytes_read, split.length);
                add(&mut totals.records_read, self.tasks[task as usize].records_read);
                totals.split_bytes += SPLIT_OVERHEAD + split.path.as_str().len() as i64;
            }
            if self.writes_output(task) {
                let part = self.generate_output(task);
                totals.part_count += 1;
                add(&mut totals.bytes_written, part.size());
                if let Content::Bytes(text) = &part {
                    add(&mut totals.records_written, count_split_lines(text, 0, part.size()));
                }
            }
        }
        totals.records_written = match (&behavior.output_text, behavior.output_size) {
            (Some(_), _) => totals.records_written,
            (None, Some(_)) => saturate_to_i64(behavior.count_records(totals.bytes_written as u64)),
            (None, None) => {
                let share = i128::from(totals.records_read) * i128::from(totals.bytes_written);
                (share / i128::from(totals.bytes_read.max(1))) as i64
            }
        };
        totals
    }
}

fn add_io_counters(plan: &JobPlan, totals: IoTotals, counters: &mut Counters) {
    use {FileSystemCounter::*, TaskCounter::*};
    let [maps, reduces] = totals.task_counts;
    if maps + reduces == 0 {
        return;
    }
    let reduce_count = i64::from(plan.reduce_count);
    // Scales `total` to the fraction of the reduces that have succeeded.
    let reduced = |total: i64| {
        (i128::from(total) * i128::from(reduces) / i128::from(reduce_count.max(1))) as i64
    };
    let spilled = match reduce_count {
        0 => 0,
        _ => (totals.records_read.saturating_mul(RECORD_OVERHEAD))
            .saturating_add(totals.bytes_read)
            .saturating_add(PARTITION_OVERHEAD * maps * reduce_count),
    };

    let input = plan.splits.first().and_then(|split| split.path.scheme()).unwrap_or("hdfs");
    let output = plan.committer.as_ref().and_then(|it| it.directory.scheme()).unwrap_or(input);
    let mut add = |scheme, amounts: [i64; 4]| {
        let names = [BytesRead, BytesWritten, ReadOps, WriteOps];
        names
            .into_iter()
            .zip(amounts)
            .for_each(|(name, n)| counters.add_file_system(scheme, name, n));
        counters.add_file_system(scheme, LargeReadOps, 0);
        if scheme == "hdfs" {
            counters.add_file_system(scheme, BytesReadEc, 0);
        }
    };
    add("file", [reduced(spilled), spilled.saturating_add(reduced(spilled)), 0, 0]);
    add(input, [totals.bytes_read.saturating_add(totals.split_bytes), 0, 3 * maps, 0]);
    add(output, [0, totals.bytes_written, 5 * totals.part_count, 2 * totals.part_count]);

    let mut add = |rows: &[(TaskCounter, i64)]| {
        rows.iter().for_each(|&(counter, amount)| counters.add_task(counter, amount));
    };
    let (records, shuffles) = (totals.records_read, maps * reduces);
    add(&[(FailedShuffle, 0), (MergedMapOutputs, shuffles), (SpilledRecords, 0)]);
    if maps > 0 {
        let output_records = if reduce_count == 0 { totals.records_written } else { records };
        add(&[
            (MapInputRecords, records),
            (MapOutputRecords, output_records),
            (SplitRawBytes, totals.split_bytes),
        ]);
    }
    if maps > 0 && reduce_count > 0 {
        add(&[
            (MapOutputBytes, totals.bytes_read),
            (MapOutputMaterializedBytes, spilled),
            (CombineInputRecords, 0),
            (SpilledRecords, records),
        ]);
    }
    if reduces > 0 {
        add(&[
            (CombineInputRecords, 0),
            (CombineOutputRecords, 0),
            (ReduceInputGroups, totals.records_written.min(reduced(records))),
            (ReduceShuffleBytes, reduced(spilled)),
            (ReduceInputRecords, reduced(records)),
            (ReduceOutputRecords, totals.records_written),
            (SpilledRecords, reduced(records)),
            (ShuffledMaps, shuffles),
        ]);
        use ShuffleError::*;
        for error in [BadId, Connection, IoError, WrongLength, WrongMap, WrongReduce] {
            counters.add_shuffle_error(error, 0);
        }
    }
    if maps > 0 {
        counters.add_input_bytes(totals.bytes_read);
    }
    if totals.part_count > 0 && plan.committer.is_some() {
        counters.add_output_bytes(totals.bytes_written);
    }
}
