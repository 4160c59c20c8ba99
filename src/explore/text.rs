//! The result of a search as text.

use std::fmt::{self, Display, Formatter};

use super::coverage::Counts;
use super::error::format_schedule;
use super::{Exploration, Finding, Method};

fn join_with(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(crate) fn pluralize(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let expected = if self.expected { " (expected)" } else { "" };
        let count = pluralize(self.count, "schedule");
        let message = join_with(self.message.lines(), " ");
        writeln!(f, "{}{expected}, in {count}: {message}", self.invariant)?;
        let shrink_note = if self.shrunk { "" } else { "; not shrunk" };
        writeln!(f, "  with {} (seed {}{shrink_note})", format_schedule(&self.faults), self.seed)?;
        self.scenario.iter().try_for_each(|path| writeln!(f, "  saved as {}", path.display()))
    }
}

impl Display for Exploration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.write_search_size(f)?;
        let outcomes = self.outcomes.reached.iter().map(|(name, count)| format!("{count} {name}"));
        writeln!(f, "outcomes: {}", join_with(outcomes, ", "))?;
        for (title, counts) in self.coverage.list_sections() {
            write_counts(f, title, counts)?;
        }

        let scope = if self.shard.is_some() { " in this shard" } else { "" };
        self.missing.iter().try_for_each(|name| writeln!(f, "never found{scope}: {name}"))?;
        self.unfired.iter().try_for_each(|fault| writeln!(f, "never fired{scope}: {fault}"))?;
        let expected = self.findings.iter().filter(|finding| finding.expected).count();
        writeln!(
            f,
            "{}: {}{} in {}{}{}{}",
            if self.passed { "PASS" } else { "FAIL" },
            pluralize(self.findings.len() as u64, "finding"),
            if expected > 0 { format!(" ({expected} expected)") } else { String::new() },
            pluralize(self.runs, "schedule"),
            self.shard.as_ref().map_or(String::new(), |part| format!(" of shard {}", part.shard)),
            if self.complete { "" } else { "; stopped early" },
            self.explain_inconclusive().map_or(String::new(), |reason| format!("; {reason}")),
        )
    }
}

impl Exploration {
    /// What was tried, and what was left out.
    fn write_search_size(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let search = &self.search;
        for level in &self.levels {
            let faults = pluralize(level.faults.into(), "fault");
            let schedules = pluralize(level.schedules, "schedule");
            writeln!(f, "{faults}: ran {} of {schedules}", level.runs)?;
        }
        if let Method::Seeds(count) = search.method {
            let (runs, seed, extra) =
                (self.runs, search.seed, pluralize(self.aiming_runs, "more run"));
            writeln!(f, "seeds: ran {runs} of {count} from {seed}, and {extra} to aim faults")?;
        }
        if search.faults.is_empty() {
            return writeln!(f, "faults: none");
        }
        writeln!(
            f,
            "faults: {} of {} fired; {}{}{}",
            self.fired,
            self.injected,
            join_with(&search.faults, ", "),
            if search.one_shot { "; one-shot only" } else { "" },
            match &search.calls[..] {
                [] => String::new(),
                calls => format!("; only on {}", join_with(calls, ", ")),
            }
        )?;
        let pruned = [
            (self.pruned.repeated_polls, "on a poll or retry like those around it"),
            (self.pruned.unrelated_calls, "with a cluster fault at a call that it does not affect"),
        ];
        (pruned.iter().filter(|(count, _)| *count > 0)).try_for_each(|(count, reason)| {
            writeln!(f, "pruned: {} {reason}", pluralize(*count, "schedule"))
        })
    }
}

fn write_counts(f: &mut Formatter<'_>, title: &str, counts: &Counts) -> fmt::Result {
    let (reached, never) = (counts.reached.len(), &counts.never);
    write!(f, "{title}: {reached} of {}", reached + never.len())?;
    if reached == 0 || never.is_empty() {
        return writeln!(f);
    }
    // `rm.*` stands for a service none of whose calls was reached.
    let abbreviate = |name: &String| match name.split_inclusive('.').next() {
        Some(service)
            if service != name && !counts.reached.keys().any(|it| it.starts_with(service)) =>
        {
            format!("{service}*")
        }
        _ => name.clone(),
    };
    let mut names: Vec<_> = never.iter().map(abbreviate).collect();
    names.dedup();
    writeln!(f, "; never {}", names.join(", "))
}
