//! A client's identity as the servers see it.

use super::PlanData;
use crate::cluster::{Identity, acl_allows};
use crate::hadoop::{Error, User, class};

impl PlanData {
    /// `user` as the servers see it. They refuse it if its real user may not impersonate it.
    pub(crate) fn make_identity(&self, user: &User, lease_holder: u64) -> Identity {
        let mut identity =
            self.initial_state.setup.identity(&user.name, &user.credentials, lease_holder);
        if let Some(real) = user.real_user.as_ref().filter(|_| !self.submit_only) {
            let get_proxy_setting = |suffix| {
                self.conf
                    .get_or(&format!("hadoop.proxyuser.{real}.{suffix}"), "")
                    .unwrap_or_default()
            };
            let acl = format!(
                "{} {}",
                get_proxy_setting("users").replace(' ', ""),
                get_proxy_setting("groups").replace(' ', "")
            );
            let is_client_host = |host: &str| {
                matches!(host.trim(), "*" | "client.sim" | "10.0.0.1" | "127.0.0.1" | "localhost")
            };
            let refusal = match (
                acl_allows(&acl, &identity.caller),
                get_proxy_setting("hosts").split(',').any(is_client_host),
            ) {
                (false, _) => {
                    Some(format!("User: {real} is not allowed to impersonate {}", user.name))
                }
                (_, false) => {
                    Some(format!("Unauthorized connection for super-user: {real} from IP 10.0.0.1"))
                }
                _ => None,
            };
            identity.authorization_error =
                refusal.map(|error| Error::new(class::AUTHORIZATION, error));
        }
        identity
    }
}
