//! A validated scenario, with the initial state of all of its runs.

mod external;
mod identity;
mod initial_state;
mod jobs;

use std::sync::Arc;
use std::time::Duration;

use strum::VariantArray;

pub(crate) use external::{EXTERNAL_CLIENT, Endpoints};
#[cfg(feature = "serve")]
pub(crate) use initial_state::create_files;
pub(crate) use jobs::{JobPlan, ProgramPlan};

use crate::check::{Evidence, Invariant};
use crate::client::{LocalProvider, YarnProvider};
use crate::cluster::{Behavior, Cluster, InitialState};
use crate::fault::Fault;
use crate::hadoop::{Configuration, Map, Set, Text};
use crate::ports::{ClientMode, Provider};
use crate::scenario::{Expect, Extensions, Scenario, ScenarioError};
use crate::trace::{AddressAliases, ClientId, FaultKind, Service};

/// A scenario that is ready to run, any number of times. Clones share it.
///
/// Runs share only the plan, and never change it. For many runs on several threads, build one plan
/// for each thread, because clones contend for the same reference counts.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<PlanData>);

pub(crate) struct PlanData {
    pub(crate) name: Text,
    pub(crate) mode: ClientMode,
    pub(crate) submit_only: bool,
    pub(crate) deadline: Option<Duration>,
    #[cfg(feature = "serve")]
    pub(crate) watchdog: Option<Duration>,
    pub(crate) conf: Configuration,
    pub(crate) initial_state: InitialState,
    pub(crate) providers: Vec<ProviderChoice>,
    pub(crate) address: Option<Text>,
    /// How long a call to a server may take.
    pub(crate) rpc_timeout: Option<Duration>,
    /// The scenario's user.
    pub(crate) user: Text,
    /// The scenario's jobs. In process, the index of each is its client id.
    pub(crate) jobs: Vec<JobPlan>,
    /// The client id and behavior for each job name, if clients submit jobs of their own choice.
    pub(crate) jobs_by_name: Option<Map<Text, (ClientId, Arc<Behavior>)>>,
    /// Whether the client is an external program, which defines and launches its own jobs.
    pub(crate) is_external: bool,
    pub(crate) aliases: AddressAliases,
    /// How many tasks all jobs together may have.
    pub(crate) most_tasks: u64,
    /// For each job, those that must succeed first.
    pub(crate) dependencies: Vec<Vec<ClientId>>,
    pub(crate) programs: Vec<ProgramPlan>,
    /// How a job behaves that the scenario does not list.
    pub(crate) behavior: Arc<Behavior>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) expect: Expect,
    pub(crate) extensions: Extensions,
}

pub(crate) enum ProviderChoice {
    /// Replaces the YARN provider under `submit_only`.
    Stub,
    Given(Arc<dyn Provider>),
}

impl Plan {
    /// Validates `scenario` for clients in this process, or for an external program that reaches
    /// the cluster at `endpoints`.
    pub(crate) fn new(
        scenario: &Scenario,
        endpoints: Option<Endpoints>,
    ) -> Result<Self, ScenarioError> {
        const RPC_TIMEOUT: &str = "ipc.client.rpc-timeout.ms";
        scenario.check_lists()?;
        let conf = initial_state::load_configuration(scenario)?;
        let behavior = Arc::new(scenario.behavior.clone());
        let jobs = jobs::plan_jobs(scenario, &conf, &behavior)?;
        let is_external = endpoints.is_some();
        let clients = match is_external {
            true => external::plan_clients(scenario)?,
            false => jobs::plan_clients(scenario)?,
        };
        let jobs_by_name = (is_external || scenario.extensions.behaves_by_name).then(|| {
            // Reversed, so that the first job with a name wins.
            let listed = (0..clients.job_names.len() as ClientId).rev().zip(jobs.iter().rev());
            let entry = |(client, job): (_, &JobPlan)| {
                Some((job.spec.name.clone()?, (client, job.behavior.clone())))
            };
            listed.filter_map(entry).collect()
        });
        let rpc_timeout = (conf.get_long(RPC_TIMEOUT, 120_000)).map_err(|error| {
            ScenarioError::new(format!("{RPC_TIMEOUT}: {error}")).at_keys([RPC_TIMEOUT])
        })?;
        let rpc_timeout =
            u64::try_from(rpc_timeout).ok().filter(|ms| *ms > 0).map(Duration::from_millis);
        let plan = Self(Arc::new(PlanData {
            name: scenario.name.clone(),
            mode: scenario.client,
            submit_only: scenario.submit_only,
            deadline: scenario.deadline.map(|deadline| deadline.0),
            #[cfg(feature = "serve")]
            watchdog: scenario.watchdog.map(|watchdog| watchdog.0),
            initial_state: initial_state::build_initial_state(
                scenario,
                &conf,
                &clients,
                endpoints.as_ref(),
            )?,
            providers: choose_providers(scenario)?,
            address: scenario.address.clone(),
            rpc_timeout,
            conf,
            user: scenario.default_user(),
            jobs,
            jobs_by_name,
            is_external,
            aliases: endpoints.map(|it| it.aliases).unwrap_or_default(),
            most_tasks: scenario.get_max_tasks(),
            dependencies: clients.dependencies,
            programs: clients.programs,
            behavior,
            faults: scenario.faults.clone(),
            expect: scenario.expect.clone(),
            extensions: scenario.extensions.clone(),
        }));
        for (index, fault) in scenario.faults.iter().enumerate() {
            plan.check_fault(fault).map_err(|error| error.at_index(index).at_keys(["faults"]))?;
        }
        plan.check_expectations().map_err(|error| error.at_keys(["expect"]))?;
        Ok(plan)
    }

    /// Refuses a fault that cannot apply to this scenario.
    pub fn check_fault(&self, fault: &Fault) -> Result<(), ScenarioError> {
        let (plan, kind) = (&*self.0, fault.kind.to_string());
        let refuse = |error: &str| Err(ScenarioError::new(error).at_keys([kind.as_str()]));
        let setup = &plan.initial_state.setup;
        fault.check().or_else(|error| refuse(&error))?;
        let needs_cluster = fault.kind.is_cluster_fault()
            || fault.by != crate::fault::ActorFilter::Client
            || fault.on.is_some_and(|call| {
                !matches!(call.service(), Service::FileSystem | Service::Runner)
            });
        if plan.submit_only && needs_cluster {
            return refuse(&format!(
                "`{fault}` cannot apply: with submit-only there is no cluster"
            ));
        } else if fault.kind == FaultKind::RmFailover && !setup.ha {
            return refuse("`rm-failover` cannot apply: the ResourceManager has no standby");
        } else if fault.kind == FaultKind::TokenCancel && !setup.tokens {
            return refuse("`token-cancel` cannot apply: the cluster issues no tokens");
        }
        if let Some(node) = &fault.node {
            setup.check_machine(node, fault.kind == FaultKind::ClockJump)?;
        }
        fault.job.iter().try_for_each(|name| self.check_job_name(name))
    }

    fn check_job_name(&self, name: &str) -> Result<(), ScenarioError> {
        let names = self.0.initial_state.job_names.iter().map(Text::as_str);
        if names.clone().any(|known| known == name) {
            return Ok(());
        }
        Err(ScenarioError::unknown("job", name, names))
    }

    fn check_expectations(&self) -> Result<(), ScenarioError> {
        let PlanData { expect, extensions, jobs, .. } = &*self.0;
        let built_in = Invariant::VARIANTS.iter().map(|invariant| invariant.name());
        let invariants = extensions.rules.iter().map(|rule| rule.name.as_str()).chain(built_in);
        if let Some(name) =
            expect.violations.iter().find(|name| invariants.clone().all(|known| known != *name))
        {
            return Err(
                ScenarioError::unknown("invariant", name, invariants).at_keys(["violations"])
            );
        }
        if let Some(path) =
            expect.files.iter().chain(&expect.no_files).find(|path| !path.starts_with('/'))
        {
            let message =
                format!("the expected path `{path}` must start with `/`, with no scheme or host");
            return Err(ScenarioError::new(message).at_keys([path.as_str()]));
        }
        let names: Set<_> = self.0.initial_state.job_names.iter().collect();
        expect.jobs.iter().enumerate().try_for_each(|(index, job)| {
            let checked = match &job.name {
                // An external program can submit jobs that the scenario does not list.
                _ if self.0.is_external => Ok(()),
                Some(name) if !names.contains(name) => self.check_job_name(name),
                None if index >= jobs.len() => {
                    Err(ScenarioError::new("`expect` lists more jobs than the scenario has"))
                }
                _ => Ok(()),
            };
            checked.map_err(|error| error.at_index(index).at_keys(["jobs"]))
        })
    }

    pub(crate) fn evidence<'a>(&'a self, cluster: &'a Cluster) -> Evidence<'a> {
        Evidence {
            trace: cluster.trace(),
            cluster,
            dependencies: &self.0.dependencies,
            has_external_client: self.0.is_external,
        }
    }

    /// Warnings about settings in the site files, `[conf]` and the jobs' `conf` that have no
    /// effect.
    pub fn warnings(&self) -> Vec<String> {
        let PlanData { conf, jobs, .. } = &*self.0;
        let user_defined =
            Configuration::lint_settings(jobs.iter().flat_map(|job| job.spec.conf.iter()));
        let user_defined = user_defined.map(|(_, warning)| warning);
        conf.warnings()
            .iter()
            .map(ToString::to_string)
            .chain(conf.lint())
            .chain(user_defined)
            .collect()
    }

    /// The scenario's own faults.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    /// Removes all but the first `count` faults of a new plan. Features that the removed faults
    /// enabled, such as tokens, stay enabled.
    pub(crate) fn truncate_faults(mut self, count: usize) -> Self {
        Arc::get_mut(&mut self.0).expect("a new plan has no clones").faults.truncate(count);
        self
    }
}

fn choose_providers(scenario: &Scenario) -> Result<Vec<ProviderChoice>, ScenarioError> {
    let user_defined = &scenario.extensions.providers;
    let known: Vec<Text> = user_defined
        .iter()
        .map(|provider| provider.name())
        .chain(["yarn".into(), "local".into()])
        .collect();
    let choose = |index: usize| match index.checked_sub(user_defined.len()) {
        None => ProviderChoice::Given(user_defined[index].clone()),
        Some(0) if scenario.submit_only => ProviderChoice::Stub,
        Some(0) => ProviderChoice::Given(Arc::new(YarnProvider)),
        Some(_) => ProviderChoice::Given(Arc::new(LocalProvider)),
    };
    let by_name = |name: &Text| {
        let unknown = || {
            ScenarioError::unknown("provider", name, known.iter().map(Text::as_str))
                .at_keys(["providers"])
        };
        known.iter().position(|known| known == name).map(choose).ok_or_else(unknown)
    };
    match &scenario.providers {
        Some(names) => names.iter().map(by_name).collect(),
        None => Ok((0..known.len()).map(choose).collect()),
    }
}
