//! Builds the submission context, from which the ResourceManager starts the job's master.

use std::sync::Arc;

use super::defaults::LOGGER;
use super::resources;
use crate::client::errors::get_application_id;
use crate::hadoop::{
    ApplicationId, Configuration, Error, Key, ReservationId, Resource, Result, SubmissionContext,
    Text, java,
};
use crate::log;
use crate::ports::{FileSystem, Session, Submission};

const NAME: Key = Key::new("mapreduce.job.name");
const QUEUE: Key = Key::new("mapreduce.job.queuename");
const TAGS: Key = Key::new("mapreduce.job.tags");
const PRIORITY: Key = Key::new("mapreduce.job.priority");
const RESERVATION: Key = Key::new("mapreduce.job.reservation.id");
const MAX_ATTEMPTS: Key = Key::new("mapreduce.am.max-attempts");
const CANCEL_TOKENS: Key = Key::new("mapreduce.job.complete.cancel.delegation.tokens");
const MEMORY_MB: Key = Key::new("yarn.app.mapreduce.am.resource.mb");
const CPU_VCORES: Key = Key::new("yarn.app.mapreduce.am.resource.cpu-vcores");
const TYPED_MEMORY: Key = Key::new("yarn.app.mapreduce.am.resource.memory");
const TYPED_MEMORY_MB: Key = Key::new("yarn.app.mapreduce.am.resource.memory-mb");
const TYPED_VCORES: Key = Key::new("yarn.app.mapreduce.am.resource.vcores");

/// Each JVM options key, the name of its JVM, and the key of that JVM's environment.
const JVM_OPTIONS: [(Key, &str, &str); 6] = [
    (Key::new("mapreduce.map.java.opts"), "map", "mapreduce.map.env"),
    (Key::new("mapreduce.admin.map.child.java.opts"), "map", "mapreduce.admin.user.env"),
    (Key::new("mapreduce.reduce.java.opts"), "reduce", "mapreduce.reduce.env"),
    (Key::new("mapreduce.admin.reduce.child.java.opts"), "reduce", "mapreduce.admin.user.env"),
    (
        Key::new("yarn.app.mapreduce.am.admin-command-opts"),
        "app master",
        "yarn.app.mapreduce.am.admin.user.env",
    ),
    (Key::new("yarn.app.mapreduce.am.command-opts"), "app master", "yarn.app.mapreduce.am.env"),
];

pub(super) async fn build(
    session: &Session,
    default_fs: &Arc<dyn FileSystem>,
    submission: &Submission,
) -> Result<SubmissionContext> {
    let (id, conf) = (get_application_id(submission.id)?, &*submission.conf);
    let mut local_resources = resources::list_job_files(session, &**default_fs, submission).await?;
    warn_of_library_paths(session, conf);
    resources::add_cache_entries(session, conf, &mut local_resources).await?;
    let queue = conf.get_or(QUEUE, "default")?;
    Ok(SubmissionContext {
        node_label_expression: conf
            .get_trimmed("mapreduce.job.node-label-expression")?
            .filter(|it| !it.is_empty()),
        id,
        reservation: read_reservation(session, conf, id, &queue)?,
        queue,
        name: conf.get_or(NAME, "N/A")?,
        application_type: Text::new_inline("MAPREDUCE"),
        cancel_tokens_when_complete: conf.get_bool(CANCEL_TOKENS, true)?,
        max_attempts: conf.get_int(MAX_ATTEMPTS, 2)?.max(0).cast_unsigned(),
        master_resource: read_master_resource(session, conf)?,
        local_resources,
        credentials: submission.credentials.clone(),
        job_conf: Some(submission.conf.clone()),
        tags: read_tags(conf)?,
        priority: conf.get(PRIORITY)?.map_or(Ok(0), |text| parse_priority(&text))?,
    })
}

fn warn_of_library_paths(session: &Session, conf: &Configuration) {
    for (key, jvm, environment) in JVM_OPTIONS {
        if conf.raw(key).is_some_and(|options| options.contains("-Djava.library.path")) {
            log!(
                session,
                Warn,
                LOGGER,
                "Usage of -Djava.library.path in {key} can cause programs to no longer function \
                 if hadoop native libraries are used. These values should be set as part of the \
                 LD_LIBRARY_PATH in the {jvm} JVM env using {environment} config settings."
            );
        }
    }
}

fn read_reservation(
    session: &Session,
    conf: &Configuration,
    id: ApplicationId,
    queue: &Text,
) -> Result<Option<ReservationId>> {
    let Some(text) = conf.get(RESERVATION)? else { return Ok(None) };
    let reservation: ReservationId = text.parse().map_err(|cause| {
        Error::io(format!("Invalid reservationId: {text} specified for the app: {id}"))
            .caused_by(cause)
    })?;
    let queue = queue.clone();
    log!(
        session,
        Info,
        LOGGER,
        "SUBMITTING ApplicationSubmissionContext app:{id} to queue:{queue} with \
         reservationId:{reservation}"
    );
    Ok(Some(reservation))
}

fn read_tags(conf: &Configuration) -> Result<Vec<Text>> {
    let mut tags = conf.get_trimmed_strings(TAGS)?;
    tags.retain(|tag| !tag.is_empty());
    tags.sort_unstable();
    tags.dedup();
    Ok(tags)
}

fn parse_priority(text: &str) -> Result<i32> {
    let names = ["DEFAULT", "VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"];
    match (0..).zip(names).find(|(_, name)| *name == text) {
        Some((level, _)) => Ok(level),
        None => java::parse_integer(text, 10).map_err(|error| error.with_conf_key(PRIORITY.name())),
    }
}

/// The keys that name a resource type override the two older keys.
fn read_master_resource(session: &Session, conf: &Configuration) -> Result<Resource> {
    let memory_key = match (conf.raw(TYPED_MEMORY), conf.raw(TYPED_MEMORY_MB)) {
        (Some(_), Some(_)) => {
            return Err(Error::illegal_argument(
                "Only one of the following keys can be specified for a single job: memory-mb, \
                 memory",
            ));
        }
        (Some(_), None) => TYPED_MEMORY,
        (None, _) => TYPED_MEMORY_MB,
    };
    let read = |typed: Key<'static>, unit: &str, plain: Key<'static>, default| {
        let Some(text) = conf.get(typed)? else {
            return conf.get_int(plain, default).map(i64::from);
        };
        let amount = parse_quantity(&text, unit).ok_or_else(|| {
            Error::illegal_argument(format!(
                "Invalid resource request specified for property {typed}: \"{text}\", expected \
                 format is: value[ ][units]"
            ))
        })?;
        if let Some(overridden) = conf.get(plain)? {
            log!(
                session,
                Warn,
                LOGGER,
                "Configuration {typed}={text} is overriding the {plain}={overridden} configuration"
            );
        }
        Ok(amount)
    };
    Ok(Resource {
        memory_mb: read(memory_key, "Mi", MEMORY_MB, 1536)?,
        vcores: read(TYPED_VCORES, "", CPU_VCORES, 1)?.try_into().unwrap_or(i32::MAX),
    })
}

/// Parses an amount such as `2 Gi` into a whole number of `unit`, which is also the default unit.
fn parse_quantity(text: &str, unit: &str) -> Option<i64> {
    let size = |unit: &str| {
        let power =
            |prefixes: [&'static str; 6]| (0..).zip(prefixes).find(|(_, prefix)| *prefix == unit);
        let decimal = power(["", "k", "M", "G", "T", "P"]).map(|(n, _)| 1000_i128.pow(n));
        decimal.or_else(|| power(["", "Ki", "Mi", "Gi", "Ti", "Pi"]).map(|(n, _)| 1024_i128.pow(n)))
    };
    let (digits, given) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let given = Some(given.strip_prefix(' ').unwrap_or(given)).filter(|given| !given.is_empty());
    let amount = i128::from(digits.parse::<i64>().ok()?);
    (amount * size(given.unwrap_or(unit))? / size(unit)?).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_convert_between_units() {
        let mebibytes = |text| parse_quantity(text, "Mi");
        assert_eq!(["512", "2 Gi", "3G"].map(mebibytes), [Some(512), Some(2048), Some(2861)]);
        assert_eq!(["", "Gi", "-1", "2 gallons"].map(mebibytes), [None; 4]);
    }

    #[test]
    fn a_priority_is_a_name_or_a_number() {
        assert_eq!(["HIGH", "17"].map(parse_priority), [Ok(4), Ok(17)]);
        assert_eq!(parse_priority("high").unwrap_err().message(), "For input string: \"high\"");
    }
}
