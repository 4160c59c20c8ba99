//! Whole logs, with their verdicts.

use mrsim::cluster::{Behavior, Ending};
use mrsim::{Call, Fault, FaultKind, Scenario};

use crate::fixtures::{
    assert_snapshot, behavior_ending_as, cluster, job, one_job, with_local_runner, without_timeouts,
};

macro_rules! logs {
    ($($name:ident: $scenario:expr,)*) => {$(
        #[test]
        fn $name() {
            let scenario: Scenario = $scenario;
            assert_snapshot(concat!("log_", stringify!($name)), &format!("{:?}", scenario.run(7).unwrap()));
        }
    )*};
}

logs! {
    success: one_job(),
    local: with_local_runner(one_job()),
    local_failure: with_local_runner(one_job()).behavior(behavior_ending_as(Ending::Failed)),
    task_failure: one_job().behavior(behavior_ending_as(Ending::Failed)),
    killed: one_job().behavior(behavior_ending_as(Ending::Killed)),
    master_failure: one_job().behavior(Behavior { master_failures: 2, ..Behavior::default() }),
    no_provider: one_job().conf("mapreduce.framework.name", "Yarn"),
    output_exists: one_job().file("/out/old", 1),
    input_missing: cluster().job(job().input("/missing")),
    unknown_queue: cluster().job(job().queue("nope")),
    staging_failure: one_job().fault(Fault::on(Call::FsCreate).path("**/job.xml").error()),
    lost_submit_reply: one_job().fault(Fault::on(Call::RunnerSubmitJob).lose_reply()),
    hang: without_timeouts(one_job()).fault(Fault::on(Call::FsClose).nth(2).does(FaultKind::Hang)),
    name_node_timeout: one_job().fault(Fault::on(Call::FsClose).nth(2).does(FaultKind::Hang)),
    outcome_unknown: one_job().hardened().fault(Fault::on(Call::RunnerJobStatus).error()),
}
