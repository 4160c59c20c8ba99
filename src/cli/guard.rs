//! `mrsim guard`: the hidden command that runs between `mrsim` and a child process.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::process::Guard;

use super::runtime::block_on;
use super::signals::{Signals, TERMINATING};
use super::status::CommandResult;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(last = true, required = true)]
    arguments: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let guard = Guard::from_arguments(&args.arguments).ok_or("`guard` is for mrsim's own use")?;
    let status = block_on(async {
        let mut signals = Signals::listen_to(TERMINATING.into_iter().chain([Guard::KILL_ALL]))?;
        guard.run(async || signals.next().await).await
    })??;
    Ok(ExitCode::from(status))
}
