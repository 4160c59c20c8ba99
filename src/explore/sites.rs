//! The calls of a run, as sites at which the next fault can be injected.

use std::mem::{Discriminant, discriminant};

use strum::VariantArray;

use crate::fault::{ActorFilter, Trigger, pattern};
use crate::hadoop::{Map, Path, Set, Timestamp};
use crate::trace::{Actor, CallRecord, EventKind, Outcome, Trace};
use crate::{Call, Fault, FaultKind};

pub(super) const CALL_COUNT: usize = Call::VARIANTS.len();
pub(super) const ACTORS: [ActorFilter; 3] =
    [ActorFilter::Client, ActorFilter::Master, ActorFilter::Task];

/// How many calls at each end of a series of identical polls are tried when the others are pruned.
const POLLS_AT_EACH_END: u32 = 2;

/// One call, numbered as fault rules count it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site<'a> {
    pub(super) by: ActorFilter,
    pub(super) call: Call,
    /// `None` also for a path that a rule would read as a glob.
    pub(super) path: Option<&'a str>,
    pub(super) local: bool,
    pub(super) at: Timestamp,
    /// Whether a fault has already fired on it.
    pub(super) has_fault: bool,
    nth_of_call: u32,
    nth_on_path: u32,
    /// Equal for calls that differ only in their time, which form a series of polls.
    series: Option<(u32, Actor, Discriminant<Outcome>)>,
}

impl Site<'_> {
    /// A trigger for this call alone.
    pub(super) fn trigger_once(&self) -> Trigger {
        let (trigger, nth) = self.build_narrowest_trigger();
        trigger.nth(nth)
    }

    /// A trigger for this call and all later ones of its name.
    pub(super) fn trigger_onward(&self) -> Trigger {
        Fault::on(self.call).by(self.by).from(self.nth_of_call)
    }

    /// A trigger for this call and all later ones of its name on its path.
    pub(super) fn trigger_onward_on_path(&self) -> Trigger {
        let (trigger, nth) = self.build_narrowest_trigger();
        trigger.from(nth)
    }

    fn build_narrowest_trigger(&self) -> (Trigger, u32) {
        let trigger = Fault::on(self.call).by(self.by);
        match self.path {
            Some(path) => (trigger.path(path), self.nth_on_path),
            None => (trigger, self.nth_of_call),
        }
    }

    /// Whether `fault` matches this call, ignoring `nth` and `from`.
    pub(super) fn is_matched_by(&self, fault: &Fault) -> bool {
        let on_path = |glob: &str| self.path.is_some_and(|path| pattern::matches(glob, path));
        fault.on == Some(self.call)
            && fault.by == self.by
            && fault.path.as_deref().is_none_or(on_path)
    }
}

/// Every call in `trace`, in the order in which fault rules counted them.
pub(super) fn list_sites(trace: &Trace) -> Vec<Site<'_>> {
    let mut of_call = [[0_u32; CALL_COUNT]; ACTORS.len()];
    let mut on_path: Map<(ActorFilter, Call, &str), u32> = Map::default();
    let (mut sites, mut released, mut epoch) =
        (Vec::with_capacity(trace.events.len()), Set::default(), 0);
    for (index, event) in trace.events.iter().enumerate() {
        let record = match &event.kind {
            EventKind::Call(record) if released.is_empty() || !released.remove(&index) => record,
            EventKind::Held(call) => {
                let Some((index, record)) = find_released_call(trace, index, *call) else {
                    continue;
                };
                released.insert(index);
                record
            }
            EventKind::Call(_) | EventKind::Client(_) => continue,
            _ => {
                epoch += 1;
                continue;
            }
        };
        let (Some(by), call) = (ActorFilter::of(event.actor), record.call) else { continue };
        let count = |seen: &mut u32| {
            *seen += 1;
            *seen
        };
        let path = record.path.as_ref().map(Path::path).filter(|path| !path.contains(['*', '?']));
        let may_repeat = record.path.is_none() || record.error().is_some();
        sites.push(Site {
            by,
            call,
            path,
            local: record.local,
            at: event.at,
            has_fault: record.fault.is_some(),
            nth_of_call: count(&mut of_call[by as usize][call as usize]),
            nth_on_path: path.map_or(0, |path| count(on_path.entry((by, call, path)).or_default())),
            series: may_repeat.then_some((epoch, event.actor, discriminant(&record.outcome))),
        });
    }
    sites
}

/// The record of the call that was delayed at the event index `held`.
fn find_released_call(trace: &Trace, held: usize, call: Call) -> Option<(usize, &CallRecord)> {
    let actor = trace.events[held].actor;
    (held..).zip(&trace.events[held..]).find_map(|(index, event)| {
        let record = event.call().filter(|_| event.actor == actor)?;
        (record.call == call && record.fault == Some(FaultKind::Delay)).then_some((index, record))
    })
}

/// The index in `sites` of the call that first triggered `fault`.
pub(super) fn find_site_index(sites: &[Site<'_>], fault: &Fault) -> Option<usize> {
    let mut seen = sites.iter().enumerate().filter(|(_, site)| site.is_matched_by(fault));
    seen.nth(fault.nth.or(fault.from).unwrap_or(1) as usize - 1).map(|(index, _)| index)
}

/// The calls that came after `last` fired; all of them if there is no such fault.
pub(super) fn get_sites_after<'s, 'a>(
    sites: &'s [Site<'a>],
    last: Option<&Fault>,
) -> &'s [Site<'a>] {
    let first = match last {
        None => Some(0),
        Some(Fault { at: Some(time), .. }) => {
            sites.iter().position(|site| site.at >= Timestamp::START + time.0)
        }
        Some(fault) => find_site_index(sites, fault).map(|index| index + 1),
    };
    &sites[first.unwrap_or(sites.len())..]
}

/// The calls on which no fault fired, each with whether it is in the middle of a series: the same
/// poll or failed try again, with no change of state in between.
pub(super) fn list_free_sites<'s, 'a>(
    sites: &'s [Site<'a>],
) -> impl Iterator<Item = (&'s Site<'a>, bool)> {
    let free = || sites.iter().filter(|site| !site.has_fault);
    let key = |site: &Site<'a>| Some((site.series?, site.call, site.path));
    // For each series: the number of calls seen so far, and the total.
    let mut series: Map<_, (u32, u32)> = Map::default();
    free().filter_map(key).for_each(|key| series.entry(key).or_default().1 += 1);
    free().map(move |site| {
        let is_repeat =
            key(site).and_then(|key| series.get_mut(&key)).is_some_and(|(seen, all)| {
                *seen += 1;
                *seen > POLLS_AT_EACH_END && *all - *seen >= POLLS_AT_EACH_END
            });
        (site, is_repeat)
    })
}
