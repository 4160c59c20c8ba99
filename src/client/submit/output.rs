//! The job's output directory, which must be named and must not exist.

use super::files::get_status_if_exists;
use super::formats::{Api, writes_files};
use super::submitter::{NEW_API_MAPPER, Submitter};
use crate::client::api::REDUCES;
use crate::hadoop::{Configuration, Error, Key, Path, Result, class};
use crate::ports::Session;

const OUTPUT_DIR: Key = Key::new("mapreduce.output.fileoutputformat.outputdir");
const NEW_API_REDUCER: Key = Key::new("mapred.reducer.new-api");

/// Names the output directory, as `FileOutputFormat.setOutputPath` does.
pub(crate) fn set_output_path(
    session: &Session,
    conf: &mut Configuration,
    dir: &Path,
) -> Result<()> {
    let fs = session.file_system(dir, conf).map_err(|error| {
        if error.is_io() { Error::wrapping(class::RUNTIME, error) } else { error }
    })?;
    conf.set(OUTPUT_DIR, &fs.qualify(dir));
    Ok(())
}

/// The output directory as configured, and whether submitting will check it.
pub(crate) fn read_output_settings(conf: &Configuration) -> (Option<Path>, bool) {
    let dir = conf.get(OUTPUT_DIR).ok().flatten().and_then(|dir| Path::parse(&dir).ok());
    let is_checked = get_output_phase(conf).is_ok_and(|(api, map_only)| {
        writes_files(api, conf) == Ok(true) && (dir.is_some() || api == Api::New || !map_only)
    });
    (dir, is_checked)
}

/// The API of the phase that writes the output, and whether that is the map phase.
fn get_output_phase(conf: &Configuration) -> Result<(Api, bool)> {
    let map_only = conf.get_int(REDUCES, 1)? == 0;
    Ok((Api::from_flag(if map_only { NEW_API_MAPPER } else { NEW_API_REDUCER }, conf)?, map_only))
}

impl Submitter<'_> {
    pub(super) async fn check_output(&mut self) -> Result<()> {
        let Some(dir) = self.resolve_output_dir()? else { return Ok(()) };
        let fs = self.session.file_system(&dir, self.conf)?;
        self.collector.ensure_delegation_token(&*fs, self.conf).await?;
        if get_status_if_exists(&*fs, &dir).await?.is_some() {
            let message = format!("Output directory {dir} already exists");
            return Err(Error::new(class::OUTPUT_EXISTS, message));
        }
        Ok(())
    }

    /// The directory that the job will write, if it writes one.
    fn resolve_output_dir(&mut self) -> Result<Option<Path>> {
        let (api, map_only) = get_output_phase(self.conf)?;
        if !writes_files(api, self.conf)? {
            return Ok(None);
        }
        let unset = |message| Err(Error::new(class::INVALID_JOB_CONF, message));
        match (self.conf.get(OUTPUT_DIR)?, api) {
            (None, Api::New) => unset("Output directory not set."),
            (None, Api::Old) if map_only => Ok(None),
            (None, Api::Old) => unset("Output directory not set in JobConf."),
            (Some(dir), Api::New) => Path::parse(&dir).map(Some),
            (Some(dir), Api::Old) => {
                let dir = Path::parse(&dir)?;
                let dir = self.session.file_system(&dir, self.conf)?.qualify(&dir);
                self.resolve_working_dir()?;
                self.conf.set(OUTPUT_DIR, &dir);
                Ok(Some(dir))
            }
        }
    }
}
