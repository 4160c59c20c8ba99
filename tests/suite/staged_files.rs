//! The master runs what is in the job directory, in whichever form it is kept.

use mrsim::hadoop::{Content, CreateOptions, JobState, Result};
use mrsim::scenario::Launch;
use mrsim::{Call, Fault, Run, Verdict};

use crate::fixtures::{JOB_DIR, cluster, job, path, secs};

const READ_BY_THE_MASTER: &[&str] = &["job.xml", "job.split", "job.splitmetainfo"];

/// Maps a staged file's content to its replacement. `None` deletes the file.
type Change = fn(Content) -> Option<Content>;

async fn rewrite(launch: &Launch, names: &[&str], change: Change) -> Result<()> {
    let session = launch.client().session();
    let fs = session.file_system(&path("/"), &launch.conf())?;
    for file in names.iter().map(|name| path(JOB_DIR).child(name)) {
        match change(fs.open(&file).await?) {
            Some(content) => {
                fs.close(&fs.create(&file, CreateOptions::default()).await?, content).await?
            }
            None => drop(fs.delete(&file, false).await?),
        }
    }
    Ok(())
}

/// Applies `change` to the staged files after `delay_secs` seconds. The job is submitted after ten.
fn run_with_change(names: &'static [&str], delay_secs: u64, change: Change) -> Run {
    let job = job().reduces(3).conf("my.text", "<a> & \"é\" ${user.name}");
    let scenario = cluster().job(job).fault(Fault::on(Call::RunnerSubmitJob).delay(secs(10)));
    let scenario = scenario.launch_with(move |launch| async move {
        let modify = async {
            launch.client().session().clock.sleep(secs(delay_secs)).await;
            rewrite(&launch, names, change).await.unwrap();
        };
        tokio::join!(launch.define().await?.wait_for_completion(true), modify).0
    });
    scenario.run(0).unwrap()
}

#[test]
fn typed_content_and_its_bytes_give_the_same_run() {
    let typed = run_with_change(READ_BY_THE_MASTER, 5, |content| {
        assert!(matches!(
            content,
            Content::Conf(_) | Content::SplitFile(_) | Content::SplitMeta(_)
        ));
        Some(content)
    });
    let bytes =
        run_with_change(READ_BY_THE_MASTER, 5, |it| Some(Content::Bytes(it.to_bytes().unwrap())));
    assert!(
        typed.passed() && typed.cluster().hdfs().exists(&path("/out/part-r-00002")),
        "{typed:?}"
    );
    assert_eq!(format!("{bytes:?}"), format!("{typed:?}"));
    assert_eq!(bytes.hash(), typed.hash());
}

#[test]
fn a_damaged_file_fails_the_job() {
    let truncated: Change = |it| Some(Content::Bytes(it.to_bytes().unwrap().slice(..12)));
    for names in READ_BY_THE_MASTER.chunks(1) {
        for change in [truncated, |it| Some(Content::Sparse(it.size()))] {
            let run = run_with_change(names, 5, change);
            let job = &run.jobs()[0];
            assert_eq!(
                (job.state, job.told),
                (Some(JobState::Failed), Some(Verdict::Failure)),
                "{run:?}"
            );
        }
    }
}

#[test]
fn a_file_that_is_removed_or_replaced_before_the_master_starts_fails_the_job() {
    for names in READ_BY_THE_MASTER.chunks(1).chain([&["job.jar"][..]]) {
        for (change, reason) in
            [((|_| None) as Change, "does not exist"), (Some, "changed on src filesystem")]
        {
            let run = run_with_change(names, 11, change);
            assert_eq!(run.jobs()[0].state, Some(JobState::Failed), "{run:?}");
            assert!(
                run.log().contains(reason) && run.violated().contains(&"live-staging"),
                "{run:?}"
            );
        }
    }
}
