//! The clients of a run in which one external program makes every call.

use super::jobs::{self, Clients};
use crate::hadoop::Text;
use crate::scenario::{Scenario, ScenarioError};
use crate::trace::{AddressAliases, ClientId};

/// The program itself. A call about one of the scenario's jobs has that job's client id instead,
/// counted from 1.
pub(crate) const EXTERNAL_CLIENT: ClientId = 0;

/// The addresses at which an external program reaches the cluster.
pub(crate) struct Endpoints {
    /// The web address of each ResourceManager, such as `http://127.0.0.1:41234`.
    pub(crate) rm_web_urls: Vec<Text>,
    pub(crate) aliases: AddressAliases,
}

pub(super) fn plan_clients(scenario: &Scenario) -> Result<Clients, ScenarioError> {
    let mut dependencies = jobs::resolve_dependencies(scenario)?;
    if !dependencies.is_empty() {
        dependencies.iter_mut().flatten().for_each(|client| *client += 1);
        dependencies.insert(EXTERNAL_CLIENT as usize, Vec::new());
    }
    let listed = scenario.jobs.iter().map(|job| job.name.clone().unwrap_or_default());
    Ok(Clients {
        job_names: [Text::default()].into_iter().chain(listed).collect(),
        program_indices: vec![0; scenario.jobs.len() + 1].into(),
        dependencies,
        programs: Vec::new(),
    })
}
