//! The body of a submission, as the ResourceManager's REST API takes it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::job_paths::check_job;
use super::launch::{self, CacheEntry};
use crate::hadoop::{Configuration, Error, Map, Result, SubmissionContext, Text, class};
use crate::protocol::rest::{self, Commands, ContainerSpec, List, Scalar, Submission, Tags};

/// Settings that Hadoop's client sends over RPC, and for which the REST API has no field.
const UNSUPPORTED_KEYS: [&str; 2] =
    ["mapreduce.job.am.strict-locality", "mapreduce.job.send-token-conf"];

pub(super) fn build_body(context: &SubmissionContext) -> Result<Value> {
    let unsupported = |message| Error::new(class::UNSUPPORTED, message);
    let conf = context.job_conf.as_deref().ok_or_else(|| {
        unsupported("Only an application with a job's configuration can be submitted".into())
    })?;
    // A provider may have changed `conf` since `Connector::prepare_job`.
    check_job(conf)?;
    let setting = |key| conf.get_trimmed(key).map(|it| it.filter(|it| !it.is_empty()));
    for key in UNSUPPORTED_KEYS {
        if setting(key)?.is_some() {
            return Err(unsupported(format!("YARN's REST API cannot express {key}")));
        }
    }
    let to_scalar = |text: &Text| Scalar(text.clone());
    let tags = List(context.tags.iter().map(to_scalar).collect());
    let mut body = json!(Submission {
        application_id: Scalar(context.id.to_string().into()),
        application_name: to_scalar(&context.name),
        application_type: to_scalar(&context.application_type),
        queue: to_scalar(&context.queue),
        priority: Some(Scalar(context.priority)),
        max_app_attempts: Scalar(context.max_attempts.into()),
        cancel_tokens_when_complete: Some(Scalar(context.cancel_tokens_when_complete)),
        unmanaged: Scalar(false),
        resource: rest::Resource {
            memory: Scalar(context.master_resource.memory_mb),
            v_cores: Scalar(context.master_resource.vcores),
        },
        am_container_spec: build_container_spec(context, conf)?,
        application_tags: (!context.tags.is_empty()).then_some(Tags { tag: tags }),
        reservation_id: context.reservation.map(|it| Scalar(it.to_string().into())),
        app_node_label_expression: context.node_label_expression.clone().map(Scalar),
        am_container_node_label_expression: setting("mapreduce.job.am.node-label-expression")?,
    });
    let empty_map = json!({ "entry": [] });
    rest::remove_fields(&mut body, &|value| value.is_null() || *value == empty_map);
    Ok(body)
}

fn build_container_spec(
    context: &SubmissionContext,
    conf: &Configuration,
) -> Result<ContainerSpec> {
    let cache = launch::read_cache_entries(conf)?;
    let mut by_name: Map<&str, Vec<&CacheEntry>> = Map::default();
    cache.iter().for_each(|entry| by_name.entry(&entry.link).or_default().push(entry));
    let is_jar_public = conf.get_bool("mapreduce.job.jobjar.visibility", false)?;
    let resources = context.local_resources.iter().map(|it| {
        // The later of two entries with the same file and link name takes precedence.
        let mut entries = by_name.get(it.name.as_str()).into_iter().flatten().rev();
        let (kind, visibility) = match entries.find(|entry| entry.matches_path(&it.path)) {
            Some(entry) => (
                if entry.is_archive { "ARCHIVE" } else { "FILE" },
                if entry.is_public { "PUBLIC" } else { "PRIVATE" },
            ),
            None if it.name != "job.jar" => ("FILE", "APPLICATION"),
            // The ResourceManager drops a pattern that comes over REST, so nodes unpack all of it.
            None => ("PATTERN", if is_jar_public { "PUBLIC" } else { "APPLICATION" }),
        };
        let resource = rest::LocalResource {
            resource: Scalar(it.path.to_uri().into()),
            kind: Scalar(kind.into()),
            visibility: Scalar(visibility.into()),
            size: Scalar(it.size.cast_signed()),
            timestamp: Scalar(it.mtime.0.cast_signed()),
        };
        (it.name.as_str(), resource)
    });
    let credentials = &context.credentials;
    let tokens = credentials
        .tokens()
        .map(|(alias, token)| (alias.to_owned(), Scalar(token.to_url_string().into())));
    let secrets = credentials.secret_keys().map(|(alias, key)| {
        (alias.to_owned(), Scalar(BASE64_STANDARD.encode(key.expose()).into()))
    });
    let acls = [
        ("VIEW_APP", conf.get_or("mapreduce.job.acl-view-job", " ")?),
        ("MODIFY_APP", conf.get_or("mapreduce.job.acl-modify-job", " ")?),
    ];
    Ok(ContainerSpec {
        local_resources: resources.collect(),
        credentials: rest::Credentials { tokens: tokens.collect(), secrets: secrets.collect() },
        commands: Commands { command: vec![launch::build_command(conf)?] },
        environment: launch::build_environment(conf, &cache)?.into_iter().collect(),
        application_acls: acls.into_iter().collect(),
    })
}
