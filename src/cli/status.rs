//! Exit statuses.

use std::error::Error;
use std::process::ExitCode;

/// How a command ends. An error is bad usage or input, and exits with [`BAD_INPUT`].
pub(super) type CommandResult = Result<ExitCode, Box<dyn Error>>;

pub(super) const BAD_INPUT: u8 = 2;

/// 0 if `passed`, else 1.
pub(super) fn to_exit_code(passed: bool) -> ExitCode {
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
