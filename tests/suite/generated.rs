//! Generated scenarios and schedules of faults on calls.

pub(crate) use mrsim::strategy::scenario;
use mrsim::trace::{Actor, Call};
use mrsim::{Fault, FaultKind, Run, Scenario};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::fixtures::secs;

/// Each call that the client made, as its kind and its number among those of that kind.
pub(crate) fn list_client_calls(run: &Run) -> Vec<(Call, u32)> {
    let mut counts = std::collections::BTreeMap::new();
    let by_client =
        run.trace().calls().filter(|(_, event, _)| matches!(event.actor, Actor::Client(_)));
    by_client
        .map(|(.., record)| {
            let count = counts.entry(record.call).or_insert(0);
            *count += 1;
            (record.call, *count)
        })
        .collect()
}

/// Every way in which one call can go wrong and leave its caller alive.
pub(crate) fn list_transient_faults((call, nth): (Call, u32)) -> Vec<Fault> {
    use FaultKind::{Drop, Error, Hang, LoseReply, Null};
    let trigger = Fault::on(call).nth(nth);
    let kinds =
        [Error, LoseReply, Drop, Hang].into_iter().chain(call.is_nullable().then_some(Null));
    let delay = trigger.clone().delay(secs(600));
    kinds
        .map(|kind| trigger.clone().does(kind))
        .chain([delay.clone().after_effect(), delay])
        .collect()
}

/// Picks a call of a run, what goes wrong with it, and whether that lasts.
pub(crate) type Pick = (Index, Index, bool);

pub(crate) fn picks(most: usize) -> impl Strategy<Value = Vec<Pick>> {
    prop::collection::vec((any::<Index>(), any::<Index>(), prop::bool::weighted(0.25)), 1..=most)
}

/// Runs with one more fault for each pick, aimed at a call that the faults before it lead to.
pub(crate) fn run_with_picks(scenario: &Scenario, seed: u64, picks: &[Pick]) -> (Run, Vec<Fault>) {
    let (plan, mut faults) = (scenario.plan().unwrap(), Vec::new());
    for (call, kind, lasts) in picks {
        let call = *call.get(&list_client_calls(&plan.run(seed, &faults)));
        let mut fault = kind.get(&list_transient_faults(call)).clone();
        if *lasts {
            fault.from = fault.nth.take();
        }
        faults.push(fault);
    }
    (plan.run(seed, &faults), faults)
}
