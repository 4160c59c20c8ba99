//! Matches calls against the fault rules of a run.

use std::sync::Arc;

use super::rule::{CallFault, ClusterFault, Occurrence, Rule};
use super::spec::{Fault, When};
use crate::hadoop::Text;
use crate::trace::{Actor, Call, CallRecord, ClientId, FaultKind};

/// The fault rules of a run, with their counts of matching calls. A rule's id is its index.
#[derive(Clone, Debug)]
pub(crate) struct FaultInjector {
    rules: Vec<RuleState>,
    /// One bit for each kind of call that some rule matches.
    watched: u128,
    /// The cluster faults that calls have triggered and that are not applied yet, with the callers.
    triggered: Vec<(usize, Actor)>,
    job_names: Arc<[Text]>,
}

const _: () = assert!(<Call as strum::VariantArray>::VARIANTS.len() <= u128::BITS as usize);

#[derive(Clone, Debug)]
struct RuleState {
    fault: Fault,
    rule: Rule,
    match_count: u32,
    fired: bool,
    removed: bool,
}

impl FaultInjector {
    /// `job_names` has the name of each client's job, for rules that name one.
    pub(crate) fn new(job_names: Arc<[Text]>) -> Self {
        Self { rules: Vec::new(), watched: 0, triggered: Vec::new(), job_names }
    }

    /// Adds `rule`, which was parsed from `fault`, and returns its id.
    pub(crate) fn add(&mut self, fault: Fault, rule: Rule) -> usize {
        self.watched |= rule.get_call_filter().map_or(0, |filter| 1 << filter.call as u32);
        self.rules.push(RuleState { fault, rule, match_count: 0, fired: false, removed: false });
        self.rules.len() - 1
    }

    /// Removes a rule. Returns false if there is no such rule.
    pub(crate) fn remove(&mut self, rule: usize) -> bool {
        self.rules.get_mut(rule).is_some_and(|rule| !std::mem::replace(&mut rule.removed, true))
    }

    /// The id and fault of each rule that has not been removed, and whether it has fired.
    pub(crate) fn list_rules(&self) -> impl Iterator<Item = (usize, &Fault, bool)> {
        let active = self.rules.iter().enumerate().filter(|(_, rule)| !rule.removed);
        active.map(|(id, rule)| (id, &rule.fault, rule.fired))
    }

    /// What the rule with this id does to the cluster, unless it has been removed.
    pub(crate) fn get_cluster_fault(&self, rule: usize) -> Option<&ClusterFault> {
        self.rules.get(rule).filter(|state| !state.removed)?.rule.get_cluster_fault()
    }

    pub(crate) fn get_kind(&self, rule: usize) -> FaultKind {
        self.rules[rule].fault.kind
    }

    pub(crate) fn mark_fired(&mut self, rule: usize) {
        self.rules[rule].fired = true;
    }

    /// Whether the rule with this id names no job, or the job of `client`.
    pub(crate) fn matches_client_job(&self, rule: usize, client: ClientId) -> bool {
        let job = self.rules[rule].fault.job.as_ref();
        job.is_none_or(|name| self.job_names.get(client as usize) == Some(name))
    }

    /// Whether any rule, even a removed one, matches this kind of call.
    pub(crate) fn watches(&self, call: Call) -> bool {
        self.watched & (1 << call as u32) != 0
    }

    /// Counts a call against every rule, and returns the fault of the first that fails or holds it.
    #[inline]
    pub(crate) fn match_call(
        &mut self,
        actor: Actor,
        record: &mut CallRecord,
    ) -> Option<Box<CallFault>> {
        if self.watches(record.call) { self.match_rules(actor, record) } else { None }
    }

    fn match_rules(&mut self, actor: Actor, record: &mut CallRecord) -> Option<Box<CallFault>> {
        let client = actor.client()?;
        let mut injected = None;
        for id in 0..self.rules.len() {
            let RuleState { rule, removed, .. } = &self.rules[id];
            let Some(filter) = rule.get_call_filter().filter(|_| !removed) else { continue };
            if !filter.matches(actor, record) || !self.matches_client_job(id, client) {
                continue;
            }
            let occurrence = filter.occurrence;
            let RuleState { fault, rule, match_count, fired, .. } = &mut self.rules[id];
            *match_count = match_count.saturating_add(1);
            if !occurrence.includes(*match_count) {
                continue;
            }
            let Rule::Call(_, call_fault) = rule else {
                self.triggered.push((id, actor));
                continue;
            };
            record.lasting |= matches!(occurrence, Occurrence::From(_));
            if injected.is_none() {
                *fired = true;
                record.fault = Some(fault.kind);
                injected = Some(Box::new(call_fault.clone()));
            }
        }
        injected
    }

    pub(crate) fn has_triggered(&self) -> bool {
        !self.triggered.is_empty()
    }

    /// Takes the next triggered cluster fault that is due at `moment`, with the caller.
    pub(crate) fn take_triggered(&mut self, moment: When) -> Option<(usize, Actor)> {
        let due = |(rule, _): &(usize, Actor)| {
            moment == When::After
                || matches!(self.rules[*rule].rule, Rule::ClusterOnCall(_, When::Before, _))
        };
        Some(self.triggered.remove(self.triggered.iter().position(due)?))
    }
}
