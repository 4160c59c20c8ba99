//! Runs the built-in invariants and the user's own.

use std::sync::Arc;

use strum::VariantArray;

use super::findings::Report;
use super::trace_index::TraceIndex;
use super::{Evidence, Findings, Invariant, Violation};
use crate::hadoop::Text;

type Check = dyn Fn(&Evidence<'_>) -> Result<(), String> + Send + Sync;

/// A user-defined invariant.
#[derive(Clone)]
pub struct CustomInvariant {
    pub(crate) name: Text,
    pub(crate) check: Arc<Check>,
}

/// Checks the built-in invariants, then `rules`.
pub fn check(evidence: &Evidence<'_>, rules: &[CustomInvariant]) -> Findings {
    let mut findings = Findings::default();
    let trace_index = TraceIndex::new(evidence);
    for &invariant in Invariant::VARIANTS {
        check_built_in(&trace_index, &mut Report { invariant, findings: &mut findings });
    }
    for CustomInvariant { name, check } in rules {
        let to_violation =
            |message| Violation { invariant: name.clone(), message, events: Vec::new() };
        findings.violations.extend(check(evidence).err().map(to_violation));
    }
    findings
}

fn check_built_in(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    let check = match report.invariant {
        Invariant::StagingCleanup => super::staging_cleanup::check,
        Invariant::LiveStaging => super::live_staging::check,
        Invariant::OutputRejection => super::output_rejection::check,
        Invariant::ProviderOrder => super::provider_order::check,
        Invariant::CausePreserved => super::cause_preserved::check,
        Invariant::NoOrphan => super::no_orphan::check,
        Invariant::SingleRun => super::single_run::check,
        Invariant::TrueVerdict => super::true_verdict::check,
        Invariant::BoundedWait => super::bounded_wait::check,
        Invariant::StateOrder => super::state_order::check,
        Invariant::DependencyOrder => super::dependency_order::check,
        Invariant::ClosedStreams => super::closed_streams::check,
        Invariant::PrivateStaging => super::private_staging::check,
    };
    check(trace_index, report);
}
