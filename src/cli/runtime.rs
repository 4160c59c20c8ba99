//! The async runtime of a command.

use std::io;

/// Runs `work` on this thread.
pub(super) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping the runtime would wait for a write to a stalled pipe.
    runtime.shutdown_background();
    Ok(result)
}
