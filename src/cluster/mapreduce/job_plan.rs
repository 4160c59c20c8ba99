//! The settings and splits that a master reads from the staged files before it launches tasks.

use std::sync::Arc;

use super::master_context::{JobSubmission, MasterContext};
use super::output_committer::OutputCommitter;
use crate::cluster::setup::Setup;
use crate::hadoop::{
    Configuration, Content, CounterLimits, Error, FileDefaults, Key, Resource, Result, Splits,
    class,
};

/// The maximum number of reduces in a simulated job.
pub(crate) const MAX_REDUCES: i32 = 1_000_000;

const REDUCES: Key = Key::new("mapreduce.job.reduces");
const MAX_META_SIZE: Key = Key::new("mapreduce.job.split.metainfo.maxsize");
const RECOVERY: Key = Key::new("yarn.app.mapreduce.am.job.recovery.enable");
const ENCRYPTED_SPILL: Key = Key::new("mapreduce.job.encrypted-intermediate-data");
const UBER: Key = Key::new("mapreduce.job.ubertask.enable");

struct PhaseKeys {
    max_attempts: Key<'static>,
    max_failed_percent: Key<'static>,
    memory: Key<'static>,
    vcores: Key<'static>,
}

const PHASE_KEYS: [PhaseKeys; 2] = [
    PhaseKeys {
        max_attempts: Key::new("mapreduce.map.maxattempts"),
        max_failed_percent: Key::new("mapreduce.map.failures.maxpercent"),
        memory: Key::new("mapreduce.map.memory.mb"),
        vcores: Key::new("mapreduce.map.cpu.vcores"),
    },
    PhaseKeys {
        max_attempts: Key::new("mapreduce.reduce.maxattempts"),
        max_failed_percent: Key::new("mapreduce.reduce.failures.maxpercent"),
        memory: Key::new("mapreduce.reduce.memory.mb"),
        vcores: Key::new("mapreduce.reduce.cpu.vcores"),
    },
];

#[derive(Clone, Debug)]
pub(super) struct JobPlan {
    pub(super) splits: Splits,
    pub(super) input_bytes: u64,
    pub(super) reduce_count: u32,
    /// Indexed by `TaskKind`.
    pub(super) limits: [PhaseLimits; 2],
    pub(super) committer: Option<OutputCommitter>,
    pub(super) uber: bool,
    /// Whether tasks run one at a time in the master's process, as in an uber job or a local job.
    pub(super) runs_in_master: bool,
    /// Whether the master keeps the tasks that succeeded under an earlier attempt.
    pub(super) recovers_tasks: bool,
    pub(super) counter_limits: CounterLimits,
}

#[derive(Clone, Debug)]
pub(super) struct PhaseLimits {
    pub(super) max_attempts: u32,
    /// The percentage of tasks that may fail without failing the job.
    pub(super) max_failed_percent: u32,
    pub(super) resource: Resource,
    /// The memory of `resource` after the scheduler's normalization.
    pub(super) container_mb: i64,
}

impl JobPlan {
    pub(super) fn read(
        submission: &JobSubmission,
        master_attempt: u32,
        conf: &Configuration,
        cx: &mut MasterContext,
    ) -> Result<Self> {
        let splits = read_splits(submission, conf.get_long(MAX_META_SIZE, 10_000_000)?, cx)
            .map_err(|error| Error::wrapping(class::YARN_RUNTIME, error))?;
        let input_bytes = splits.iter().fold(0, |sum: u64, split| sum.saturating_add(split.length));
        let reduces = conf.get_int(REDUCES, 0)?.max(0);
        if reduces > MAX_REDUCES {
            let message = format!("{reduces} reduces are over mrsim's limit of {MAX_REDUCES}");
            return Err(Error::new(class::UNSUPPORTED, message));
        }
        let [map_limits, reduce_limits] =
            PHASE_KEYS.each_ref().map(|keys| PhaseLimits::read(conf, keys, cx.setup));
        let output_attempt = if submission.is_local() { 0 } else { master_attempt };
        let mut plan = Self {
            splits,
            input_bytes,
            reduce_count: reduces as u32,
            limits: [map_limits?, reduce_limits?],
            committer: OutputCommitter::new(conf, output_attempt, cx.file_systems)?,
            uber: false,
            runs_in_master: false,
            recovers_tasks: master_attempt > 1
                && conf.get_bool(RECOVERY, true)?
                && !(reduces > 0 && conf.get_bool(ENCRYPTED_SPILL, false)?),
            counter_limits: CounterLimits::from_conf(conf)?,
        };
        if let Some(context) = submission.submission_context() {
            plan.uber = conf.get_bool(UBER, false)?
                && plan.fits_in_master(conf, context.master_resource)?;
        }
        plan.runs_in_master = plan.uber || submission.is_local();
        if plan.runs_in_master {
            plan.limits.iter_mut().for_each(|limits| limits.max_attempts = 1);
        }
        Ok(plan)
    }

    /// Whether the job is within the uber limits, and each task within the resource `master`.
    fn fits_in_master(&self, conf: &Configuration, master: Resource) -> Result<bool> {
        let block_size = FileDefaults::new(conf, false)?.block_size() as i64;
        let max_bytes = match conf.get_trimmed("mapreduce.job.ubertask.maxbytes")? {
            Some(value) if !value.is_empty() => {
                conf.get_long("mapreduce.job.ubertask.maxbytes", 0)?
            }
            _ => block_size,
        };
        let fits = |limits: &PhaseLimits| {
            limits.resource.memory_mb <= master.memory_mb && limits.resource.vcores <= master.vcores
        };
        Ok(self.splits.len() as i64 <= conf.get_long("mapreduce.job.ubertask.maxmaps", 9)?
            && i64::from(self.reduce_count)
                <= conf.get_long("mapreduce.job.ubertask.maxreduces", 1)?
            && i128::from(self.input_bytes) <= max_bytes.into()
            && self.limits[..1 + usize::from(self.reduce_count > 0)].iter().all(fits))
    }
}

impl PhaseLimits {
    fn read(conf: &Configuration, keys: &PhaseKeys, setup: &Setup) -> Result<Self> {
        let memory_mb =
            Some(conf.get_int(keys.memory, -1)?).filter(|mb| *mb > 0).unwrap_or(1024).into();
        Ok(Self {
            max_attempts: conf.get_int(keys.max_attempts, 4)?.max(1) as u32,
            max_failed_percent: conf.get_int(keys.max_failed_percent, 0)?.clamp(0, 100) as u32,
            resource: Resource { memory_mb, vcores: conf.get_int(keys.vcores, 1)? },
            container_mb: setup.normalize_container_memory(memory_mb),
        })
    }
}

fn read_splits(
    submission: &JobSubmission,
    max_meta_size: i64,
    cx: &mut MasterContext,
) -> Result<Splits> {
    let meta = cx.read_staged_file(submission, "jobSubmitDir/job.splitmetainfo")?;
    if max_meta_size > 0 && meta.size() > max_meta_size as u64 {
        let id = submission.id;
        return Err(Error::io(format!(
            "Split metadata size exceeded {max_meta_size}. Aborting job {id}"
        )));
    }
    match (cx.read_staged_file(submission, "jobSubmitDir/job.split")?, meta) {
        (Content::SplitFile(splits), Content::SplitMeta(meta))
            if Arc::ptr_eq(&splits, &meta) || splits == meta =>
        {
            Ok(Splits::clone(&splits))
        }
        (splits, meta) => Splits::decode(&splits.to_bytes()?, &meta.to_bytes()?),
    }
}
