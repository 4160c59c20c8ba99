//! How a client obtains a runner.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Runner, Session};
use crate::hadoop::{Configuration, Result, Text};

/// Hadoop's `ClientProtocolProvider`: offers a runner for the jobs that are meant for it.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait Provider: Send + Sync {
    /// The name in log lines; Hadoop's own providers give their Java class.
    fn name(&self) -> Text;

    /// A runner, or `None` to let the next provider try.
    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>>;
}
