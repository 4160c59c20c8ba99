//! One of a scenario's jobs, as the code that launches it sees it.

use std::sync::Arc;

use super::JobSpec;
use crate::client::{Client, DraftJob, GenericOptions};
use crate::hadoop::{Configuration, Key, Path, Result, Text};

const CACHE_LISTS: [Key; 3] = [Key::new("tmpfiles"), Key::new("tmpjars"), Key::new("tmparchives")];

/// One of the scenario's jobs, handed to the code that launches it.
#[derive(Clone)]
pub struct Launch {
    pub(crate) spec: Arc<JobSpec>,
    pub(crate) client: Client,
    /// The scenario's configuration, without the job's own settings.
    pub(crate) base_conf: Configuration,
    /// Receives the configuration of each draft, to report what its submission changes.
    pub(crate) on_define: Option<Arc<DefineListener>>,
}

type DefineListener = dyn Fn(&Configuration) + Send + Sync;

impl Launch {
    /// The job as the scenario lists it.
    pub fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// A client as the job's user. Its session holds the clock and the filesystems.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The scenario's configuration with the job's own over it.
    pub fn conf(&self) -> Configuration {
        let mut conf = self.base_conf.clone();
        self.spec().conf.apply_to(&mut conf);
        conf
    }

    /// Does what a driver's `main` does before it submits. Each call gives a new draft.
    pub async fn define(&self) -> Result<DraftJob> {
        let (spec, mut conf) = (self.spec(), self.conf());
        let mut job = match &spec.args {
            None => self.client.job(conf),
            Some(args) => {
                let session = self.client.session();
                let options = Box::pin(GenericOptions::parse(session, &mut conf, args)).await?;
                self.client.do_as(options.user_with_credentials(&session.user)).job(conf)
            }
        };
        spec.name.iter().for_each(|name| job.set_name(name.clone()));
        spec.reduces.iter().for_each(|count| job.set_reduces(*count));
        spec.jar.iter().for_each(|jar| job.set_jar(jar.clone()));
        if let Some(reservation) = &spec.reservation {
            job.set_reservation(reservation.parse()?);
        }
        let inputs = spec.inputs.iter().map(|input| Path::parse(input));
        job.add_inputs(&inputs.collect::<Result<Vec<_>>>()?)?;
        if let Some(output) = &spec.output {
            job.set_output(&Path::parse(output)?)?;
        }
        for (key, uris) in CACHE_LISTS.into_iter().zip([&spec.files, &spec.libjars, &spec.archives])
        {
            if !uris.is_empty() {
                job.conf_mut().set(key, join_uris(uris));
            }
        }
        if let Some(on_define) = &self.on_define {
            on_define(job.conf());
        }
        Ok(job)
    }
}

/// Joins URIs with commas; a bare absolute path is on the client's own disk.
fn join_uris(uris: &[Text]) -> String {
    let get_scheme = |uri: &str| if uri.starts_with('/') { "file:" } else { "" };
    Vec::from_iter(uris.iter().map(|uri| [get_scheme(uri), uri].concat())).join(",")
}
