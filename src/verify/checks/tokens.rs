//! Delegation tokens.

use crate::hadoop::Token;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::monitor::MonitoredRunner;
use crate::verify::result::{CheckResult, ensure, fail, is_unsupported, stubbed};

define_checks! {
    optional "tokens/issue" => check_issue, "ClientProtocol.getDelegationToken",
        "A token has a kind, and no two are the same.";
    optional "tokens/renew" => check_renew, "ClientProtocol.renewDelegationToken",
        "Its renewer can renew a token, and its expiry does not move back.";
    optional "tokens/cancel" => check_cancel, "ClientProtocol.cancelDelegationToken",
        "A token that was cancelled cannot be renewed.";
}

async fn require_token(context: &CheckContext, runner: &MonitoredRunner) -> CheckResult<Token> {
    match runner.delegation_token(&context.env.session.user.name).await {
        Ok(Some(token)) => Ok(token),
        Ok(None) => stubbed("delegation_token returns null"),
        Err(error) if error.mentions("only with kerberos") => stubbed("tokens need Kerberos"),
        Err(error) => Err(error.into()),
    }
}

async fn check_issue(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    let (first, second) =
        (require_token(context, &runner).await?, require_token(context, &runner).await?);
    ensure!(!first.kind.is_empty(), "the token has no kind");
    ensure!(first.identifier != second.identifier, "two tokens have the same identifier");
    Ok(())
}

async fn check_renew(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    let token = require_token(context, &runner).await?;
    let first = runner.renew_token(&token).await?;
    if first.0 == 0 {
        return stubbed("renew_token returns 0");
    }
    context.clock().sleep(context.env.limits.poll_interval).await;
    let second = runner.renew_token(&token).await?;
    ensure!(second >= first, "renewing moves the expiry back from {first} to {second}");
    Ok(())
}

async fn check_cancel(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    let token = require_token(context, &runner).await?;
    runner.cancel_token(&token).await?;
    match runner.renew_token(&token).await {
        Ok(expiry) if expiry.0 == 0 => stubbed("renew_token returns 0"),
        Ok(expiry) => fail(format!("a cancelled token is renewed until {expiry}")),
        Err(error) if is_unsupported(&error) => Err(error.into()),
        Err(_) => Ok(()),
    }
}
