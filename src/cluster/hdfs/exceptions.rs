//! Maps the NameNode's errors to the exceptions that Hadoop's HDFS client throws.

use crate::hadoop::Error;
use crate::hadoop::class::*;
use crate::trace::Call;

/// Wraps `error` in a `RemoteException`, unless the client unwraps its class for `call`.
pub(super) fn to_client_exception(call: Call, error: Error) -> Error {
    let unwrapped: &[&str] = match call {
        Call::FsMkdirs => &[
            FILE_NOT_FOUND,
            FILE_ALREADY_EXISTS,
            PARENT_NOT_DIRECTORY,
            INVALID_PATH,
            SAFE_MODE,
            NAME_QUOTA,
            SPACE_QUOTA,
        ],
        Call::FsCreate => &[
            FILE_NOT_FOUND,
            FILE_ALREADY_EXISTS,
            PARENT_NOT_DIRECTORY,
            SAFE_MODE,
            NAME_QUOTA,
            SPACE_QUOTA,
        ],
        Call::FsClose => &[FILE_NOT_FOUND, NAME_QUOTA, SPACE_QUOTA],
        Call::FsDelete => &[FILE_NOT_FOUND, SAFE_MODE, PATH_NOT_EMPTY],
        Call::FsRename => &[PARENT_NOT_DIRECTORY, NAME_QUOTA, SPACE_QUOTA],
        Call::FsSetPermission => &[FILE_NOT_FOUND, SAFE_MODE],
        Call::FsSetReplication => &[FILE_NOT_FOUND, SAFE_MODE, SPACE_QUOTA],
        Call::FsRenewToken | Call::FsCancelToken => &[INVALID_TOKEN],
        Call::FsGetToken => return error.remote(),
        _ => &[FILE_NOT_FOUND],
    };
    // The client throws `IllegalArgumentException` itself, before it sends the call.
    let mut classes = [ACCESS_CONTROL, ILLEGAL_ARGUMENT].iter().chain(unwrapped);
    if classes.any(|class| error.is(class)) { error } else { error.remote() }
}
