//! The page of a suite, and the badge that all reports share.

use maud::{Html, html};

use crate::html::{render_page, render_tiles};
use crate::report::{Status, Suite};

/// PASS or FAIL.
pub(crate) fn render_badge(passed: bool) -> Html {
    html! { span.badge.passed[passed].failed[!passed] { @if passed { "PASS" } @else { "FAIL" } } }
}

/// A table of a suite's cases; the proof of a failed one is open.
fn render_cases(suite: &Suite) -> Html {
    html! {
        table.cases {
            @for case in &suite.cases {
                tr {
                    td { span class={ "badge " (case.status.to_string()) } { (case.status.to_string()) } }
                    th scope="row" { (case.name) }
                    td {
                        (case.message)
                        @if !case.detail.is_empty() && case.detail != case.message {
                            details open[case.status == Status::Failed] { summary { "Proof" } pre { (case.detail) } }
                        }
                    }
                }
            }
        }
    }
}

/// A page with a suite's counts and cases.
pub(crate) fn suite_page(suite: &Suite) -> String {
    let failed = suite.count(Status::Failed);
    let counts = [Status::Passed, Status::Failed, Status::Skipped]
        .map(|status| (status, suite.count(status), status == Status::Failed && failed > 0));
    render_page(
        &suite.name,
        &html! { h1 { (render_badge(failed == 0)) (suite.name) } (render_tiles(counts)) (render_cases(suite)) },
    )
}
