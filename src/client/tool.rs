//! Programs that take Hadoop's generic options.

use super::GenericOptions;
use crate::hadoop::{Configuration, Result};
use crate::ports::{Session, async_trait};

/// A program that a [`ToolRunner`] starts.
#[async_trait]
pub trait Tool: Send {
    /// Does the work and gives the exit status. The generic options are already in `conf`, and
    /// `args` are the arguments that follow them.
    async fn run(
        &mut self,
        session: &Session,
        conf: Configuration,
        args: Vec<String>,
    ) -> Result<i32>;
}

/// Runs a [`Tool`] after applying the [generic options](GenericOptions) of its command line.
///
/// ```
/// use mrsim::client::{Tool, ToolRunner};
/// use mrsim::hadoop::{Configuration, Result};
/// use mrsim::ports::{Session, async_trait};
///
/// struct CountReduces;
///
/// #[async_trait]
/// impl Tool for CountReduces {
///     async fn run(&mut self, _: &Session, conf: Configuration, _: Vec<String>) -> Result<i32> {
///         conf.get_int("mapreduce.job.reduces", 1)
///     }
/// }
///
/// async fn launch(session: &Session) -> Result<i32> {
///     let args = ["-D", "mapreduce.job.reduces=3", "/data/in"];
///     ToolRunner::new(session, Configuration::new()).run(&mut CountReduces, &args).await
/// }
/// ```
pub struct ToolRunner<'a> {
    session: &'a Session,
    conf: Configuration,
}

impl<'a> ToolRunner<'a> {
    /// A runner whose options are applied over `conf`.
    pub fn new(session: &'a Session, conf: Configuration) -> Self {
        Self { session, conf }
    }

    /// The tool's exit status. Its user holds any tokens from `-tokenCacheFile`.
    pub async fn run(
        mut self,
        tool: &mut dyn Tool,
        args: &[impl AsRef<str> + Sync],
    ) -> Result<i32> {
        let options = GenericOptions::parse(self.session, &mut self.conf, args).await?;
        let session = self.session.do_as(options.user_with_credentials(&self.session.user));
        tool.run(&session, self.conf, options.remaining).await
    }
}
