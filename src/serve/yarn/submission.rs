//! Decodes an application submission.

use crate::hadoop::{
    self, Credentials, Error, Path, Result, SubmissionContext, Text, Timestamp, class,
};
use crate::protocol::yarn::{LocalResource, NamedResource, ReservationId, Submission, Url};

impl Submission {
    pub(super) fn into_context(self) -> Result<SubmissionContext> {
        let id = self.id.ok_or_else(|| Error::new(class::YARN, "Invalid application id: null"))?;
        if self.unmanaged {
            let message = "mrsim does not simulate unmanaged application masters";
            return Err(Error::new(class::YARN, message).mark_unsimulated());
        }
        let requested = self.requests.into_iter().find_map(|request| request.capability);
        let master_resource = requested.or(self.resource).ok_or_else(|| {
            let message = "Invalid resource request, no resources requested";
            Error::new(class::INVALID_RESOURCE_REQUEST, message)
        })?;
        let credentials = match &*self.master.tokens {
            [] => Credentials::default(),
            tokens => {
                Credentials::decode(tokens).map_err(|error| Error::wrapping(class::YARN, error))?
            }
        };
        let resources = self.master.resources.into_iter().map(NamedResource::into_resource);
        Ok(SubmissionContext {
            job_conf: None,
            id: id.into(),
            name: self.name.into(),
            queue: self.queue.into(),
            application_type: SubmissionContext::truncate_type(&self.application_type),
            master_resource: master_resource.into(),
            max_attempts: self.max_attempts.try_into().unwrap_or(0),
            local_resources: resources.collect::<Result<_>>()?,
            credentials,
            cancel_tokens_when_complete: self.cancel_tokens_when_complete,
            tags: self.tags.into_iter().map(Text::from).collect(),
            reservation: self.reservation.map(|ReservationId { sequence, cluster_timestamp }| {
                hadoop::ReservationId { cluster_timestamp, sequence }
            }),
            priority: self.priority.value,
            node_label_expression: self.node_label_expression.map(Text::from),
        })
    }
}

impl NamedResource {
    fn into_resource(self) -> Result<hadoop::LocalResource> {
        let Self { name, resource: LocalResource { url, size, mtime } } = self;
        let url = url.ok_or_else(|| {
            Error::new(class::YARN, format!("Null resource URL for local resource {name}"))
        })?;
        Ok(hadoop::LocalResource {
            name: name.into(),
            path: url.to_path()?,
            size: size.try_into().unwrap_or(0),
            mtime: Timestamp(mtime.cast_unsigned()),
        })
    }
}

impl Url {
    fn to_path(&self) -> Result<Path> {
        let Self { scheme, host, port, file } = self;
        Path::parse(&match (scheme, host) {
            (Some(scheme), Some(host)) if *port > 0 => format!("{scheme}://{host}:{port}{file}"),
            (Some(scheme), Some(host)) => format!("{scheme}://{host}{file}"),
            (Some(scheme), None) => format!("{scheme}:{file}"),
            (None, _) => file.clone(),
        })
    }
}
