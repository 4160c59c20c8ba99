//! What `Job` logs, calls and returns while it watches a scripted job.

use mrsim::client::JobHandle;
use mrsim::hadoop::Result;
use mrsim::ports::ClientMode;
use mrsim::trace::{ReportedOutcome, Verdict};
use serde_json::json;

use super::scripted::{run_case, text};
use crate::{check_all, read_json, same};

async fn call(job: &mut JobHandle, mut call: &str) -> Result<bool> {
    if let Some(then) = call.strip_prefix("submit_then_") {
        job.submit().await?;
        call = then;
    }
    match call {
        "wait_verbose" => job.wait_for_completion(true).await,
        "wait_quiet" => job.wait_for_completion(false).await,
        "monitor" => job.monitor_and_print().await,
        "submit" => job.submit().await.map(|()| true),
        _ => panic!("unknown call {call}"),
    }
}

#[test]
fn monitoring_matches_hadoop() {
    check_all("monitor", |file| {
        let case = read_json(file);
        let ours = run_case(ClientMode::Hadoop, async |context| {
            let mut job = context.job("job", &case, String::new()).into();
            let result = call(&mut job, &text(&case["call"])).await;
            json!({
                "returned": result.as_ref().ok(),
                "error": result.as_ref().err().map(ToString::to_string),
                "calls": context.take_calls(),
                "log": context.log(|logger| (logger == "mapreduce.Job").then(|| logger.to_owned())),
            })
        });
        (["returned", "error", "calls", "log"].into_iter())
            .try_for_each(|field| same(field, &case["expected"][field], &ours[field]))
    });
}

#[test]
fn the_hardened_client_reports_the_true_verdict_where_hadoop_fails() {
    let [running, succeeded, failed] =
        ["RUNNING", "SUCCEEDED", "FAILED"].map(|it| json!({"state": it}));
    let fails = |call: &str| json!({"statuses": [running, succeeded], "throw": {call: "gone"}});
    let sets = |key: &str| json!({"statuses": [running, succeeded], "conf": {key: "nonsense"}});
    let cases = [
        (json!({"statuses": [{"throw": "reset"}, {"null": true}, succeeded]}), Verdict::Success),
        (json!({"statuses": [succeeded, failed]}), Verdict::Success),
        (json!({"statuses": [failed, succeeded]}), Verdict::Failure),
        (json!({"statuses": [running, succeeded], "submit_null": true}), Verdict::Success),
        (fails("submit_job"), Verdict::Success),
        (fails("task_events"), Verdict::Success),
        (fails("counters"), Verdict::Success),
        (fails("job_status"), Verdict::Unknown),
        (sets("mapreduce.client.output.filter"), Verdict::Success),
        (sets("mapreduce.client.progressmonitor.pollinterval"), Verdict::Success),
        (json!({"statuses": [{"null": true}]}), Verdict::Unknown),
        (json!({"statuses": [running]}), Verdict::Failure),
        (json!({"statuses": [running], "throw": {"kill_job": "gone"}}), Verdict::Unknown),
    ];
    for (script, verdict) in cases {
        let told = run_case(ClientMode::Hardened, async |context| {
            ReportedOutcome::waited(
                context.job("job", &script, String::new()).wait_for_completion(true).await,
            )
        });
        assert_eq!(told.verdict, verdict, "{script}: {:?}", told.error);
    }
}
