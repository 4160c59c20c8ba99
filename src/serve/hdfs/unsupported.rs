//! The errors for HDFS features that are not simulated.

use crate::hadoop::{Error, Result, class};

/// Accepts only replication, which the MapReduce submitter requests by name.
pub(super) fn check_erasure_coding(policy: &str) -> Result<()> {
    if matches!(policy, "" | "replication") {
        Ok(())
    } else {
        Err(Error::not_simulated("erasure coding"))
    }
}

/// The error for an RPC method or WebHDFS `operation` whose name refers to an unsupported feature.
/// If a real NameNode can disable the feature, it is that NameNode's error.
pub(crate) fn find_unsupported_feature(operation: &str) -> Option<Error> {
    let operation = operation.to_ascii_uppercase();
    let contains = |words: &[&str]| words.iter().any(|word| operation.contains(word));
    let describe_disabled = |name: &str, key: &str| {
        format!(
            "The {name} operation has been rejected.  Support for {name}s has been disabled by \
             setting dfs.namenode.{key}.enabled to false."
        )
    };
    Some(match () {
        () if contains(&["SNAPSHOT"]) => Error::not_simulated("snapshots"),
        () if contains(&["XATTR"]) => Error::io(describe_disabled("XAttr", "xattrs")),
        () if contains(&["ACL"]) => Error::new(class::ACL, describe_disabled("ACL", "acls")),
        () if contains(&["ENCRYPTION"]) => Error::not_simulated("encryption zones"),
        () if contains(&["STORAGEPOLIC"]) => Error::not_simulated("storage policies"),
        () if contains(&["STORAGETYPE"]) => Error::not_simulated("quotas by storage type"),
        () if contains(&["ERASURECODING", "ECPOLIC", "ECCODEC"]) => {
            Error::not_simulated("erasure coding")
        }
        () if contains(&["SYMLINK", "LINKTARGET"]) => Error::not_simulated("symbolic links"),
        () if contains(&["CACHEPOOL", "CACHEDIRECTIVE"]) => {
            Error::not_simulated("the centralized cache")
        }
        () => return None,
    })
}
