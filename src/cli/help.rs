//! The examples at the end of each command's `--help`.

pub(super) const MRSIM: &str = "\
Examples:
  mrsim examples wordcount > job.toml     A scenario to start from
  mrsim run job.toml                      Its log and verdict
  mrsim explore job.toml --depth 1        Every fault on every call
  mrsim exec job.toml -- ./launch.sh      Your own program as the client

Exit status: 0 if all holds, 1 for a violation or an unmet expectation, 2 for bad usage or input.";

pub(super) const RUN: &str = "\
Examples:
  mrsim run job.toml
  mrsim run job.toml --seed 7 --trace
  mrsim run scenarios/*.toml --quiet --junit reports/mrsim.xml --html reports/mrsim.html";

pub(super) const EXPLORE: &str = "\
Examples:
  mrsim explore job.toml --depth 1
  mrsim explore job.toml --seeds 100000 --time 30s --html search.html
  mrsim explore job.toml --depth 1 --calls 'rm.*' --faults error,lose-reply -- ./launch.sh";

pub(super) const MERGE: &str = "\
Examples:
  mrsim explore job.toml --seeds 1000 --shard 1/2 --json > shard-1.json
  mrsim explore job.toml --seeds 1000 --shard 2/2 --json > shard-2.json
  mrsim merge shard-1.json shard-2.json";

pub(super) const CONF: &str = "\
Examples:
  mrsim conf --conf-dir etc/hadoop
  mrsim conf --conf-dir etc/hadoop --json mapreduce.framework.name fs.defaultFS";

pub(super) const EXAMPLES: &str = "\
Examples:
  mrsim examples
  mrsim examples safe-mode > incident.toml
  mrsim examples conftest.py > tests/conftest.py";

pub(super) const SERVE: &str = "\
Examples:
  mrsim serve
  mrsim serve job.toml --time manual --port 19000 > addresses.json";

pub(super) const EXEC: &str = "\
Examples:
  mrsim exec job.toml -- hadoop jar wc.jar WordCount /data/in /data/out
  mrsim exec job.toml --timeout 2m --junit reports/mrsim.xml -- python3 launcher.py";

pub(super) const VERIFY: &str = "\
Examples:
  mrsim verify --list
  mrsim verify --java \"my-runner.jar:$(hadoop classpath)\" --framework acme
  mrsim verify --filter kill/ -- python3 runner.py";

pub(super) const SCHEMA: &str = "\
Examples:
  mrsim schema > mrsim.schema.json

Then start a TOML scenario with the line `#:schema ./mrsim.schema.json`, or give a JSON scenario
the key \"$schema\": \"./mrsim.schema.json\".";

pub(super) const COMPLETIONS: &str = "\
Examples:
  mrsim completions bash > ~/.local/share/bash-completion/completions/mrsim
  mrsim completions zsh > ~/.zfunc/_mrsim
  mrsim completions fish > ~/.config/fish/completions/mrsim.fish";
