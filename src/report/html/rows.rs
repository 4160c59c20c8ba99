//! Which events of a run a page shows. Polls are folded, and so are events past [`MAX_EVENTS`].

use crate::engine::Run;
use crate::hadoop::Set;
use crate::trace::{Actor, Call, ClientEvent, Event, EventKind, Level, Outcome};

/// The maximum number of events shown for one run, which keeps the page responsive.
const MAX_EVENTS: usize = 1500;

/// The category of an event, in descending order of importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Category {
    Fault,
    State,
    Error,
    Log,
    Call,
    /// A poll that was answered, or a stretch of events that is not shown.
    Folded,
}

/// One event, or a stretch of events that are folded away.
pub(super) struct Row<'a> {
    /// Of the event, or of the first in the stretch.
    pub(super) index: usize,
    pub(super) event: &'a Event,
    pub(super) category: Category,
    pub(super) is_proof: bool,
    /// How many events it stands for.
    pub(super) count: usize,
    /// Whether those are all polls.
    pub(super) only_polls: bool,
}

impl Row<'_> {
    pub(super) fn to_css_class(&self) -> String {
        [self.category.into(), if self.is_proof { " proof" } else { "" }].concat()
    }

    pub(super) fn to_text(&self) -> String {
        match self.category {
            Category::Folded if self.only_polls => format!("polls: {} calls", self.count),
            Category::Folded => format!("{} events are left out", self.count),
            _ => self.event.kind.to_string(),
        }
    }
}

/// `None` for an event that pages omit.
fn categorize(event: &Event) -> Option<Category> {
    Some(match &event.kind {
        EventKind::Call(record) if record.fault.is_some() => Category::Fault,
        EventKind::Call(record) => match record.outcome {
            Outcome::Error(_) | Outcome::NoReply => Category::Error,
            _ if record.call.is_status_poll() => Category::Folded,
            _ if matches!(record.call, Call::RunnerTaskEvents | Call::AmTaskEvents) => {
                Category::Folded
            }
            _ => Category::Call,
        },
        EventKind::ClusterFaultInjected(..) | EventKind::Crashed => Category::Fault,
        EventKind::Client(ClientEvent::Log(line)) if line.level == Level::Debug => return None,
        EventKind::Client(ClientEvent::AttemptFailed(_)) | EventKind::Overdue(_) => Category::Error,
        EventKind::Client(ClientEvent::Reported(_)) => Category::State,
        EventKind::Client(_) | EventKind::Held(_) | EventKind::OutputExists => Category::Log,
        _ => Category::State,
    })
}

/// The rows of `run`. The events in `proof` are always among them.
pub(super) fn list_rows<'a>(run: &'a Run, proof: &Set<usize>) -> Vec<Row<'a>> {
    let events = &run.trace().events;
    let mut quota = [0; Category::Folded as usize + 1];
    events.iter().filter_map(categorize).for_each(|category| quota[category as usize] += 1);
    quota[Category::Folded as usize] = 0;
    // Each category gets at most half of what remains, so less important ones are shown too.
    let mut remaining = MAX_EVENTS;
    for quota in &mut quota {
        *quota = remaining.div_ceil(2).min(*quota);
        remaining -= *quota;
    }

    let mut rows: Vec<Row<'a>> = Vec::new();
    for (index, event) in events.iter().enumerate() {
        let is_proof = proof.contains(&index);
        let Some(category) = categorize(event).or(is_proof.then_some(Category::Log)) else {
            continue;
        };
        let only_polls = category == Category::Folded;
        let row = Row { index, event, category, is_proof, count: 1, only_polls };
        let is_within_quota = quota[category as usize] > 0;
        quota[category as usize] -= usize::from(is_within_quota);
        match rows.last_mut() {
            _ if is_proof || is_within_quota => {
                rows.push(Row { category: category.min(Category::Call), ..row })
            }
            Some(last) if last.category == Category::Folded => {
                last.count += 1;
                last.only_polls &= only_polls;
            }
            _ => rows.push(Row { category: Category::Folded, ..row }),
        }
    }
    rows
}

/// `client`, or where there are several jobs `wordcount: client`.
pub(super) fn format_actor(run: &Run, actor: Actor) -> String {
    let job = actor
        .client()
        .filter(|_| run.jobs().len() > 1 && !run.evidence().has_external_client)
        .and_then(|client| run.jobs().get(client as usize));
    job.map_or_else(|| actor.role().into(), |job| format!("{}: {}", job.name, actor.role()))
}

/// A run, and its position among the runs of a page.
pub(super) struct RunSection<'a> {
    pub(super) run: &'a Run,
    pub(super) position: usize,
}

impl RunSection<'_> {
    /// The id of an event's row.
    pub(super) fn format_anchor(&self, event: usize) -> String {
        format!("event-{}-{event}", self.position)
    }
}
