//! Cluster faults: when each fires, which target it selects, and how the cluster recovers.

use std::time::Duration;

use rand::RngExt;

use super::mapreduce::AppMaster;
use super::setup::Setup;
use super::state::Cluster;
use super::timers::{MasterIndex, Recovery, Timer};
use super::yarn::{MasterFailure, NodeManager};
use crate::fault::{ClusterFault, Fault, Rule, When};
use crate::hadoop::{Text, Timestamp};
use crate::trace::{Actor, ClientId, EventKind};

impl Cluster {
    /// Adds a fault rule, which the caller has validated, and returns its index.
    pub(crate) fn add_fault(&mut self, fault: Fault) -> usize {
        let rule =
            Rule::parse(&fault).unwrap_or_else(|error| panic!("invalid fault `{fault}`: {error}"));
        let offset = if let Rule::ClusterAtTime(offset, _) = rule { Some(offset) } else { None };
        let index = self.context.faults.add(fault, rule);
        if let Some(time) = offset.map(|offset| Timestamp::START + offset) {
            let scheduled = &mut self.faults.scheduled;
            scheduled.insert(scheduled.partition_point(|(other, _)| *other > time), (time, index));
        }
        index
    }

    /// Returns false if no active rule has the index `rule`.
    pub(crate) fn remove_fault(&mut self, rule: usize) -> bool {
        self.context.faults.remove(rule)
    }

    /// Whether the program of `client` has crashed.
    pub(crate) fn has_crashed(&self, client: ClientId) -> bool {
        self.faults.crashed_programs.contains(&self.faults.get_program(client))
    }

    /// Enables the renewal of leases on behalf of programs that run in this process.
    pub(crate) fn mark_program_started(&mut self) {
        self.faults.has_in_process_programs = true;
    }

    /// After this, the program of `client` can neither crash nor renew a lease.
    pub(crate) fn mark_program_finished(&mut self, client: ClientId) {
        if !self.faults.scheduled.is_empty() || self.hdfs().has_leases() {
            self.faults.finished_programs.insert(self.faults.get_program(client));
        }
    }

    /// Crashes the programs of `clients`, and kills their local jobs. Returns false if all of those
    /// programs had already ended.
    pub(crate) fn crash_clients(&mut self, clients: impl IntoIterator<Item = ClientId>) -> bool {
        self.check_leases();
        let mut any_crashed = false;
        for client in clients {
            let program = self.faults.get_program(client);
            if !self.faults.finished_programs.contains(&program)
                && self.faults.crashed_programs.insert(program)
            {
                self.record(Actor::Client(client), EventKind::Crashed);
                any_crashed = true;
            }
        }
        let has_lost_process = |master: &AppMaster| {
            any_crashed
                && master.submission().is_local()
                && self.has_crashed(master.submission().client)
        };
        for index in self.select_active_masters(has_lost_process) {
            self.with_master(index, |master, cx| master.handle_client_crash(cx.context));
        }
        any_crashed
    }

    pub(super) fn apply_scheduled_fault(&mut self) {
        if let Some((_, rule)) = self.faults.scheduled.pop() {
            self.apply_or_defer_fault(rule, None);
        }
    }

    /// Applies one fault that a call has triggered or that was deferred. Returns false if none.
    pub(super) fn apply_pending_fault(&mut self) -> bool {
        if let Some((rule, actor)) = self.context.faults.take_triggered(When::After) {
            self.apply_or_defer_fault(rule, actor.client());
            return true;
        }
        let applied = (0..self.faults.deferred.len()).find(|position| {
            let (rule, trigger) = self.faults.deferred[*position];
            self.apply_fault(rule, trigger)
        });
        applied.map(|position| self.faults.deferred.remove(position)).is_some()
    }

    /// A fault that needs a master, a task or a token is deferred until there is one. `trigger` is
    /// the client whose call triggered `rule`.
    pub(super) fn apply_or_defer_fault(&mut self, rule: usize, trigger: Option<ClientId>) {
        if !self.apply_fault(rule, trigger)
            && self
                .context
                .faults
                .get_cluster_fault(rule)
                .is_some_and(ClusterFault::waits_for_target)
            && self.faults.deferred.iter().all(|(other, _)| *other != rule)
        {
            self.faults.deferred.push((rule, trigger));
        }
    }

    /// Returns false if `rule` has been removed or has no target.
    fn apply_fault(&mut self, rule: usize, trigger: Option<ClientId>) -> bool {
        let Some(fault) = self.context.faults.get_cluster_fault(rule).cloned() else {
            return false;
        };
        match fault {
            ClusterFault::RmRestart { downtime } => {
                self.stop_resource_manager(rule, downtime, false)
            }
            ClusterFault::RmFailover { downtime } => {
                self.stop_resource_manager(rule, downtime, true)
            }
            ClusterFault::AmCrash => {
                let Some(index) = self.select_target(rule, trigger, runs_on_node) else {
                    return false;
                };
                let master = &self.masters[index];
                let id = master.submission().id.format_with_prefix("appattempt_");
                self.record_fault(rule, format!("{id}_{:06}", master.id().attempt));
                self.with_master(index, |master, cx| {
                    master.report_failure(MasterFailure::Killed, cx)
                });
            }
            ClusterFault::TaskFail { message } => {
                let Some(index) = self.select_target(rule, trigger, AppMaster::has_running_task)
                else {
                    return false;
                };
                self.record_fault(
                    rule,
                    format!("a task of {}", self.masters[index].submission().id),
                );
                self.with_master(index, |master, cx| master.fail_random_task(message, cx));
            }
            ClusterFault::NodeLoss { node, duration } => {
                let Some(node) = self.select_node(rule, trigger, node) else { return false };
                self.nodes[node].begin_outage(self.context.now);
                let (expiry, outage) = (self.setup.node_expiry, self.nodes[node].outage_count());
                if duration.is_none_or(|duration| duration > expiry) {
                    self.schedule_recovery(Some(expiry), Recovery::NodeExpiry { node, outage });
                }
                self.schedule_recovery(duration, Recovery::NodeRestart { node });
                self.record_fault(rule, self.setup.node_names[node].clone());
            }
            ClusterFault::SafeMode { duration } => {
                self.context.safe_mode_fault_count += 1;
                self.namenode_mut().set_safe_mode(true);
                self.schedule_recovery(duration, Recovery::SafeMode);
                self.record_fault(rule, "the NameNode");
            }
            ClusterFault::HistoryDown { duration } => {
                self.history_server.begin_outage(duration.is_none());
                self.schedule_recovery(duration, Recovery::History);
                self.record_fault(rule, "the history server");
            }
            ClusterFault::ClockJump { node, offset_ms, duration } => {
                self.shift_clocks(node.as_deref(), offset_ms);
                self.schedule_recovery(duration, Recovery::Clock { rule });
                self.record_fault(rule, node.unwrap_or("every node".into()));
            }
            ClusterFault::TokenCancel => match self.namenode_mut().cancel_all_tokens() {
                0 => return false,
                _ => self.record_fault(rule, "every delegation token"),
            },
            ClusterFault::CrashClients => {
                let clients: Vec<_> = (0..self.faults.programs.len() as ClientId)
                    .filter(|client| self.context.faults.matches_client_job(rule, *client))
                    .collect();
                if !self.crash_clients(clients) {
                    return false;
                }
            }
        }
        self.context.faults.mark_fired(rule);
        true
    }

    fn record_fault(&mut self, rule: usize, target: impl Into<Text>) {
        let event =
            EventKind::ClusterFaultInjected(self.context.faults.get_kind(rule), target.into());
        self.record(Actor::Cluster, event);
    }

    /// An outage without a `duration` is permanent.
    fn schedule_recovery(&mut self, duration: Option<Duration>, recovery: Recovery) {
        if let Some(duration) = duration {
            self.context.schedule_timer(duration, Timer::Recover(recovery));
        }
    }

    fn stop_resource_manager(&mut self, rule: usize, downtime: Duration, fail_over: bool) {
        self.resource_manager.begin_outage(downtime, fail_over, &mut self.context);
        self.record_fault(rule, "the ResourceManager");
    }

    fn select_active_masters(&self, predicate: impl Fn(&AppMaster) -> bool) -> Vec<MasterIndex> {
        let masters = self.masters.list_active().filter(|master| predicate(master));
        masters.map(|master| master.id().index).collect()
    }

    /// A responsive master that matches `rule` and `is_eligible`: that of the client `trigger` if
    /// it qualifies, and otherwise a random one.
    fn select_target(
        &mut self,
        rule: usize,
        trigger: Option<ClientId>,
        is_eligible: fn(&AppMaster) -> bool,
    ) -> Option<MasterIndex> {
        let candidates = self.select_active_masters(|master| {
            master.is_responsive(&self.nodes)
                && self.context.faults.matches_client_job(rule, master.submission().client)
                && is_eligible(master)
        });
        if candidates.is_empty() {
            return None;
        }
        let is_own =
            |index: &MasterIndex| Some(self.masters[*index].submission().client) == trigger;
        candidates.iter().copied().find(is_own).or_else(|| {
            Some(candidates[self.context.rng.random_range(0..candidates.len() as u32) as usize])
        })
    }

    /// A responsive node: the one called `name`, or else that of a master, or else the first.
    fn select_node(
        &mut self,
        rule: usize,
        trigger: Option<ClientId>,
        name: Option<Text>,
    ) -> Option<usize> {
        let node = match name {
            Some(name) => self.setup.find_node(&name),
            None => (self.select_target(rule, trigger, runs_on_node))
                .and_then(|index| self.masters[index].node())
                .or_else(|| self.nodes.iter().position(NodeManager::is_responsive)),
        };
        node.filter(|node| self.nodes[*node].is_responsive())
    }

    /// Shifts the clock of `host`, or of every worker node if that is `None`.
    fn shift_clocks(&mut self, host: Option<&str>, offset_ms: i64) {
        if host == Some(Setup::NAMENODE) {
            self.namenode_mut().shift_clock(offset_ms);
        }
        for (node, name) in self.nodes.iter_mut().zip(&*self.setup.node_names) {
            if host.is_none_or(|host| host == name) {
                node.shift_clock(offset_ms);
            }
        }
    }

    fn report_lost_containers(&mut self, node: usize) {
        for index in self.select_active_masters(runs_on_node) {
            self.with_master(index, |master, cx| master.handle_node_loss(node, cx));
        }
    }

    pub(super) fn recover(&mut self, recovery: Recovery) {
        match recovery {
            Recovery::ResourceManager { peer, outage } => {
                if self.with_resource_manager(|it, context| it.end_outage(peer, outage, context)) {
                    for timer in self.context.timers.take_deferred() {
                        self.route_timer(timer);
                    }
                }
            }
            Recovery::NodeExpiry { node, outage } => {
                if self.nodes[node].outage_count() == outage {
                    self.report_lost_containers(node);
                    self.resource_manager.set_node_lost(node, true);
                }
            }
            Recovery::NodeRestart { node } => {
                self.report_lost_containers(node);
                self.nodes[node].end_outage();
                self.resource_manager.set_node_lost(node, false);
            }
            Recovery::SafeMode => {
                self.context.safe_mode_fault_count -= 1;
                self.file_systems.namenode.set_safe_mode(self.context.safe_mode_fault_count > 0);
            }
            Recovery::History => self.history_server.end_outage(),
            Recovery::Clock { rule } => {
                if let Some(ClusterFault::ClockJump { node, offset_ms, .. }) =
                    self.context.faults.get_cluster_fault(rule).cloned()
                {
                    self.shift_clocks(node.as_deref(), -offset_ms);
                }
            }
        }
    }
}

fn runs_on_node(master: &AppMaster) -> bool {
    master.node().is_some()
}
