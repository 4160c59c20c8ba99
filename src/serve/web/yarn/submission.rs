//! Decodes an application submission.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::percent_decode_str;

use super::error::{RestError, RestResult};
use crate::cluster::Setup;
use crate::cluster::operations::resource_manager::check_configured_allocation;
use crate::hadoop::{
    Credentials, Error, LocalResource, Path, Resource, Secret, SubmissionContext, Text, Timestamp,
    Token,
};
use crate::protocol::rest::{self, Entry, Scalar, Submission};

pub(super) fn decode_submission(body: Submission, setup: &Setup) -> RestResult<SubmissionContext> {
    let Scalar(id) = body.application_id;
    let id = (id.parse())
        .map_err(|_| RestError::bad_request(format!("Could not parse application id {id}")))?;
    if body.unmanaged.0 {
        return Err(Error::not_simulated("unmanaged application masters").into());
    }
    let master_resource =
        Resource { memory_mb: body.resource.memory.0, vcores: body.resource.v_cores.0 };
    check_configured_allocation(setup, master_resource)
        .map_err(|error| RestError::bad_request(error.message()))?;
    let resources = body.am_container_spec.local_resources.entry.0.into_iter();
    let tags = body.application_tags.unwrap_or_default().tag.0.into_iter();
    let tags: BTreeSet<Text> = tags.map(|tag| tag.0.to_lowercase().into()).collect();
    Ok(SubmissionContext {
        id,
        name: body.application_name.0,
        queue: Some(body.queue.0.trim()).filter(|it| !it.is_empty()).unwrap_or("default").into(),
        application_type: SubmissionContext::truncate_type(&body.application_type.0),
        master_resource,
        max_attempts: body.max_app_attempts.0.try_into().unwrap_or(0),
        local_resources: resources.map(decode_local_resource).collect::<RestResult<_>>()?,
        credentials: decode_credentials(body.am_container_spec.credentials)?,
        cancel_tokens_when_complete: body.cancel_tokens_when_complete.is_none_or(|it| it.0),
        tags: Vec::from_iter(tags),
        reservation: body.reservation_id.map(|it| it.0.parse()).transpose()?,
        priority: body.priority.map_or(-1, |it| it.0),
        node_label_expression: Some(body.app_node_label_expression.unwrap_or_default().0),
        job_conf: None,
    })
}

fn decode_local_resource(entry: Entry<rest::LocalResource>) -> RestResult<LocalResource> {
    let Entry { key: Scalar(name), value } = entry;
    let enum_fields = [
        ("type", value.kind, ["FILE", "ARCHIVE", "PATTERN"]),
        ("visibility", value.visibility, ["PUBLIC", "PRIVATE", "APPLICATION"]),
    ];
    for (field, Scalar(actual), constants) in enum_fields {
        if !constants.contains(&actual.as_str()) {
            let message = format!("Null resource {field} for local resource {name}");
            let error = Error::new("java.lang.NullPointerException", message);
            return Err(RestError::Status(StatusCode::SERVICE_UNAVAILABLE, error));
        }
    }
    Ok(LocalResource {
        name,
        path: Path::parse(&percent_decode_str(&value.resource.0).decode_utf8_lossy())?,
        size: value.size.0.try_into().unwrap_or(0),
        mtime: Timestamp(value.timestamp.0.cast_unsigned()),
    })
}

fn decode_credentials(body: rest::Credentials) -> RestResult<Credentials> {
    let reject = |cause: &str| {
        RestError::bad_request(format!(
            "Could not parse credentials data; exception message = {cause}"
        ))
    };
    let mut credentials = Credentials::default();
    for Entry { key, value } in body.tokens.entry.0 {
        let token = Token::from_url_string(&value.0).map_err(|error| reject(error.message()))?;
        credentials.add_token(key.0, token);
    }
    for Entry { key, value } in body.secrets.entry.0 {
        let text = value.0.replace('+', "-").replace('/', "_");
        let bytes = (BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')))
            .map_err(|error| reject(&error.to_string()))?;
        credentials.add_secret_key(key.0, Secret::supplied(&bytes));
    }
    Ok(credentials)
}
