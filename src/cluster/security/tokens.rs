//! Delegation tokens: issue, renew, expire, cancel. All times are the issuer's.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use rand::Rng;

use crate::hadoop::writable::Sink;
use crate::hadoop::{Error, Map, Result, Secret, Text, Timestamp, Token, class};

/// The kind of the tokens that the NameNode issues.
pub(crate) const HDFS_TOKEN: &str = "HDFS_DELEGATION_TOKEN";

/// The user that the ResourceManager runs as.
const RM_USER: &str = "yarn";

/// A server that issues tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Issuer {
    NameNode,
    ResourceManager,
    History,
}

impl Issuer {
    fn get_token_kind(self) -> &'static str {
        match self {
            Self::NameNode => HDFS_TOKEN,
            Self::ResourceManager => "RM_DELEGATION_TOKEN",
            Self::History => "MR_DELEGATION_TOKEN",
        }
    }
}

/// How long a token is valid without a renewal, and its maximum lifetime.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TokenLifetime {
    pub(crate) renew_interval: Duration,
    pub(crate) max: Duration,
}

/// The delegation tokens of one server.
#[derive(Clone, Debug)]
pub(crate) struct TokenManager {
    issuer: Issuer,
    lifetime: TokenLifetime,
    /// Includes cancelled tokens, because error messages describe them.
    issued: Map<Bytes, IssuedToken>,
}

#[derive(Clone, Debug)]
struct IssuedToken {
    issuer: Issuer,
    owner: Text,
    renewer: Text,
    sequence: u32,
    issue_date: Timestamp,
    max_date: Timestamp,
    renew_date: Timestamp,
    renew_interval: Duration,
    /// The number of running applications for which the ResourceManager renews the token.
    holder_count: u32,
    cancelled: bool,
}

/// The ResourceManager's identifier. The others are `Writable`s with the same fields.
#[derive(Message)]
struct YarnIdentifier {
    #[prost(string, required, tag = 1)]
    owner: String,
    #[prost(string, required, tag = 2)]
    renewer: String,
    #[prost(string, required, tag = 3)]
    real_user: String,
    #[prost(uint64, required, tag = 4)]
    issue_date: u64,
    #[prost(uint64, required, tag = 5)]
    max_date: u64,
    #[prost(uint32, required, tag = 6)]
    sequence: u32,
    #[prost(uint32, required, tag = 7)]
    master_key: u32,
}

impl IssuedToken {
    fn get_expiry(&self) -> Timestamp {
        if self.holder_count > 0 { self.max_date } else { self.renew_date }
    }

    fn extend(&mut self, now: Timestamp) -> Timestamp {
        self.renew_date = self.max_date.min(now + self.renew_interval);
        self.renew_date
    }

    fn encode_identifier(&self) -> Bytes {
        let (issue_date, max_date) = (self.issue_date.0, self.max_date.0);
        if self.issuer == Issuer::ResourceManager {
            let identifier = YarnIdentifier {
                owner: self.owner.to_string(),
                renewer: self.renewer.to_string(),
                real_user: String::new(),
                issue_date,
                max_date,
                sequence: self.sequence,
                master_key: 1,
            };
            return identifier.encode_to_vec().into();
        }
        let mut identifier = vec![0];
        for name in [&self.owner, &self.renewer, ""] {
            identifier.counted(name.as_bytes());
        }
        for number in [issue_date, max_date, self.sequence.into(), 1] {
            identifier.vlong(number as i64);
        }
        identifier.into()
    }
}

impl fmt::Display for IssuedToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { owner, renewer, issue_date, max_date, sequence, .. } = self;
        match self.issuer {
            Issuer::NameNode => write!(f, "(token for {owner}: ")?,
            _ => f.write_str("(")?,
        }
        write!(
            f,
            "{} owner={owner}, renewer={renewer}, realUser=, issueDate={issue_date}, \
             maxDate={max_date}, sequenceNumber={sequence}, masterKeyId=1)",
            self.issuer.get_token_kind()
        )
    }
}

fn invalid_token(message: String) -> Error {
    Error::new(class::INVALID_TOKEN, message)
}

fn access_denied(message: String) -> Error {
    Error::new(class::ACCESS_CONTROL, message)
}

/// Formats `time` as `2023-11-14 22:13:20,000+0000`
fn format_time(time: Timestamp) -> String {
    time.iso_8601().replace('T', " ").replace('.', ",").replace('Z', "+0000")
}

impl TokenManager {
    pub(crate) fn new(issuer: Issuer, lifetime: TokenLifetime) -> Self {
        Self { issuer, lifetime, issued: Map::default() }
    }

    /// Issues a token with an empty service.
    pub(crate) fn issue(
        &mut self,
        owner: &Text,
        renewer: &str,
        rng: &mut impl Rng,
        now: Timestamp,
    ) -> Token {
        let mut issued = IssuedToken {
            issuer: self.issuer,
            owner: owner.clone(),
            // A server keeps only the short name of a Kerberos principal.
            renewer: renewer.split(['/', '@']).next().unwrap_or_default().into(),
            sequence: self.issued.len() as u32 + 1,
            issue_date: now,
            max_date: now + self.lifetime.max,
            renew_date: now,
            renew_interval: self.lifetime.renew_interval,
            holder_count: 0,
            cancelled: false,
        };
        issued.extend(now);

        let identifier = issued.encode_identifier();
        self.issued.insert(identifier.clone(), issued);
        let mut password = [0; 20];
        rng.fill_bytes(&mut password);
        let (kind, password) =
            (Text::new_static(self.issuer.get_token_kind()), Secret::generated(&password));
        Token { kind, service: Text::default(), identifier, password }
    }

    /// Fails if the token is cancelled, expired or unknown.
    pub(crate) fn verify(&self, identifier: &Bytes, now: Timestamp) -> Result<()> {
        match self
            .issued
            .get(identifier)
            .filter(|token| !token.cancelled)
            .map(IssuedToken::get_expiry)
        {
            None => Err(invalid_token("Token for real user: , can't be found in cache".into())),
            Some(expiry) if expiry < now => Err(invalid_token(format!(
                "Token  has expired, current time: {} expected renewal time: {}",
                format_time(now),
                format_time(expiry)
            ))),
            Some(_) => Ok(()),
        }
    }

    pub(crate) fn renew(
        &mut self,
        identifier: &Bytes,
        user: &str,
        now: Timestamp,
    ) -> Result<Timestamp> {
        let Some(token) = self.issued.get_mut(identifier) else {
            return Err(invalid_token("Renewal request for unknown token".into()));
        };
        // The ResourceManager's own user may act as the renewer of any token that it issued.
        let is_rm_user = self.issuer == Issuer::ResourceManager && user == RM_USER;
        let user = if is_rm_user { token.renewer.clone() } else { user.into() };
        if token.max_date < now {
            let (max, now) = (format_time(token.max_date), format_time(now));
            Err(invalid_token(format!(
                "{user} tried to renew an expired token {token} max expiration date: {max} \
                 currentTime: {now}"
            )))
        } else if token.renewer.is_empty() {
            Err(access_denied(format!("{user} tried to renew a token {token} without a renewer")))
        } else if token.renewer != user {
            let renewer = &token.renewer;
            Err(access_denied(format!(
                "{user} tries to renew a token {token} with non-matching renewer {renewer}"
            )))
        } else if token.cancelled {
            Err(invalid_token(format!("Renewal request for unknown token {token}")))
        } else {
            Ok(token.extend(now))
        }
    }

    pub(crate) fn cancel(&mut self, identifier: &Bytes, user: &str) -> Result<()> {
        match self.issued.get_mut(identifier) {
            None => Err(invalid_token("Token not found".into())),
            Some(token) if token.owner != user && token.renewer != user => {
                Err(access_denied(format!("{user} is not authorized to cancel the token {token}")))
            }
            Some(token) if token.cancelled => {
                Err(invalid_token(format!("Token not found {token}")))
            }
            Some(token) => {
                token.cancelled = true;
                Ok(())
            }
        }
    }

    /// Cancels every token, and returns how many were not already cancelled.
    pub(crate) fn cancel_all(&mut self) -> usize {
        let valid = self.issued.values_mut().filter(|token| !token.cancelled);
        valid.map(|token| token.cancelled = true).count()
    }

    /// Renews the token, and keeps it valid until [`release`](Self::release), as the
    /// ResourceManager does for an application. Returns false if the token has no renewer.
    pub(crate) fn hold(&mut self, identifier: &Bytes, now: Timestamp) -> Result<bool> {
        let renewer = self.issued.get(identifier).map(|token| token.renewer.clone());
        if renewer.as_ref().is_some_and(Text::is_empty) {
            return Ok(false);
        }
        self.renew(identifier, renewer.as_deref().unwrap_or(RM_USER), now)?;
        self.issued.get_mut(identifier).into_iter().for_each(|token| token.holder_count += 1);
        Ok(true)
    }

    /// Ends one [`hold`](Self::hold). If it was the last and `cancel` is set, cancels the token.
    pub(crate) fn release(&mut self, identifier: &Bytes, cancel: bool, now: Timestamp) {
        let Some(token) = self.issued.get_mut(identifier) else { return };
        token.holder_count -= 1;
        token.extend(now);
        token.cancelled |= cancel && token.holder_count == 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn issue_token() -> (TokenManager, Bytes) {
        let lifetime = TokenLifetime { renew_interval: HOUR, max: HOUR * 3 };
        let mut tokens = TokenManager::new(Issuer::NameNode, lifetime);
        let mut rng = <rand_xoshiro::SplitMix64 as rand::SeedableRng>::seed_from_u64(0);
        let token = tokens.issue(&"alice".into(), "yarn/rm@REALM", &mut rng, Timestamp::START);
        (tokens, token.identifier)
    }

    #[test]
    fn renewal_extends_a_token_up_to_its_maximum_life() {
        let (mut tokens, id) = issue_token();
        let at = |hours| Timestamp::START + HOUR * hours;
        assert!(tokens.verify(&id, at(2)).unwrap_err().mentions("has expired"));
        assert_eq!(tokens.renew(&id, "yarn", at(1)), Ok(at(2)));
        assert_eq!(tokens.verify(&id, at(2)), Ok(()));
        assert_eq!(tokens.renew(&id, "yarn", at(3)), Ok(at(3)));
        assert!(tokens.renew(&id, "yarn", at(4)).unwrap_err().mentions("an expired token"));
    }

    #[test]
    fn only_the_renewer_renews_and_only_it_or_the_owner_cancels() {
        let (mut tokens, id) = issue_token();
        assert!(tokens.renew(&id, "alice", Timestamp::START).unwrap_err().mentions("non-matching"));
        assert!(tokens.cancel(&id, "bob").unwrap_err().is(class::ACCESS_CONTROL));
        assert_eq!(tokens.cancel(&id, "alice"), Ok(()));
        assert!(
            tokens.verify(&id, Timestamp::START).unwrap_err().mentions("can't be found in cache")
        );
    }

    #[test]
    fn a_shared_token_is_cancelled_with_its_last_application() {
        let (mut tokens, id) = issue_token();
        let later = Timestamp::START + HOUR * 2;
        assert_eq!([(); 2].map(|()| tokens.hold(&id, Timestamp::START)), [Ok(true), Ok(true)]);
        tokens.release(&id, true, Timestamp::START);
        assert_eq!(tokens.verify(&id, later), Ok(()));
        tokens.release(&id, true, later);
        assert!(tokens.verify(&id, later).is_err());
    }
}
