# shellcheck shell=bash
# Assertions and older runtimes for the suites in this directory. Source it in the project's root.
source tools/lib.sh

# Fails unless the file has a line that matches each extended regular expression.
#   expect_lines FILE PATTERN...
expect_lines() {
  local file=$1 pattern
  for pattern in "${@:2}"; do
    grep -Eq -- "$pattern" "$file" || { cat "$file"; fail "no line of $file matches: $pattern"; }
  done
}

# Runs a command with its output redirected to FILE, and fails unless it exits with STATUS.
#   expect_status STATUS FILE COMMAND...
expect_status() {
  local expected=$1 file=$2 status=0
  "${@:3}" >"$file" 2>&1 || status=$?
  [ "$status" = "$expected" ] || { cat "$file"; fail "exit status $status, expected $expected: ${*:3}"; }
}

# Installs a conda-forge package into its own prefix, unless it is already there. Prints the prefix.
#   install_runtime python=3.13
install_runtime() {
  local prefix=$INTEROP_CACHE/runtimes/${1/=/-}
  (
    flock 9
    if [ ! -f "$prefix/.complete" ]; then
      rm -rf "$prefix"
      micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1" >&2 || exit
      touch "$prefix/.complete"
    fi
  ) 9>"$INTEROP_CACHE/runtimes.lock" || return
  echo "$prefix"
}

# Runs a command or function with the `java` and `javac` of Java 17.
run_on_java_17() {
  local prefix
  prefix=$(install_runtime openjdk=17) || return
  JAVA_HOME=$prefix/lib/jvm PATH=$INTEROP_CACHE/bin:$prefix/lib/jvm/bin:$PATH "$@"
}

# Runs a command or function on the newest Java that this release of Hadoop's client supports.
#   run_on_supported_java HADOOP_VERSION COMMAND...
run_on_supported_java() {
  case $1 in
  # It calls Subject.getSubject, which throws UnsupportedOperationException since Java 24.
  3.3.6) run_on_java_17 "${@:2}" ;;
  *) "${@:2}" ;;
  esac
}
