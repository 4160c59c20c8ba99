//! The page of one or more runs.

use maud::{Html, html};

use super::render_badge;
use super::rows::{RunSection, format_actor, list_rows};
use super::timeline::render_timeline;
use crate::check::{InvariantResult, Violation};
use crate::engine::Run;
use crate::engine::format_seconds;
use crate::hadoop::{JobState, Set};
use crate::html::{render_page, render_tiles};
use crate::units::SimDuration;

/// The maximum number of violations, and of jobs, that a page lists for one run.
const MAX_LISTED: usize = 200;

/// One page for `runs`, each under its title: outcome counts, violations and a timeline.
pub fn runs_page(runs: &[(String, &Run)]) -> String {
    let verdicts: Vec<_> = runs.iter().map(|(_, run)| run.passed()).collect();
    let failed = verdicts.iter().filter(|passed| !**passed).count();
    let body = html! {
        @if runs.len() > 1 {
            h1 { (render_badge(failed == 0)) (runs.len()) " scenarios" }
            (render_tiles([("passed", runs.len() - failed, false), ("failed", failed, failed > 0)]))
            table.cases {
                @for (position, (title, run)) in runs.iter().enumerate() {
                    tr {
                        td { (render_badge(verdicts[position])) }
                        th scope="row" { a href={ "#run-" (position) } { (title) } }
                        td { (run.violated().join(", ")) }
                    }
                }
            }
        }
        @for (position, (title, run)) in runs.iter().enumerate() {
            section id={ "run-" (position) } { h1 { (render_badge(verdicts[position])) (title) } (render_section(&RunSection { run, position })) }
        }
    };
    render_page(if let [(title, _)] = runs { title } else { "Runs" }, &body)
}

impl Run {
    /// The page of this run alone. A `failure` outside the run, if given, marks it as failed.
    pub(crate) fn page_with_failure(&self, title: &str, failure: Option<&str>) -> String {
        let body = html! {
            h1 { (render_badge(self.passed() && failure.is_none())) (title) }
            @if let Some(failure) = failure { p.violation { (failure) } }
            (render_section(&RunSection { run: self, position: 0 }))
        };
        render_page(title, &body)
    }
}

fn render_section(section: &RunSection<'_>) -> Html {
    let run = section.run;
    let violations = &run.violations()[..run.violations().len().min(MAX_LISTED)];
    let proof: Set<_> =
        violations.iter().flat_map(|violation| violation.events.iter().copied()).collect();
    let rows = list_rows(run, &proof);
    html! {
        p.dim { "Seed " (run.seed()) " · " (SimDuration(run.elapsed()).to_string()) " of virtual time · trace " code { (run.hash()) } }
        (render_counts(run))
        @for violation in violations { (render_violation(section, violation)) }
        (render_omitted_count(run.violations().len(), "violations"))
        @for what in run.unmet().iter().take(MAX_LISTED) { p.violation { b { "unmet expectation" } ": " (what) } }
        @for fault in run.unfired().take(MAX_LISTED) { p.violation { b { "never fired" } ": " (fault.to_string()) } }
        h2 { "Timeline" }
        div.scroll { (render_timeline(section, &rows)) }
        p.dim {
            "Bars are calls, dots are states, orange diamonds are faults, and red rings prove a "
            "violation. Long waits are drawn shorter. Each mark links to its event."
        }
        h2 { "Jobs" }
        (render_jobs(run))
        h2 { "Events" }
        table.events {
            @for row in &rows {
                tr id=(section.format_anchor(row.index)) class=(row.to_css_class()) {
                    td { (format_seconds(row.event.at)) }
                    td { (format_actor(run, row.event.actor)) }
                    td { (row.to_text()) }
                }
            }
        }
    }
}

fn render_counts(run: &Run) -> Html {
    let count_jobs = |state| run.jobs().iter().filter(|job| job.state == state).count();
    let fired = run.cluster().faults().list_rules().filter(|(.., fired)| *fired).count();
    let by_state = [
        ("jobs succeeded", count_jobs(Some(JobState::Succeeded))),
        ("jobs failed", count_jobs(Some(JobState::Failed))),
        ("jobs killed", count_jobs(Some(JobState::Killed))),
        ("jobs not ended", count_jobs(Some(JobState::Prep)) + count_jobs(Some(JobState::Running))),
        ("jobs not accepted", count_jobs(None)),
    ];
    let by_state = by_state.into_iter().filter(|(_, count)| *count > 0);
    let by_state = by_state.map(|(label, count)| (label, count, false));
    render_tiles(by_state.chain([
        ("invariants held", run.count_invariants(InvariantResult::Held), false),
        ("violated", run.violated().len(), run.unexpected().next().is_some()),
        ("not applicable", run.count_invariants(InvariantResult::NotApplicable), false),
        ("faults fired", fired, false),
        ("calls", run.trace().calls().count(), false),
    ]))
}

fn render_violation(section: &RunSection<'_>, violation: &Violation) -> Html {
    let expected = section.run.is_expected(violation);
    html! {
        div.violation.expected[expected] {
            b { (violation.invariant.as_str()) } @if expected { " (expected)" } ": " (violation.message)
            ol {
                @for &index in &violation.events {
                    @let event = &section.run.trace().events[index];
                    li { code { a href={ "#" (section.format_anchor(index)) } { (format_seconds(event.at)) } " " (event.kind.to_string()) } }
                }
            }
        }
    }
}

fn render_jobs(run: &Run) -> Html {
    html! {
        table.cases {
            thead { tr { th { "Name" } th { "Id" } th { "In the cluster" } th { "Caller told" } } }
            @for job in run.jobs().iter().take(MAX_LISTED) {
                tr {
                    td { (job.name.as_str()) }
                    th.dim { @if let Some(id) = job.id { code { (id.to_string()) } } }
                    th { (job.state.map_or("not accepted".into(), |state| state.to_string())) }
                    td {
                        (job.told.map_or("nothing".into(), |told| told.to_string()))
                        @if let Some(error) = &job.error { pre { (format!("{error:#}")) } }
                    }
                }
            }
        }
        (render_omitted_count(run.jobs().len(), "jobs"))
    }
}

fn render_omitted_count(count: usize, noun: &str) -> Html {
    html! { @if count > MAX_LISTED { p.dim { (count - MAX_LISTED) " more " (noun) " are in the JSON result." } } }
}
