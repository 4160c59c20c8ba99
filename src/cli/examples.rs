//! `mrsim examples`: the scenarios and starter files that are built into the binary.

use std::process::ExitCode;

use super::output::print;
use super::status::CommandResult;
use crate::Scenario;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The example to print, by its number, its name or a part of that [default: list them all]
    #[arg(value_name = "EXAMPLE")]
    example: Option<String>,
}

struct Example {
    name: &'static str,
    text: &'static str,
}

macro_rules! examples {
    ($($directory:literal: [$($name:literal,)*],)*) => {
        &[$($(Example {
            name: $name,
            text: include_str!(concat!("../../fixtures/", $directory, $name, ".toml")),
        },)*)*]
    };
}

/// The index of an example is its number.
const EXAMPLES: &[Example] = examples! {
    "": ["wordcount",],
    "field/": [
        "01-staging-left-behind",
        "02-killed-job-leaks-staging",
        "03-submitted-twice",
        "04-rm-restart-forgets-job",
        "05-good-job-shown-failed",
        "06-master-never-starts",
        "07-master-moves",
        "08-stuck-in-accepted",
        "09-history-down",
        "10-get-job-returns-null",
        "11-cannot-initialize-cluster",
        "12-staging-owned-by-root",
        "13-safe-mode",
        "14-space-quota",
        "15-unknown-queue",
        "16-forbidden-queue",
        "17-queue-full",
        "18-master-too-large",
        "19-token-expires",
        "20-clock-skew",
        "21-shared-jar-overwritten",
        "22-too-many-counters",
        "23-split-metadata-too-large",
        "24-cancel-leaves-job-running",
        "25-rm-failover",
    ],
};

macro_rules! starters {
    ($($directory:literal $name:literal => $about:literal,)*) => {
        &[$((
            Example { name: $name, text: include_str!(concat!("../../examples/", $directory, $name)) },
            $about,
        ),)*]
    };
}

/// Files to copy into a project, and what each is. Only the exact name selects one.
const STARTERS: &[(Example, &str)] = starters! {
    "launcher/" "launcher.py" => "a launcher with a bug for `mrsim explore` to find",
    "pytest/" "conftest.py" => "a pytest fixture",
    "junit/" "MrsimExtension.java" => "a JUnit 5 extension",
    "junit/" "WordCountTest.java" => "tests that use it",
    "" "runner.py" => "a runner for `mrsim verify`",
    "" "github-workflow.yml" => "a CI workflow",
};

pub(super) fn run(args: &Args) -> CommandResult {
    match &args.example {
        Some(query) => print(find_example(query)?.text)?,
        None => {
            let width = EXAMPLES.iter().map(|it| it.name.len()).max().unwrap_or_default();
            for Example { name, text } in EXAMPLES {
                print(format_args!("{name:width$}  {}\n", Scenario::from_toml(text)?.name))?;
            }
            print("\nTo start from one: mrsim examples 13 > incident.toml\n\nFiles to copy:\n")?;
            for (Example { name, .. }, about) in STARTERS {
                print(format_args!("  {name:21}{about}\n"))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn find_example(query: &str) -> Result<&'static Example, String> {
    if let Some((starter, _)) = STARTERS.iter().find(|(starter, _)| starter.name == query) {
        return Ok(starter);
    }
    let matching: Vec<_> = match query.parse::<usize>() {
        Ok(number) => EXAMPLES.get(number).into_iter().collect(),
        Err(_) => {
            let part = query.trim_end_matches(".toml");
            EXAMPLES.iter().filter(|example| example.name.contains(part)).collect()
        }
    };
    match matching[..] {
        [example] => Ok(example),
        [] => Err(format!("there is no example `{query}`; `mrsim examples` lists them")),
        _ => {
            let names: Vec<_> = matching.iter().map(|example| example.name).collect();
            Err(format!("`{query}` fits several examples: {}", names.join(", ")))
        }
    }
}
