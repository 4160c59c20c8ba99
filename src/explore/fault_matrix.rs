//! Which kinds of fault a search may put on which calls.

use strum::VariantArray;

use super::sites::{ACTORS, CALL_COUNT, Site};
use super::{Error, Subject};
use crate::fault::{ActorFilter, pattern};
use crate::hadoop::Text;
use crate::trace::Service;
use crate::{Call, Fault, FaultKind, ScenarioError};

/// A set of fault kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FaultKindSet(pub(super) u32);

impl FaultKindSet {
    pub(super) fn contains(self, kind: FaultKind) -> bool {
        self.0 & (1 << kind as u32) != 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = FaultKind> {
        FaultKind::VARIANTS.iter().copied().filter(move |kind| self.contains(*kind))
    }

    fn add(&mut self, kind: FaultKind) {
        self.0 |= 1 << kind as u32;
    }
}

pub(super) struct FaultMatrix {
    by_call: [[FaultKindSet; CALL_COUNT]; ACTORS.len()],
    kinds: FaultKindSet,
}

impl FaultMatrix {
    /// Fails if a kind in `requested` applies to none of the chosen calls.
    pub(super) fn new(
        subject: &mut impl Subject,
        requested: Option<&[FaultKind]>,
        globs: &[Text],
    ) -> Result<Self, Error> {
        let calls = select_calls(globs)?;
        let mut matrix = Self {
            by_call: [[FaultKindSet::default(); CALL_COUNT]; ACTORS.len()],
            kinds: FaultKindSet::default(),
        };
        for &kind in requested.unwrap_or(FaultKind::VARIANTS) {
            let mut rejection = None;
            for (by, call) in ACTORS.iter().flat_map(|by| calls.iter().map(|call| (*by, *call))) {
                match subject.check(&Fault::on(call).by(by).nth(1).does(kind)) {
                    Ok(()) => {
                        matrix.by_call[by as usize][call as usize].add(kind);
                        matrix.kinds.add(kind);
                    }
                    Err(Error::Scenario(error)) => {
                        rejection = rejection.or_else(|| Some(error.message().into()))
                    }
                    Err(error) => rejection = rejection.or_else(|| Some(error.to_string())),
                }
            }
            if let Some(reason) =
                rejection.filter(|_| requested.is_some() && !matrix.kinds.contains(kind))
            {
                return Err(Error::Usage(format!("`{kind}` applies to no call here: {reason}")));
            }
        }
        if requested.is_none() && matrix.kinds == FaultKindSet::default() {
            return Err(Error::Usage("no fault applies to the chosen calls here".into()));
        }
        Ok(matrix)
    }

    /// The kinds that apply to some call.
    pub(super) fn kinds(&self) -> FaultKindSet {
        self.kinds
    }

    pub(super) fn get_kinds_on(&self, by: ActorFilter, call: Call) -> FaultKindSet {
        self.by_call[by as usize][call as usize]
    }
}

fn select_calls(globs: &[Text]) -> Result<Vec<Call>, ScenarioError> {
    let names: Vec<String> = Call::VARIANTS.iter().map(Call::to_string).collect();
    let matches_none = |glob: &&Text| !names.iter().any(|name| pattern::matches(glob, name));
    if let Some(glob) = globs.iter().find(matches_none) {
        return Err(ScenarioError::unknown("call", glob, names.iter().map(String::as_str)));
    }
    let is_chosen =
        |name: &str| globs.is_empty() || globs.iter().any(|glob| pattern::matches(glob, name));
    let calls = Call::VARIANTS.iter().zip(&names).filter(|(_, name)| is_chosen(name));
    Ok(calls.map(|(call, _)| *call).collect())
}

/// Whether a fault of `kind` can affect the call at `site`. If not, it is tried at a later call.
pub(super) fn affects_call_site(kind: FaultKind, site: &Site<'_>) -> bool {
    let service = site.call.service();
    match kind {
        _ if !kind.is_cluster_fault() => true,
        FaultKind::SafeMode => site.call.is_write() && !site.local,
        FaultKind::TokenCancel | FaultKind::ClockJump => service != Service::Runner && !site.local,
        _ => {
            site.by != ActorFilter::Client
                || !matches!(service, Service::FileSystem | Service::Runner)
        }
    }
}

/// Whether a fault of `kind` makes sense with `from`.
pub(super) fn supports_from(kind: FaultKind) -> bool {
    match kind {
        FaultKind::CrashClient => false,
        FaultKind::AmCrash | FaultKind::TaskFail => true,
        _ => !kind.is_cluster_fault(),
    }
}
