//! Minimizing the schedule of a finding while its cause stays the same.

use super::cause::derive_cause;
use super::settings::SearchContext;
use super::sites::{self, Site};
use super::worker_pool::Worker;
use super::{Error, Finding, Subject, subject};
use crate::fault::When;
use crate::hadoop::{Set, Text};
use crate::units::SimDuration;
use crate::{Fault, FaultKind, Run};

/// Far more runs than a schedule of eight faults needs.
const MAX_SHRINK_RUNS: usize = 2000;

/// Paths with more parts than this are hard to read, and tend to hold ids.
const MAX_LITERAL_PATH_DEPTH: usize = 3;

type Schedule = (u64, Vec<Fault>);

pub(super) fn shrink<S: Subject>(
    worker: &mut Worker<'_, S>,
    context: SearchContext<'_>,
    finding: &mut Finding,
) -> Result<(), Error> {
    // No schedule is tried twice, so this ends.
    let mut tried = Set::default();
    // The finding itself comes first, for the calls that it makes.
    let mut candidates = vec![(finding.seed, finding.faults.clone())].into_iter();
    let mut is_confirmed = false;
    while let Some((seed, faults)) = candidates.next() {
        if worker.observer.should_stop_shrinking() || tried.len() >= MAX_SHRINK_RUNS {
            return Ok(());
        }
        if !tried.insert((seed, faults.clone())) {
            continue;
        }
        let run = subject::run(&mut worker.subject, seed, &faults);
        if worker.observer.should_stop_shrinking() {
            return Ok(());
        }
        let run = run?;
        let same = run.violations().iter().find(|violation| {
            violation.invariant == finding.invariant
                && derive_cause(run.trace(), violation) == finding.own_cause
        });
        if let Some(violation) = same {
            finding.set_example(&run, &faults, violation);
            candidates = list_shrink_candidates(&run, &faults, context).into_iter();
            is_confirmed = true;
        }
    }
    finding.shrunk = is_confirmed;
    Ok(())
}

/// The schedules one step simpler than `faults`, which led to `run`; the largest reductions first.
fn list_shrink_candidates(
    run: &Run,
    faults: &[Fault],
    context: SearchContext<'_>,
) -> Vec<Schedule> {
    let sites = sites::list_sites(run.trace());
    let indices = || 0..faults.len();
    let without = |dropped: &[usize]| -> Vec<Fault> {
        let kept = indices().filter(|index| !dropped.contains(index));
        kept.map(|index| faults[index].clone()).collect()
    };
    let with = |index: usize, fault: Fault| {
        let mut faults = faults.to_vec();
        faults[index] = fault;
        faults
    };
    let mut schedules: Vec<Vec<Fault>> = indices().map(|index| without(&[index])).collect();
    // A fault may be needed only to cause the retry or poll on which a later fault fires.
    for dropped in indices() {
        for kept in dropped + 1..faults.len() {
            schedules.push(without(&[dropped, kept]));
            schedules.extend(move_to_earlier_calls(&faults[kept]).map(|fault| {
                let mut faults = with(kept, fault);
                faults.remove(dropped);
                faults
            }));
        }
    }
    for (index, fault) in faults.iter().enumerate() {
        let variants = reset_one_option(fault, context)
            .chain(move_to_earlier_calls(fault))
            .chain(generalize_path(fault, &sites));
        schedules.extend(variants.map(|fault| with(index, fault)));
    }
    let reseeded = (0, faults.to_vec());
    schedules.into_iter().map(|faults| (run.seed(), faults)).chain([reseeded]).collect()
}

/// `fault` with one option reset to its default.
fn reset_one_option(fault: &Fault, context: SearchContext<'_>) -> impl Iterator<Item = Fault> {
    use FaultKind::{Drop, Error, LoseReply, Null};
    let may_be_error = matches!(fault.kind, LoseReply | Drop | Null)
        && fault.on.is_some_and(|call| context.matrix.get_kinds_on(fault.by, call).contains(Error));
    let whole_seconds = fault.at.map(|at| SimDuration::secs(at.0.as_secs()));
    let same = || fault.clone();
    [
        Fault { nth: fault.nth.or(fault.from), from: None, ..same() },
        Fault { kind: if may_be_error { Error } else { fault.kind }, ..same() },
        Fault { class: None, ..same() },
        Fault { when: When::Before, ..same() },
        Fault { lasts: None, ..same() },
        Fault { node: None, ..same() },
        Fault { offset: None, ..same() },
        Fault { at: fault.at.map(|_| SimDuration::default()), ..same() },
        Fault { at: whole_seconds, ..same() },
    ]
    .into_iter()
}

/// `fault` on an earlier one of the calls that it matches.
fn move_to_earlier_calls(fault: &Fault) -> impl Iterator<Item = Fault> {
    let now = fault.nth.or(fault.from).unwrap_or(1);
    let numbers = [1, now / 2, now - 1].into_iter().filter(move |nth| (1..now).contains(nth));
    numbers.map(|nth| Fault {
        nth: fault.nth.and(Some(nth)),
        from: fault.from.and(Some(nth)),
        ..fault.clone()
    })
}

/// `fault` on the same call, matched by a path or glob that is readable and does not depend on ids.
fn generalize_path(fault: &Fault, sites: &[Site<'_>]) -> Option<Fault> {
    let site = &sites[sites::find_site_index(sites, fault)?];
    let path = site.path?;
    if fault.path.is_none() {
        let trigger =
            if fault.from.is_some() { site.trigger_onward_on_path() } else { site.trigger_once() };
        let Fault { path, nth, from, .. } = trigger.error();
        return Some(Fault { path, nth, from, ..fault.clone() });
    }
    if fault.path.as_deref() != Some(path) || path.matches('/').count() <= MAX_LITERAL_PATH_DEPTH {
        return None;
    }
    let (_, name) = path.rsplit_once('/')?;
    let any_id = name.split_once('_').filter(|(kind, _)| ["job", "attempt"].contains(kind));
    let globs = any_id.map(|(kind, _)| format!("**/{kind}_*")).into_iter();
    let on_glob = |glob| Fault { path: Some(Text::from(glob)), ..fault.clone() };
    globs.chain([format!("**/{name}")]).map(on_glob).find(|general| {
        sites.iter().all(|site| site.is_matched_by(general) == site.is_matched_by(fault))
    })
}
