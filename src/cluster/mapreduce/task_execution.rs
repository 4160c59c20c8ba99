//! The input and output of a job and its tasks. The job's `Behavior` replaces map and reduce code.

use bytes::Bytes;

use super::job::{Job, get_master_attempt};
use super::master_context::MasterContext;
use super::output_committer::OutputCommitter;
use crate::hadoop::{Content, JobState, Result, Split, TaskKind, TaskState};
use crate::trace::Actor;

impl Job {
    fn get_committer(&self) -> Option<&OutputCommitter> {
        self.plan.as_ref()?.committer.as_ref()
    }

    pub(super) fn set_up_output(&self, cx: &mut MasterContext) -> Result<()> {
        let (Some(plan), Some(committer)) = (&self.plan, self.get_committer()) else {
            return Ok(());
        };
        let files = &mut cx.create_file_client(&self.submission, Actor::Master);
        if self.master.attempt > 1 && !plan.recovers_tasks {
            // Hadoop only logs a failure here. The trace has the failed call.
            let _ = committer.delete_temporary_directory(files);
        }
        committer.set_up_job(files)
    }

    /// Reads the input of `task`, then writes and commits its output.
    pub(super) fn execute_task(&mut self, task: u32, cx: &mut MasterContext) -> Result<()> {
        let files = &mut cx.create_file_client(&self.submission, Actor::Task);
        if let Some(&Split { ref path, start, length, .. }) = self.get_split(task) {
            // A split of a class that refers to no file has a path without a scheme.
            let content = path.scheme().map(|_| files.read_file(path)).transpose()?;
            let behavior = &self.submission.behavior;
            self.tasks[task as usize].records_read = match content {
                Some(Content::Bytes(bytes)) => count_split_lines(&bytes, start, length),
                _ => {
                    behavior.count_records(start.saturating_add(length))
                        - behavior.count_records(start)
                }
            };
        }
        match self.get_committer().filter(|_| self.writes_output(task)) {
            Some(committer) => {
                committer.commit_task(self.get_attempt_id(task), &self.generate_output(task), files)
            }
            None => Ok(()),
        }
    }

    /// Commits or aborts the output, and returns the final state. `None` if that is undecided.
    pub(super) fn commit_or_abort(&mut self, cx: &mut MasterContext) -> Option<JobState> {
        let state = self.pending_state?;
        let committer = self.plan.as_ref().and_then(|plan| plan.committer.as_ref());
        let Some(committer) = committer.filter(|_| !self.committed_before_crash) else {
            return Some(state);
        };
        let files = &mut cx.create_file_client(&self.submission, Actor::Master);
        if state == JobState::Succeeded {
            let tasks = ((0..).zip(&self.tasks))
                .filter(|(task, entry)| {
                    self.writes_output(*task) && entry.state == TaskState::Complete
                })
                .map(|(task, entry)| (self.get_task_id(task), get_master_attempt(entry.attempt)));
            let Err(error) = committer.commit_job(tasks, files) else { return Some(state) };
            self.diagnostics.push_str(&format!("Job commit failed: {error}\n"));
        }
        // A failure of the abort does not change the final state. The trace has the failed call.
        let _ = committer.delete_temporary_directory(files);
        Some(if state == JobState::Killed { state } else { JobState::Failed })
    }

    /// The reduces write the job's output, or the maps if there are no reduces.
    pub(super) fn writes_output(&self, task: u32) -> bool {
        self.phases[1].task_count == 0 || self.get_task_kind(task) == TaskKind::Reduce
    }

    /// The part file of a task that writes output. The job's output is divided evenly.
    pub(super) fn generate_output(&self, task: u32) -> Content {
        let behavior = &self.submission.behavior;
        let [maps, reduces] = self.phases.each_ref().map(|phase| u64::from(phase.task_count));
        let (index, part_count) =
            if reduces == 0 { (task.into(), maps) } else { (u64::from(task) - maps, reduces) };
        let share_of = |total: u64| total / part_count + u64::from(index < total % part_count);
        match (&behavior.output_text, behavior.output_size, &self.plan) {
            (Some(text), ..) if index == 0 => {
                Content::Bytes(Bytes::copy_from_slice(text.as_bytes()))
            }
            (None, Some(size), _) => Content::Sparse(share_of(size.0)),
            (None, None, Some(plan)) if reduces == 0 => {
                Content::Sparse(plan.splits[task as usize].length)
            }
            (None, None, Some(plan)) => Content::Sparse(share_of(plan.input_bytes)),
            _ => Content::Sparse(0),
        }
    }
}

/// The number of lines that a split reads. A line that starts exactly at a split boundary belongs
/// to the earlier split.
pub(super) fn count_split_lines(text: &[u8], start: u64, length: u64) -> u64 {
    let last_offset = text.len().saturating_sub(1) as u64;
    let [from, to] =
        [start, start.saturating_add(length)].map(|offset| offset.min(last_offset) as usize);
    memchr::memchr_iter(b'\n', &text[from..to]).count() as u64
        + u64::from(start == 0 && !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::count_split_lines;

    #[test]
    fn every_line_is_read_by_exactly_one_split() {
        for (text, line_count) in [("a b\nc\n\nd", 4), ("a b\nc\n", 2), ("\n", 1)] {
            for boundary in 1..=text.len() as u64 {
                let splits = [(0, boundary), (boundary, text.len() as u64 - boundary)];
                let counts =
                    splits.map(|(start, length)| count_split_lines(text.as_bytes(), start, length));
                assert_eq!(counts[0] + counts[1], line_count, "{text:?} split at {boundary}");
            }
        }
    }
}
