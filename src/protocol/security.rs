//! The messages about delegation tokens, which are the same for every server that issues them.

use super::macros::messages;
use crate::hadoop::{self, Secret};

messages! {
    Token {
        1 required bytes identifier: Vec<u8>,
        2 required bytes password: Vec<u8>,
        3 required string kind: String,
        4 required string service: String,
    }
    Renewer {
        1 required string name: String,
    }
    Expiry {
        1 required uint64 millis: u64,
    }
    WithToken {
        1 optional message token: Option<Token>,
    }
}

impl WithToken {
    pub(crate) fn new(token: Option<hadoop::Token>) -> Self {
        let token = token.map(|token| Token {
            identifier: token.identifier.to_vec(),
            password: token.password.expose().into(),
            kind: token.kind.into(),
            service: token.service.into(),
        });
        Self { token }
    }

    pub(crate) fn into_token(self) -> hadoop::Token {
        let Token { identifier, password, kind, service } = self.token.unwrap_or_default();
        let (identifier, password) = (identifier.into(), Secret::supplied(&password));
        hadoop::Token { kind: kind.into(), service: service.into(), identifier, password }
    }
}
