//! A search as test cases and as a page.

use maud::{Html, html};

use super::html::render_badge;
use super::suite::{Case, Status, Suite, list_invariant_names};
use crate::explore::{Counts, Exploration, Finding};
use crate::html::{render_page, render_tiles};

impl Exploration {
    /// One case for each invariant, one for the expectations and one for the scenario's faults.
    /// Some case fails exactly when the search has not passed.
    pub fn suite(&self, name: impl ToString) -> Suite {
        let mut cases: Vec<_> =
            list_invariant_names(self.violated()).map(|name| self.build_case(name)).collect();
        let inconclusive = self.explain_inconclusive().map(String::from);
        cases.push(Case::from_problems("the search is conclusive", Vec::from_iter(inconclusive)));
        // Another shard may have seen what this one has not.
        if self.shard.is_none() {
            let missing = self.missing.iter().map(|name| format!("never found: {name}"));
            cases.push(Case::from_problems("expected violations are found", missing.collect()));
            let unfired = self.unfired.iter().map(|fault| format!("never fired: {fault}"));
            cases.push(Case::from_problems("every fault fires", unfired.collect()));
        }
        Suite { name: name.to_string(), cases, output: self.to_string(), ..Suite::default() }
    }

    fn build_case(&self, invariant: &str) -> Case {
        let findings: Vec<_> =
            self.findings.iter().filter(|it| it.invariant == invariant).collect();
        let case = match findings.first() {
            None => Case::new(invariant, Status::Passed, "no schedule violated it"),
            Some(first) if first.expected => {
                Case::new(invariant, Status::Passed, "violated as expected")
            }
            Some(first) => Case::new(invariant, Status::Failed, &first.message),
        };
        let with_proof =
            |finding: &&Finding| format!("{finding}    {}\n", finding.proof.join("\n    "));
        Case { detail: findings.iter().map(with_proof).collect(), ..case }
    }

    /// One self-contained page: outcome counts, findings and coverage.
    pub fn page(&self, title: &str) -> String {
        let unexpected = self.findings.iter().any(|finding| !finding.expected);
        let outcomes = self.outcomes.reached.iter();
        let outcomes = outcomes.map(|(name, count)| (format!("caller: {name}"), *count, false));
        let totals = [
            ("schedules".into(), self.runs, false),
            ("findings".into(), self.findings.len() as u64, unexpected),
            ("faults fired".into(), self.fired, false),
        ];
        let body = html! {
            h1 { (render_badge(self.passed)) (title) }
            @if let Some(part) = &self.shard { p.dim { "Shard " (part.shard.to_string()) } }
            @if !self.complete { p.dim { "The search was stopped before every schedule had run." } }
            (render_tiles(totals.into_iter().chain(outcomes)))
            @if let Some(reason) = self.explain_inconclusive() { p.violation { b { "inconclusive" } ": " (reason) } }
            @for name in &self.missing { p.violation { b { "never found" } ": " (name.as_str()) } }
            @for fault in &self.unfired { p.violation { b { "never fired" } ": " (fault.to_string()) } }
            @if !self.findings.is_empty() { h2 { "Findings" } }
            @for finding in &self.findings { (render_finding(finding)) }
            h2 { "Coverage" }
            table.cases {
                thead { tr { th {} th { "Reached" } } }
                @for (title, counts) in self.coverage.list_sections() { (render_coverage_row(title, counts)) }
            }
            details { summary { h2 { "As text" } } pre { (self.to_string()) } }
        };
        render_page(title, &body)
    }
}

fn render_finding(finding: &Finding) -> Html {
    html! {
        div.violation.expected[finding.expected] {
            b { (finding.invariant.as_str()) } @if finding.expected { " (expected)" } ": " (finding.message)
            div.dim { "Schedules that lead to it: " (finding.count) ". The simplest, with seed " (finding.seed) ":" }
            ol { @for fault in &finding.faults { li { code { (fault.to_string()) } } } }
            @if finding.faults.is_empty() { p { "It needs no added fault." } }
            details { summary { "Proof" } pre { (finding.proof.join("\n")) } }
            @if let Some(path) = &finding.scenario { div.dim { "Saved as " code { (path.display().to_string()) } } }
        }
    }
}

fn render_coverage_row(title: &str, counts: &Counts) -> Html {
    let reached: Vec<_> =
        counts.reached.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    html! {
        tr {
            th scope="row" { (title) " " span.dim { (reached.len()) " of " (reached.len() + counts.never.len()) } }
            td {
                (reached.join(", "))
                @if !counts.never.is_empty() { div.dim { b { "Never: " } (counts.never.join(", ")) } }
            }
        }
    }
}
