//! The bridge to Java providers. Its source is compiled against the user's own Hadoop.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs};

use super::connection::{LaunchSpec, RunningProcess};
use crate::verify::KitError;

const SOURCES: [(&str, &str); 4] = [
    ("Bridge.java", include_str!("java/Bridge.java")),
    ("Json.java", include_str!("java/Json.java")),
    ("Values.java", include_str!("java/Values.java")),
    ("WordCount.java", include_str!("java/WordCount.java")),
];

/// A short-lived JVM starts sooner with these. One that lacks them ignores them.
const FAST_START_OPTIONS: [&str; 3] =
    ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];

/// Compiles the bridge into `directory`, and returns the command that starts it.
pub(super) async fn compile_bridge(
    launch: &LaunchSpec,
    directory: &Path,
    class_path: &OsStr,
) -> Result<Vec<OsString>, KitError> {
    let classes = directory.join("bridge");
    let compile = async {
        fs::create_dir(&classes)?;
        let mut javac = vec![OsString::from("javac")];
        javac.extend(FAST_START_OPTIONS.map(|option| format!("-J{option}").into()));
        javac.extend(["-proc:none", "-nowarn", "-implicit:none", "-Xmaxerrs", "1"].map(Into::into));
        javac.extend(["-d".into(), classes.clone().into(), "-cp".into(), class_path.into()]);
        for (name, text) in SOURCES {
            fs::write(directory.join(name), text)?;
            javac.push(directory.join(name).into());
        }
        RunningProcess::start(launch, &javac)?.finish(launch.start_timeout).await
    };
    match compile.await {
        Ok((Some(0), _)) => {}
        Ok((None, _)) => return Err(KitError::new("javac took too long; raise --timeout")),
        Ok((_, stderr_tail)) => {
            let reason =
                "the bridge does not compile; is Hadoop's MapReduce client on the class path?";
            return Err(KitError(format!("{reason}{stderr_tail}")));
        }
        Err(reason) => return Err(KitError(format!("--java needs a JDK on the PATH: {reason}"))),
    }
    // The generated site files come first, so that none of the user's sends a client elsewhere.
    let own = [launch.env["HADOOP_CONF_DIR"].clone().into(), classes.clone()];
    let class_path = env::join_paths(own.into_iter().chain(env::split_paths(class_path)));
    let mut java = vec![OsString::from("java")];
    java.extend(FAST_START_OPTIONS.map(Into::into));
    java.extend(["-cp".into(), class_path.map_err(KitError::new)?]);
    java.extend(["mrsim.verify.Bridge".into(), classes.into()]);
    Ok(java)
}
