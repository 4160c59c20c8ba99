# Copy this to .github/workflows/mrsim.yml. Set the repository's variables MRSIM_GIT and MRSIM_REV
# to mrsim's git URL and a commit, and keep your scenarios in scenarios/.
name: mrsim

on: [push, pull_request]

permissions:
  contents: read

jobs:
  scenarios:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7

      - id: cache
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/mrsim
          key: mrsim-${{ runner.os }}-${{ runner.arch }}-${{ vars.MRSIM_REV }}

      - name: Install mrsim
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          MRSIM_GIT: ${{ vars.MRSIM_GIT }}
          MRSIM_REV: ${{ vars.MRSIM_REV }}
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 install --locked --git "$MRSIM_GIT" --rev "$MRSIM_REV" mrsim

      - name: Run the scenarios
        run: mrsim run scenarios/*.toml --quiet --junit reports/run.xml --html reports/run.html

      # For a launcher of your own:
      # - run: mrsim exec lost-reply.toml --timeout 2m --junit reports/launcher.xml -- ./launch.sh

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mrsim-reports
          path: reports
