//! The masters of all submitted jobs, with their lookup tables.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use super::app_master::AppMaster;
use super::master_context::{JobSubmission, parse_job_conf};
use crate::cluster::context::Context;
use crate::cluster::file_client::FileSystems;
use crate::cluster::timers::{ApplicationIndex, MasterIndex};
use crate::cluster::yarn::{ContainerRequest, Heartbeats};
use crate::hadoop::{Credentials, JobId, JobMetadata, Map, Timestamp};
use crate::trace::{Accepted, Actor, EventKind};

/// Replaces the random number that Hadoop puts in local job ids and the local staging directory.
pub(crate) const LOCAL_RANDOM: u64 = 1_700_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct MasterRegistry {
    masters: Vec<AppMaster>,
    /// The master of the latest job with each id.
    indices_by_id: Map<JobId, MasterIndex>,
    indices_by_application: Vec<MasterIndex>,
    /// The masters for which [`AppMaster::is_active`] is true.
    active: BTreeSet<MasterIndex>,
    local_job_count: u32,
}

impl Index<MasterIndex> for MasterRegistry {
    type Output = AppMaster;

    fn index(&self, index: MasterIndex) -> &AppMaster {
        &self.masters[index]
    }
}

impl MasterRegistry {
    pub(crate) fn create_local_job_id(&mut self) -> JobId {
        self.local_job_count += 1;
        JobId::local(LOCAL_RANDOM, self.local_job_count)
    }

    /// The HDFS lease holder id for the master and the tasks of the next job.
    pub(crate) fn get_next_lease_holder(&self) -> u64 {
        u64::MAX - self.masters.len() as u64
    }

    /// Adds the master of a job, not yet started, and records the job's acceptance in the trace.
    /// YARN applications must be added in the order of their indices.
    pub(in crate::cluster) fn add_master(
        &mut self,
        submission: JobSubmission,
        about: Arc<JobMetadata>,
        credentials: Credentials,
        file_systems: &FileSystems,
        context: &mut Context,
    ) -> MasterIndex {
        let conf = submission.directory.as_ref().and_then(|directory| {
            let namespace = file_systems.select_namespace(directory);
            parse_job_conf(namespace.content(&directory.child("job.xml"))?).ok()
        });
        let dir = submission.directory.clone().or_else(|| {
            Some(
                file_systems
                    .qualify(&submission.submission_context()?.find_directory_named_for_id()?),
            )
        });
        let accepted = Accepted { id: submission.id, about: about.clone(), dir, conf, credentials };
        context.record(Actor::Client(submission.client), EventKind::Accepted(Box::new(accepted)));

        let index = self.masters.len();
        self.indices_by_id.insert(submission.id, index);
        self.indices_by_application.extend(submission.application_index().map(|_| index));
        self.masters.push(AppMaster::new(index, submission, about, context.now));
        index
    }

    /// The only mutable access to a master, so that the set of active masters stays current.
    pub(crate) fn update_master<T>(
        &mut self,
        index: MasterIndex,
        update: impl FnOnce(&mut AppMaster) -> T,
    ) -> T {
        let master = &mut self.masters[index];
        let was_active = master.is_active();
        let result = update(master);
        match (was_active, master.is_active()) {
            (false, true) => drop(self.active.insert(index)),
            (true, false) => drop(self.active.remove(&index)),
            _ => {}
        }
        result
    }

    pub(crate) fn find_master(&self, id: JobId) -> Option<&AppMaster> {
        self.indices_by_id.get(&id).map(|index| &self.masters[*index])
    }

    pub(crate) fn get_master_index(&self, application: ApplicationIndex) -> MasterIndex {
        self.indices_by_application[application]
    }

    /// All masters, in submission order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &AppMaster> {
        self.masters.iter()
    }

    /// The active masters, in submission order.
    pub(crate) fn list_active(&self) -> impl Iterator<Item = &AppMaster> {
        self.active.iter().map(|index| &self.masters[*index])
    }
}

impl Heartbeats for MasterRegistry {
    fn get_container_request(&self, index: ApplicationIndex) -> Option<ContainerRequest<'_>> {
        self[self.get_master_index(index)].job()?.get_container_request()
    }

    fn get_progress(&self, index: ApplicationIndex, now: Timestamp) -> f32 {
        self[self.get_master_index(index)].job().map_or(0.0, |job| job.get_overall_progress(now))
    }
}
