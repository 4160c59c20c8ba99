//! Which jobs a provider takes.

use crate::hadoop::{Configuration, Text};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::environment::{FRAMEWORK, set_staging_root};
use crate::verify::result::{CheckResult, ensure, stubbed};

define_checks! {
    required "provider/accepts-own-name" => check_accepts_own_name, "Cluster.initialize",
        "Gives a runner for its own framework name.";
    required "provider/declines-foreign-name" => check_declines_foreign_name, "Cluster.initialize",
        "Answers null for any other name, even one that contains its own.";
    required "provider/declines-hadoops-names" => check_declines_hadoops_names, "Cluster.initialize",
        "Leaves `yarn`, `local` and `classic` to their providers: the first that accepts wins.";
    required "provider/declines-unset-name" => check_declines_unset_name, "LocalClientProtocolProvider.create",
        "Answers null if the name is unset, which means `local`.";
    required "provider/declines-after-accepting" => check_declines_after_accepting, "Cluster.initialize",
        "Still declines a foreign name once it has made a runner: one provider serves a whole JVM.";
    required "provider/address-form" => check_address_form, "ClientProtocolProvider.create(InetSocketAddress, Configuration)",
        "With an address and its own name, gives a working runner or null.";
    required "provider/address-form-declines" => check_address_form_declines, "ClientProtocolProvider.create(InetSocketAddress, Configuration)",
        "With an address and a foreign name, answers null.";
    optional "provider/declining-changes-nothing" => check_declining_changes_nothing, "Cluster.initialize",
        "Leaves the configuration alone when it declines: the next provider gets the same object.";
    optional "provider/follows-configuration" => check_follows_configuration, "ClientProtocolProvider.create",
        "Makes each runner from the configuration that it is given, not from an earlier one.";
}

const FOREIGN: &str = "someone-else";

fn build_conf(context: &CheckContext, name: Option<&str>) -> Configuration {
    let mut conf = context.env.conf.clone();
    match name {
        Some(name) => conf.set(FRAMEWORK, name),
        None => conf.unset(FRAMEWORK),
    }
    conf
}

async fn assert_declines(
    context: &CheckContext,
    address: Option<Text>,
    name: Option<&str>,
) -> CheckResult {
    let runner = context.call_provider(address, &mut build_conf(context, name)).await?;
    let name = name.map_or("unset".into(), |name| format!("`{name}`"));
    ensure!(runner.is_none(), "it takes a job whose {FRAMEWORK} is {name}");
    Ok(())
}

async fn check_accepts_own_name(context: &mut CheckContext) -> CheckResult {
    context.create_runner().await.map(drop)
}

async fn check_declines_foreign_name(context: &mut CheckContext) -> CheckResult {
    let own = &context.env.framework;
    for name in [FOREIGN.into(), format!("{own}-next"), format!("not-{own}")] {
        assert_declines(context, None, Some(&name)).await?;
    }
    Ok(())
}

async fn check_declines_hadoops_names(context: &mut CheckContext) -> CheckResult {
    for name in ["yarn", "local", "classic"] {
        if context.env.framework != name {
            assert_declines(context, None, Some(name)).await?;
        }
    }
    Ok(())
}

async fn check_declines_unset_name(context: &mut CheckContext) -> CheckResult {
    if context.env.framework != "local" {
        return assert_declines(context, None, None).await;
    }
    context.create_runner_with(build_conf(context, None)).await.map(drop)
}

async fn check_declines_after_accepting(context: &mut CheckContext) -> CheckResult {
    let _in_use = context.create_runner().await?;
    assert_declines(context, None, Some(FOREIGN)).await
}

async fn check_address_form(context: &mut CheckContext) -> CheckResult {
    let (address, mut conf) = (context.env.address.clone(), context.env.conf.clone());
    if let Some(runner) = context.call_provider(Some(address), &mut conf).await? {
        runner.new_job_id().await?;
    }
    Ok(())
}

async fn check_address_form_declines(context: &mut CheckContext) -> CheckResult {
    assert_declines(context, Some(context.env.address.clone()), Some(FOREIGN)).await
}

async fn check_declining_changes_nothing(context: &mut CheckContext) -> CheckResult {
    let before = build_conf(context, Some(FOREIGN));
    let mut after = before.clone();
    context.call_provider(None, &mut after).await?;
    let changed: Vec<_> = after.changes_since(&before).into_keys().collect();
    ensure!(changed.is_empty(), "it changes {} in a job that is not its own", changed.join(", "));
    Ok(())
}

async fn check_follows_configuration(context: &mut CheckContext) -> CheckResult {
    let home = &context.env.home;
    let first = context.create_runner().await?.staging_dir().await?;
    if !first.path().starts_with(home.child("staging").path()) {
        return stubbed(
            "its staging area follows neither of Hadoop's keys, so this cannot be seen",
        );
    }
    let mut conf = context.env.conf.clone();
    set_staging_root(&mut conf, home, "elsewhere");
    let second = context.create_runner_with(conf).await?.staging_dir().await?;
    let root = home.child("elsewhere");
    ensure!(
        second.path().starts_with(root.path()),
        "a second runner, told to stage under {}, stages in {second}",
        root.path()
    );
    Ok(())
}
