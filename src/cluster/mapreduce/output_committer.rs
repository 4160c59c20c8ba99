//! The file operations of Hadoop's `FileOutputCommitter`.

use crate::cluster::file_client::{FileClient, FileSystems, is_local};
use crate::hadoop::{
    Configuration, Content, Error, FileDefaults, Key, Mode, Path, Result, TaskAttemptId, TaskId,
    push_padded,
};

const OUTPUT_DIRECTORY: Key = Key::new("mapreduce.output.fileoutputformat.outputdir");
const NEW_API: Key = Key::new("mapred.mapper.new-api");
const ALGORITHM: Key = Key::new("mapreduce.fileoutputcommitter.algorithm.version");
const MARK_SUCCESS: Key = Key::new("mapreduce.fileoutputcommitter.marksuccessfuljobs");

#[derive(Clone, Debug)]
pub(super) struct OutputCommitter {
    pub(super) directory: Path,
    /// `_temporary/<master attempt>`; the local runner uses 0 as the attempt.
    attempt_directory: Path,
    /// Algorithm 1: tasks commit into `attempt_directory`, and the job's commit moves their files.
    commits_in_two_phases: bool,
    marks_success: bool,
    uses_new_api: bool,
    defaults: FileDefaults,
}

impl OutputCommitter {
    /// `None` if `conf` has no output directory.
    pub(super) fn new(
        conf: &Configuration,
        master_attempt: u32,
        file_systems: &FileSystems,
    ) -> Result<Option<Self>> {
        let Some(directory) = conf.get(OUTPUT_DIRECTORY)? else { return Ok(None) };
        let directory = file_systems.qualify(&Path::parse(&directory)?);
        Ok(Some(Self {
            attempt_directory: get_attempt_directory(&directory, master_attempt),
            commits_in_two_phases: match conf.get_int(ALGORITHM, 2)? {
                1 => true,
                2 => false,
                _ => return Err(Error::io("Only 1 or 2 algorithm version is supported")),
            },
            marks_success: conf.get_bool(MARK_SUCCESS, true)?,
            uses_new_api: conf.get_bool(NEW_API, false)?,
            defaults: FileDefaults::new(conf, is_local(&directory))?,
            directory,
        }))
    }

    pub(super) fn set_up_job(&self, files: &mut FileClient) -> Result<()> {
        files.create_directories(&self.attempt_directory, Mode(0o777).masked(self.defaults.umask))
    }

    /// Writes the part file of `attempt`, and commits it.
    pub(super) fn commit_task(
        &self,
        attempt: TaskAttemptId,
        content: &Content,
        files: &mut FileClient,
    ) -> Result<()> {
        let name = self.format_part_name(attempt.task);
        let work_directory = self.attempt_directory.child("_temporary").child(&attempt.to_text());
        let file = work_directory.child(&name);
        files.write_file(&file, content, self.defaults)?;
        if self.commits_in_two_phases {
            let task_directory = self.attempt_directory.child(&attempt.task.to_string());
            replace_path(&work_directory, &task_directory, files)
        } else {
            replace_path(&file, &self.directory.child(&name), files)
        }
    }

    /// `tasks` are those that wrote a part file, each with the master attempt that ran it.
    pub(super) fn commit_job(
        &self,
        tasks: impl Iterator<Item = (TaskId, u32)>,
        files: &mut FileClient,
    ) -> Result<()> {
        if self.commits_in_two_phases {
            for (task, master_attempt) in tasks {
                let attempt_directory = match self.attempt_directory.name() {
                    "0" => self.attempt_directory.clone(),
                    _ => get_attempt_directory(&self.directory, master_attempt),
                };
                let name = self.format_part_name(task);
                let source = attempt_directory.child(&task.to_string()).child(&name);
                replace_path(&source, &self.directory.child(&name), files)?;
            }
        }
        self.delete_temporary_directory(files)?;
        if self.marks_success {
            files.write_file(
                &self.directory.child("_SUCCESS"),
                &Content::Sparse(0),
                self.defaults,
            )?;
        }
        Ok(())
    }

    pub(super) fn delete_temporary_directory(&self, files: &mut FileClient) -> Result<bool> {
        files.delete_recursively(&self.directory.child("_temporary"))
    }

    /// `part-r-00000`, or `part-00000` with the old API.
    fn format_part_name(&self, task: TaskId) -> String {
        let mut name = String::from("part-");
        if self.uses_new_api {
            name.extend([task.kind.letter(), '-']);
        }
        push_padded(&mut name, task.index, 5);
        name
    }
}

fn get_attempt_directory(output_directory: &Path, master_attempt: u32) -> Path {
    output_directory.child("_temporary").child(&master_attempt.to_string())
}

fn replace_path(source: &Path, destination: &Path, files: &mut FileClient) -> Result<()> {
    if files.exists(destination) {
        files.delete_recursively(destination)?;
    }
    match files.rename(source, destination)? {
        true => Ok(()),
        false => Err(Error::io(format!("Failed to rename {source} to {destination}"))),
    }
}
