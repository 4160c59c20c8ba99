//! Operations that read or change paths and their attributes.

use crate::cluster::hdfs::namespace::{
    Access, Inode, ListingPage, QuotaChange, RenameOptions, Summary,
};
use crate::cluster::hdfs::operation::operations;
use crate::fault::Reply;
use crate::hadoop::{Error, FileStatus, Mode, Path, Text, Timestamp};
use crate::trace::Effect;

impl Reply for Summary {}

operations! {
    context;

    #[call(FsStatus, path)]
    GetStatus<'a> { path: &'a Path } -> Option<Inode> {
        context.namespace.get_inode(context.caller, path, false)
    }

    /// Like [`GetStatus`], with the blocks of a file.
    #[call(FsStatus, path)]
    GetLocatedStatus<'a> { path: &'a Path } -> Option<Inode> {
        context.namespace.get_inode(context.caller, path, true)
    }

    #[call(FsStatus, path)]
    GetPreferredBlockSize<'a> { path: &'a Path } -> u64 {
        context.namespace.get_block_size(context.caller, path)
    }

    #[call(FsStatus, path)]
    IsFileClosed<'a> { path: &'a Path } -> bool {
        context.namespace.is_closed(context.caller, path)
    }

    #[call(FsStatus, path)]
    CheckAccess<'a> { path: &'a Path, access: Access } -> () {
        context.namespace.check_access(context.caller, path, access)
    }

    /// Lists a whole directory in one call.
    #[call(FsList, path)]
    List<'a> { path: &'a Path, located: bool } -> Vec<FileStatus> {
        context.namespace.list(context.caller, path, located)
    }

    #[call(FsList, path)]
    ListPage<'a> { path: &'a Path, start_after: &'a str, limit: usize, located: bool }
    -> Option<ListingPage> {
        context.namespace.list_page(context.caller, path, start_after, limit, located)
    }

    #[call(FsSummary, path)]
    GetContentSummary<'a> { path: &'a Path } -> Summary {
        context.namespace.get_content_summary(context.caller, path)
    }

    #[call(FsSummary, path)]
    GetQuotaUsage<'a> { path: &'a Path } -> Summary {
        context.namespace.get_quota_usage(context.caller, path)
    }

    /// The client has already applied its umask to `mode`.
    #[call(FsMkdirs, path)]
    Mkdirs<'a> { path: &'a Path, mode: Mode, create_parent: bool } -> () {
        if context.namespace.mkdir(context.caller, path, mode, create_parent, context.now)? {
            *context.effect = Effect::MadeDirectory(mode);
        }
        Ok(())
    }

    #[call(FsDelete, path)]
    #[at_most_once = true]
    Delete<'a> { path: &'a Path, recursive: bool } -> bool {
        let deleted = context.namespace.delete(context.caller, path, recursive, context.now)?;
        if deleted {
            *context.effect = Effect::Deleted;
        }
        Ok(deleted)
    }

    #[call(FsRename, source)]
    #[at_most_once = true]
    Rename<'a> { source: &'a Path, destination: &'a Path } -> bool {
        let renamed = context.namespace.rename(context.caller, source, destination, context.now)?;
        if renamed {
            *context.effect = Effect::Moved(Box::new(destination.clone()));
        }
        Ok(renamed)
    }

    /// The rename of `FileContext`, which reports every failure as an error.
    #[call(FsRename, source)]
    #[at_most_once = true]
    Rename2<'a> { source: &'a Path, destination: &'a Path, options: RenameOptions } -> () {
        context.namespace.rename2(context.caller, source, destination, options, context.now)?;
        *context.effect = Effect::Moved(Box::new(destination.clone()));
        Ok(())
    }

    #[call(FsSetPermission, path)]
    SetPermission<'a> { path: &'a Path, mode: Mode } -> () {
        let result = context.namespace.set_permission(context.caller, path, mode);
        context.record_effect(Effect::SetMode(mode), result)
    }

    #[call(FsSetReplication, path)]
    SetReplication<'a> { path: &'a Path, replication: u16 } -> bool {
        let is_file = context.namespace.set_replication(context.caller, path, replication)?;
        if is_file {
            *context.effect = Effect::Changed;
        }
        Ok(is_file)
    }

    #[call(FsSetOwner, path)]
    SetOwner<'a> { path: &'a Path, owner: Option<&'a str>, group: Option<&'a str> } -> () {
        let (owner, group) = (owner.map(Text::from), group.map(Text::from));
        let result = context.namespace.set_owner(context.caller, path, owner, group);
        context.record_effect(Effect::Changed, result)
    }

    /// A negative `mtime` or `atime` leaves that time unchanged.
    #[call(FsSetTimes, path)]
    SetTimes<'a> { path: &'a Path, mtime: i64, atime: i64 } -> () {
        let [mtime, atime] = [mtime, atime].map(|time| time.try_into().ok().map(Timestamp));
        let result = context.namespace.set_times(context.caller, path, mtime, atime);
        context.record_effect(Effect::Changed, result)
    }

    /// `i64::MAX` leaves a quota unchanged, and -1 clears it.
    #[call(FsSetQuota, path)]
    SetQuota<'a> { path: &'a Path, name_quota: i64, space_quota: i64 } -> () {
        let parse_quota = |quota: i64, minimum: i64| match quota {
            i64::MAX => Ok(QuotaChange::Keep),
            -1 => Ok(QuotaChange::Clear),
            _ if quota >= minimum => Ok(QuotaChange::Set(quota.cast_unsigned())),
            _ => Err(Error::illegal_argument(format!(
                "Illegal value for nsQuota or ssQuota : {name_quota} and {space_quota}"
            ))),
        };
        let (names, space) = (parse_quota(name_quota, 1)?, parse_quota(space_quota, 0)?);
        context.namespace.change_quota(context.caller, path, names, space)
    }

    /// Fails with `error`, to trace a failure that was detected outside any other call.
    #[call(FsWriteBlock, path)]
    ReportError<'a> { path: &'a Path, error: &'a Error } -> () {
        Err(error.clone())
    }
}
