//! Choosing a runner, and Hadoop's two providers.

use std::sync::Arc;

use super::policy::{Policies, RetryPolicy};
use super::yarn::{self, FRAMEWORK, YarnRunner};
use crate::hadoop::{Configuration, Error, Key, Result, Text};
use crate::log;
use crate::ports::{Provider, Runner, Session, async_trait};
use crate::trace::{ClientEvent, ProviderAnswer, ProviderAttempt};

const LOGGER: &str = "mapreduce.Cluster";
const MAPS: Key = Key::new("mapreduce.job.maps");

/// Takes jobs whose `mapreduce.framework.name` is exactly `yarn`. It ignores the address.
#[derive(Clone, Copy, Debug, Default)]
pub struct YarnProvider;

#[async_trait]
impl Provider for YarnProvider {
    fn name(&self) -> Text {
        Text::new_static("org.apache.hadoop.mapred.YarnClientProtocolProvider")
    }

    async fn create(
        &self,
        session: &Session,
        _address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        if !yarn::is_framework(conf)? {
            return Ok(None);
        }
        Ok(Some(Arc::new(YarnRunner::new(session, Policies::for_session(session), conf)?)))
    }
}

/// Takes jobs whose `mapreduce.framework.name` is `local` or unset, unless an address is given.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalProvider;

#[async_trait]
impl Provider for LocalProvider {
    fn name(&self) -> Text {
        Text::new_static("org.apache.hadoop.mapred.LocalClientProtocolProvider")
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        if address.is_some() || conf.get_or(FRAMEWORK, "local")? != "local" {
            return Ok(None);
        }
        conf.set_long(MAPS, 1);
        session.connector.local_runner(&session.user, conf).map(Some)
    }
}

/// Returns the runner of the first provider that accepts `conf`. If `providers` is `None`, tries
/// Hadoop's defaults.
pub(super) async fn select_runner(
    session: &Session,
    retry: RetryPolicy,
    providers: Option<&[Arc<dyn Provider>]>,
    address: Option<&Text>,
    conf: &mut Configuration,
) -> Result<Arc<dyn Runner>> {
    const DEFAULT_PROVIDERS: [&dyn Provider; 2] = [&YarnProvider, &LocalProvider];
    if let Some(address) = address.cloned() {
        log!(session, Info, LOGGER, "Initializing cluster for Job Tracker={address}");
    }
    let count = providers.map_or(DEFAULT_PROVIDERS.len(), <[_]>::len);
    let mut failures = Vec::new();
    for position in 0..count {
        let provider =
            providers.map_or_else(|| DEFAULT_PROVIDERS[position], |list| &*list[position]);
        let name = provider.name();
        let logged_name = name.clone();
        log!(session, Debug, LOGGER, "Trying ClientProtocolProvider : {logged_name}");
        let create = provider.create(session, address.cloned(), conf);
        let answer = retry.call_once(&*session.clock, "the provider", create).await;
        let to_u16 = |number| u16::try_from(number).unwrap_or(u16::MAX);
        session.events.emit(ClientEvent::Provider(ProviderAttempt {
            position: to_u16(position),
            of: to_u16(count),
            answer: match &answer {
                Ok(Some(_)) => ProviderAnswer::Picked,
                Ok(None) => ProviderAnswer::Declined,
                Err(error) => ProviderAnswer::Failed(error.clone()),
            },
        }));
        match answer {
            Ok(Some(runner)) => {
                log!(session, Debug, LOGGER, "Picked {name} as the ClientProtocolProvider");
                return Ok(runner);
            }
            Ok(None) => log!(
                session,
                Debug,
                LOGGER,
                "Cannot pick {name} as the ClientProtocolProvider - returned null protocol"
            ),
            Err(error) => {
                let message = format!("Failed to use {name} due to error: ");
                failures.push(Error::io(&message).caused_by(error.clone()));
                log!(session, Info, LOGGER, "{message}");
                log!(session, Stderr, LOGGER, "{error:#}");
            }
        }
    }
    let error = Error::io(format!(
        "Cannot initialize Cluster. Please check your configuration for {FRAMEWORK} and the \
         correspond server addresses."
    ));
    Err(failures.into_iter().fold(error, Error::suppressing))
}
