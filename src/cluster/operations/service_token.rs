//! The requests about the delegation tokens of the ResourceManager and the history server.

use super::envelope::{Server, requests};
use super::job::History;
use super::resource_manager::Peer;
use crate::cluster::context::Context;
use crate::cluster::security::TokenManager;
use crate::cluster::{Cluster, Identity};
use crate::hadoop::{Error, Result, Text, Timestamp, Token, class};
use crate::trace::Call;

/// The address of a server that issues tokens.
#[derive(Clone, Copy)]
pub(crate) enum TokenServer {
    ResourceManager(Peer),
    History,
}

impl Server for TokenServer {
    fn check_available(self, cluster: &Cluster, caller: &Identity) -> Result<()> {
        match self {
            Self::ResourceManager(peer) => peer.check_available(cluster, caller),
            Self::History => History.check_available(cluster, caller),
        }
    }
}

impl TokenServer {
    fn to_call(self) -> Call {
        if matches!(self, Self::History) { Call::HistoryToken } else { Call::RmToken }
    }

    fn select_tokens(self, cluster: &mut Cluster) -> (&mut TokenManager, &mut Context) {
        let tokens = match self {
            Self::ResourceManager(_) => cluster.resource_manager.tokens_mut(),
            Self::History => cluster.history_server.tokens_mut(),
        };
        (tokens, &mut cluster.context)
    }

    fn wrap_error(self, error: Error) -> Error {
        if matches!(self, Self::History) { error } else { Error::wrapping(class::YARN, error) }
    }
}

requests! {
    |cluster, server: TokenServer, caller|

    IssueToken { renewer: Text } -> Option<Token>, traced as server.to_call() => {
        let (tokens, context) = server.select_tokens(cluster);
        Ok(Some(tokens.issue(&caller.caller.user, &renewer, &mut context.rng, context.now)))
    }

    /// Renews `token`, and returns its new expiry time.
    RenewToken { token: Token } -> Timestamp, traced as server.to_call() => {
        let (tokens, context) = server.select_tokens(cluster);
        (tokens.renew(&token.identifier, &caller.caller.user, context.now))
            .map_err(|error| server.wrap_error(error))
    }

    CancelToken { token: Token } -> (), traced as server.to_call() => {
        (server.select_tokens(cluster).0.cancel(&token.identifier, &caller.caller.user))
            .map_err(|error| server.wrap_error(error))
    }
}
