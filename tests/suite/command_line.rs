//! What all commands share: help, colour, closed pipes, and files as people save them.

use crate::project::Project;

const COMMANDS: [&str; 10] = [
    "run",
    "explore",
    "merge",
    "conf",
    "examples",
    "serve",
    "exec",
    "verify",
    "schema",
    "completions",
];

#[test]
fn every_command_has_examples_that_use_its_own_options() {
    let project = Project::new();
    let help = project.run("--help").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(COMMANDS.iter().all(|name| names.contains(name)), "{help}");
    for name in names.into_iter().filter(|name| *name != "help") {
        let help = project.run(&format!("{name} --help")).stdout;
        let (options, examples) = help.split_once("\nExamples:\n").expect(name);
        let own = examples.lines().filter(|line| line.starts_with(&format!("  mrsim {name}")));
        let words: Vec<_> = own.flat_map(str::split_whitespace).collect();
        assert!(!words.is_empty(), "{name}");
        for option in words.iter().filter(|word| word.starts_with("--")) {
            assert!(options.contains(option), "{name} {option}");
        }
    }
}

#[test]
fn completions_offer_every_command_but_the_hidden_one() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Project::new().run(&format!("completions {shell}")).stdout;
        assert!(COMMANDS.iter().all(|name| script.contains(name)), "{shell}");
        assert!(script.contains("submit-only") && !script.contains("guard"), "{shell}");
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_status_nor_standard_error() {
    let project = Project::new();
    let search = "explore job.toml --seeds 2 --faults none --shard 1/1 --json";
    project.write("shard.json", project.run(search).stdout);
    project
        .write("broken.toml", project.run("examples 3").stdout.split("[expect]").next().unwrap());
    for args in [
        "--help",
        "--version",
        "run job.toml",
        "run job.toml --json",
        "run broken.toml job.toml --trace",
        search,
        "merge shard.json",
        "conf --conf-dir . fs.defaultFS",
        "examples",
        "examples runner.py",
        "exec -- true",
        "verify --list",
        "schema",
        "completions bash",
    ] {
        let open = project.build_command(args).output().unwrap();
        assert!(matches!(open.status.code(), Some(0 | 1)), "{args}: {open:?}");
        let closed = || std::io::pipe().unwrap().1;
        let closed_stdout = project.build_command(args).stdout(closed()).output().unwrap();
        assert_eq!(
            (closed_stdout.status, closed_stdout.stderr),
            (open.status, open.stderr),
            "{args}"
        );
        let status =
            project.build_command(args).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(status, open.status, "{args}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_and_yields_to_no_color() {
    let project = Project::new();
    for args in ["run -q job.toml", "run absent.toml", "--help"] {
        let is_coloured = |env: &[(&str, &str)]| {
            let output = project.build_command(args).envs(env.iter().copied()).output().unwrap();
            [output.stdout, output.stderr].concat().contains(&0x1b)
        };
        assert!(!is_coloured(&[("TERM", "xterm"), ("CI", "true")]), "{args}");
        assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]), "{args}");
        assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), "{args}");
    }
}

#[test]
fn a_shard_that_powershell_saved_is_merged() {
    let project = Project::new();
    let shard = project.run("explore job.toml --seeds 2 --faults none --shard 1/1 --json").stdout;
    let marked = format!("\u{feff}{shard}");
    project.write("wide.json", Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)));
    assert!(project.run("merge wide.json").stdout.ends_with("PASS: 0 findings in 2 schedules\n"));
}

#[test]
fn a_run_warns_of_settings_that_have_no_effect() {
    let project = Project::new();
    assert_eq!(project.run("run job.toml").stderr, "");
    project.write("mapred-site.xml.template", "<configuration/>");
    project
        .write("core-site.xml", "<c><property name='mapreduce.framework.name' value='yarn'/></c>");
    let scenario = "conf_dir = '.'
conf.mapreduce.framwork.name = 'yarn'
jobs = [{ conf.mapreduce.map.speculative = 'no' }, { conf.mapreduce.map.speculative = 'no' }]";
    project.write("s.toml", scenario);
    crate::fixtures::assert_snapshot("warnings_of_a_run", &project.run("run s.toml").stderr);
    assert!(
        project
            .run("exec s.toml -- true")
            .stderr
            .contains("did you mean mapreduce.framework.name?")
    );
}

#[test]
fn exec_reports_its_commands_failure_in_junit() {
    let project = Project::new();
    for (command, failures) in [("true", 0), ("false", 1)] {
        project
            .run(&format!("exec --junit new/r.xml --html r.html --report a/r.json -- {command}"));
        let read = |name| project.read(name);
        assert_eq!(read("new/r.xml").matches("<failure").count(), failures);
        assert!(read("r.html").contains("</html>") && read("a/r.json").contains("\"passed\""));
    }
}
