//! Operations on the NameNode as a whole: capacity, DataNodes, safe mode and delegation tokens.

use std::sync::Arc;

use crate::cluster::hdfs::datanodes::DATANODE_CAPACITY;
use crate::cluster::hdfs::operation::operations;
use crate::cluster::security::Caller;
use crate::fault::Reply;
use crate::hadoop::{Error, Path, Text, Timestamp, Token};

/// The space of all DataNodes, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub(crate) total: u64,
    pub(crate) used: u64,
    pub(crate) remaining: u64,
}

/// `None` if the NameNode issues no tokens. The trace does not show that as a missing object.
#[derive(Clone)]
pub(crate) struct IssuedToken(pub(crate) Option<Token>);

impl Reply for Capacity {}
impl Reply for IssuedToken {}

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(prefix = "safemode_", serialize_all = "snake_case")]
pub(crate) enum SafeModeAction {
    Leave,
    Enter,
    Get,
    ForceExit,
}

operations! {
    context;

    /// The total grows if the scenario's files need more space than the DataNodes have.
    #[call(FsSummary, root)]
    GetCapacity<'a> { root: &'a Path } -> Capacity {
        let superuser = Caller { superuser: true, ..context.caller.clone() };
        let used = context.namespace.get_quota_usage(&superuser, root)?.space;
        let total = used.max(context.datanodes.hosts.len().max(1) as u64 * DATANODE_CAPACITY);
        Ok(Capacity { total, used, remaining: total - used })
    }

    /// Replies with the hosts of all DataNodes.
    GetDatanodeReport {} -> Arc<[Text]> {
        context.caller.require_superuser("datanodeReport")?;
        Ok(context.datanodes.hosts.clone())
    }

    /// Replies whether safe mode is on after `action`.
    SetSafeMode { action: SafeModeAction } -> bool {
        if !matches!(action, SafeModeAction::Get) {
            context.caller.require_superuser(action.into())?;
            context.namespace.set_safe_mode(matches!(action, SafeModeAction::Enter));
        }
        Ok(context.namespace.is_in_safe_mode())
    }

    #[call(FsGetToken)]
    IssueToken<'a> { renewer: &'a str } -> IssuedToken {
        if !context.issues_tokens {
            return Ok(IssuedToken(None));
        }
        if context.has_token {
            let message = "Delegation Token can be issued only with kerberos or web authentication";
            return Err(Error::io(message));
        }
        let token = context.tokens.issue(&context.caller.user, renewer, context.rng, context.now);
        let service = context.namespace.root().authority().unwrap_or_default().into();
        Ok(IssuedToken(Some(Token { service, ..token })))
    }

    /// Replies with the new expiry time.
    #[call(FsRenewToken)]
    RenewToken<'a> { token: &'a Token } -> Timestamp {
        context.tokens.renew(&token.identifier, &context.caller.user, context.now)
    }

    #[call(FsCancelToken)]
    CancelToken<'a> { token: &'a Token } -> () {
        context.tokens.cancel(&token.identifier, &context.caller.user)
    }
}
