//! What holds of every submission: clean-up, output rejection, provider order and splits.

use std::sync::{Arc, Mutex};

use mrsim::client::YarnProvider;
use mrsim::hadoop::{Configuration, Error, Result, Text};
use mrsim::ports::{Provider, Runner, Session, async_trait};
use mrsim::trace::Actor;
use mrsim::{Call, ClientMode, Fault, FileSpec, JobSpec, Run, Scenario, Verdict};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::fixtures::{one_job, path, seeded_config};
use crate::generated::{list_client_calls, picks, run_with_picks, scenario};

fn client() -> impl Strategy<Value = ClientMode> {
    select(&[ClientMode::Hadoop, ClientMode::Hardened][..])
}

/// Reads the disks directly, so that it is independent of the invariant that it is compared with.
fn has_job_dir(run: &Run) -> bool {
    let mut paths = [false, true].into_iter().flat_map(|local| run.cluster().disk(local).paths());
    paths.any(|path| path.contains("/.staging/job_"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Accepts,
    Declines,
    Fails,
}

/// The providers that were asked, and the address that each was given.
type ProviderCalls = Arc<Mutex<Vec<(usize, Option<Text>)>>>;

struct Scripted(usize, Answer, ProviderCalls);

#[async_trait]
impl Provider for Scripted {
    fn name(&self) -> Text {
        format!("own-{}", self.0).into()
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        self.2.lock().unwrap().push((self.0, address));
        match self.1 {
            Answer::Declines => Ok(None),
            Answer::Fails => Err(Error::io(format!("own-{} is broken", self.0))),
            Answer::Accepts => {
                conf.set("mapreduce.framework.name", "yarn");
                YarnProvider.create(session, None, conf).await
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded_config(128))]

    #[test]
    fn a_failed_submission_leaves_no_job_directory(
        scenario in scenario(), client in client(), seed: u64, pick: Index,
    ) {
        let plan = scenario.client(client).plan().unwrap();
        let mut calls = list_client_calls(&plan.run(seed, &[]));
        calls.truncate(calls.iter().position(|(call, _)| *call == Call::RunnerSubmitJob).unwrap() + 1);
        let (call, nth) = *pick.get(&calls);
        let run = plan.run(seed, &[Fault::on(call).from(nth).error().message("the first cause")]);
        let job = &run.jobs()[0];
        prop_assume!(!job.accepted);
        prop_assert!(job.error.as_ref().unwrap().mentions("the first cause"), "{run:?}");
        prop_assert!(!has_job_dir(&run), "{run:?}");
        // Hadoop changes a split file's attributes before it takes care to close it.
        let may_leak = client == ClientMode::Hadoop
            && matches!(call, Call::FsSetPermission | Call::FsSetReplication);
        prop_assert!(run.violated().iter().all(|name| may_leak && *name == "closed-streams"), "{run:?}");
    }

    #[test]
    fn under_any_faults_a_job_directory_is_deleted_flagged_or_named_in_the_error(
        scenario in scenario(), client in client(), seed: u64, picks in picks(3),
    ) {
        let (run, faults) = run_with_picks(&scenario.clone().client(client), seed, &picks);
        let job = &run.jobs()[0];
        let is_over = job.told.is_some() && job.state.is_none_or(|state| state.is_final());
        let is_reported = run.violated().contains(&"staging-cleanup");
        let is_named = run.trace_text().lines().any(|line| line.contains("is told") && line.contains("/.staging/job_"))
            || job.error.as_ref().is_some_and(|error| error.mentions("/.staging/job_"));
        match is_over && has_job_dir(&run) {
            true => prop_assert!(is_reported || is_named, "{faults:?}\n{run:?}"),
            false => prop_assert!(!is_reported, "{faults:?}\n{run:?}"),
        }
    }

    #[test]
    fn an_existing_or_unset_output_is_refused_before_any_id_or_write(
        scenario in scenario(), client in client(), seed: u64, form in 0..4, picks in picks(2), faulty: bool,
    ) {
        let kept = ["/out", "/out/old", "/user/alice/out/old", "/elsewhere"][form as usize];
        let mut scenario = scenario.client(client).entry(FileSpec::text(kept, "precious"));
        scenario.jobs[0].output =
            [Some("/out"), Some("hdfs://sim:8020/out/"), Some("out"), None][form as usize].map(Text::from);
        let (run, _) = run_with_picks(&scenario, seed, if faulty { &picks } else { &[] });
        for (_, event, record) in run.trace().calls() {
            let takes_id = matches!(record.call, Call::RunnerNewJobId | Call::RmNewApplication);
            prop_assert!(matches!(event.actor, Actor::Client(_)) && !takes_id && !record.call.is_write());
        }
        prop_assert_eq!(run.cluster().hdfs().content(&path(kept)).unwrap().size(), 8);
        if !faulty {
            let class = if form < 3 { "FileAlreadyExistsException" } else { "InvalidJobConfException" };
            prop_assert!(run.jobs()[0].error.as_ref().unwrap().class().ends_with(class), "{run:?}");
            prop_assert_eq!(run.violations(), []);
        }
    }

    #[test]
    fn providers_are_asked_in_order_until_one_accepts(
        answers in prop::collection::vec(select(&[Answer::Accepts, Answer::Declines, Answer::Fails, Answer::Fails][..]), 4),
        order in Just(vec![0, 1, 2, 3, 4, 5]).prop_shuffle(),
        count in 0..=6_usize,
        framework in select(&["yarn", "local", "other"][..]),
        address in prop::option::of(Just(Text::from("tracker.sim:8021"))),
        client in client(),
    ) {
        const YARN: usize = 4;
        const LOCAL: usize = 5;
        let (calls, order) = (ProviderCalls::default(), &order[..count]);
        let mut scenario = one_job().client(client).conf("mapreduce.framework.name", framework);
        scenario.address = address.clone();
        for (number, answer) in answers.iter().enumerate() {
            scenario = scenario.provider(Scripted(number, *answer, calls.clone()));
        }
        let names = ["own-0", "own-1", "own-2", "own-3", "yarn", "local"];
        let run = scenario.providers(order.iter().map(|it| names[*it])).run(0).unwrap();

        let winner = order.iter().position(|provider| match *provider {
            YARN => framework == "yarn",
            LOCAL => framework == "local" && address.is_none(),
            own => answers[own] == Answer::Accepts,
        });
        let own = order[..winner.map_or(count, |index| index + 1)].iter().filter(|it| **it < YARN);
        let expected: Vec<_> = own.clone().map(|number| (*number, address.clone())).collect();
        prop_assert_eq!(&*calls.lock().unwrap(), &expected);
        prop_assert_eq!(run.violations(), []);
        let job = &run.jobs()[0];
        if let Some(index) = winner {
            prop_assert_eq!(job.told, Some(Verdict::Success));
            prop_assert_eq!(job.id.unwrap().to_string().contains("local"), order[index] == LOCAL);
        } else {
            let error = job.error.as_ref().unwrap();
            prop_assert!(error.message().starts_with("Cannot initialize Cluster"));
            let causes = error.suppressed().iter().map(|failure| failure.cause().unwrap().message());
            let broken = own.filter(|it| answers[**it] == Answer::Fails);
            prop_assert_eq!(
                causes.collect::<Vec<_>>(),
                broken.map(|number| format!("own-{number} is broken")).collect::<Vec<_>>()
            );
        }
    }

    #[test]
    fn splits_cover_their_input_exactly(
        files in prop::collection::vec((0..4000_u64, 50..1500_u64, select(&["txt", "txt", "gz", "bz2"][..])), 1..6),
        min in 0..600_u64,
        max in prop::option::of(40..2000_u64),
        old_api_maps in prop::option::of(1..40_u32),
        scale in select(&[1, 1_000_003, 1 << 34][..]),
    ) {
        let mut job = JobSpec::new("job").input("/in").output("/out");
        job = job.conf("mapreduce.input.fileinputformat.split.minsize", min * scale);
        if let Some(max) = max {
            job = job.conf("mapreduce.input.fileinputformat.split.maxsize", max * scale);
        }
        if let Some(maps) = old_api_maps {
            job = job.conf("mapred.mapper.class", "my.Mapper").conf("mapreduce.job.maps", maps);
        }
        let mut scenario = Scenario::yarn().submit_only().job(job).file("/in/_hidden", 9);
        for (n, (size, block, suffix)) in files.iter().enumerate() {
            let file = FileSpec::sparse(format!("/in/{n}.{suffix}"), size * scale);
            scenario = scenario.entry(file.block_size(block * scale).hosts(["h1"]));
        }
        let run = scenario.run(0).unwrap();
        let splits = run.jobs()[0].staging.as_ref().unwrap().splits().unwrap();

        prop_assert!(splits.is_sorted_by(|one, next| one.length >= next.length));
        let mut accounted_for = 0;
        for (n, (size, _, suffix)) in files.iter().enumerate() {
            let own = splits.iter().filter(|split| split.path.name() == format!("{n}.{suffix}"));
            let mut own: Vec<_> = own.map(|split| (split.start, split.length)).collect();
            own.sort_unstable();
            let end = own.iter().try_fold(0, |end, (start, length)| (*start == end).then_some(end + length));
            prop_assert_eq!(end, Some(size * scale), "{:?}", own);
            let is_whole = *size == 0 || *suffix == "gz";
            let are_valid = if is_whole { own.len() == 1 } else { own.iter().all(|(_, length)| *length > 0) };
            prop_assert!(are_valid, "{own:?}");
            accounted_for += own.len();
        }
        prop_assert_eq!(accounted_for, splits.len());
    }
}
