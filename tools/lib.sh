# shellcheck shell=bash
# Functions for the scripts that run Java or Python programs. Source it in the project's root.

# Downloads and compiled programs, kept between runs.
export HADOOP_CACHE=$PWD/target/hadoop
mkdir -p "$HADOOP_CACHE"
JAVA_HOME=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
export JAVA_HOME

# A JVM that is given a hosts file sends no DNS queries.
[ -s "$HADOOP_CACHE/hosts" ] && grep -qw "$HOSTNAME" "$HADOOP_CACHE/hosts" ||
  echo "127.0.0.1 localhost $HOSTNAME" >"$HADOOP_CACHE/hosts"
export HOSTS_FILE_OPTION=-Djdk.net.hosts.file=$HADOOP_CACHE/hosts

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Prints the class path of the given profiles of tools/pom.xml, and downloads missing jars.
#   resolve_class_path client -Dhadoop.version=3.3.6
resolve_class_path() {
  local file
  file=$HADOOP_CACHE/classpath-$(echo "$*" | cat - tools/pom.xml | sha256sum | cut -c1-16)
  (
    flock 9
    if [ ! -s "$file" ] || ! tr : '\0' <"$file" | xargs -0 ls >/dev/null 2>&1; then
      mvn -B -q -f tools/pom.xml -P "$@" validate dependency:build-classpath -Dmdep.outputFile="$file" >&2
    fi
  ) 9>"$HADOOP_CACHE/maven.lock" || return
  echo "$(<"$file"):$PWD/tools/resources"
}

# Links the jars of a profile into one directory, and prints a wildcard class path that is short
# enough for a site file. The arguments after NAME are those of `resolve_class_path`.
#   link_jars NAME PROFILE [OPTION...]
link_jars() {
  local directory=$HADOOP_CACHE/jars/$1 class_path
  class_path=$(resolve_class_path "${@:2}") || return
  if [ "$class_path" != "$(cat "$directory.list" 2>/dev/null)" ]; then
    rm -rf "$directory"
    mkdir -p "$directory"
    tr : '\n' <<<"$class_path" | grep '\.jar$' | xargs -d '\n' ln -sf -t "$directory"
    echo "$class_path" >"$directory.list"
  fi
  echo "$directory/*"
}

link_server_jars() { link_jars servers servers -DexcludeArtifactIds=hadoop-client-api,hadoop-client-runtime; }
# webhdfs:// needs a JAX-RS runtime that only the shaded mini cluster's jar has.
link_client_jars() { link_jars client client,recorder,jackson; }

# Compiles the sources and their imports into NAME.jar, unless it is up to date. Prints its path.
#   build_jar NAME JAVA_RELEASE CLASS_PATH SOURCE...
build_jar() {
  local jar=$HADOOP_CACHE/$1.jar classes=$HADOOP_CACHE/classes/$1
  (
    flock 9
    if [ ! -f "$jar" ] || [ -n "$(find tools/java tests/interop/java tools/pom.xml -newer "$jar")" ]; then
      rm -rf "$classes"
      # Hadoop's jars refer to annotations and jars that are not among their dependencies.
      javac -Xlint:all,-path,-classfile -Werror -proc:none --release "$2" \
        -cp "$3" -sourcepath tools/java:tests/interop/java -d "$classes" "${@:4}" >&2 || exit
      jar --create --file "$jar.new" -C "$classes" . && mv "$jar.new" "$jar"
    fi
  ) 9>"$jar.lock" || return
  echo "$jar"
}

# Builds the programs of the package mrsim.recorder, and prints their class path.
build_recorders() {
  local hadoop jar
  hadoop=$(link_jars recorder log4j2,jackson -DexcludeArtifactIds=commons-logging) || return
  jar=$(build_jar recorders 25 "$hadoop" tools/java/mrsim/recorder/*/*.java) || return
  echo "$jar:$PWD/tools/resources/recorder:$hadoop"
}

# Creates a virtual environment with these requirements, unless it is up to date.
#   create_venv DIRECTORY INTERPRETER REQUIREMENTS_FILE
create_venv() {
  if ! cmp -s "$3" "$1/requirements.txt"; then
    "$2" -m venv --clear "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check -r "$3"
    cp "$3" "$1/requirements.txt"
  fi
}

# Exports PYTHON, an interpreter that has tools/requirements.txt installed.
install_python() {
  create_venv target/venv "python$(<.python-version)" tools/requirements.txt
  export PYTHON=$PWD/target/venv/bin/python
}
