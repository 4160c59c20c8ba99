//! Calls about the delegation token that was last issued.

use mrsim::hadoop::{Secret, Token};

use super::hdfs::NAMENODE;
use super::{JavaException, Replayer, Reply, rpc};
use crate::rpc::{Pb, pb};

const HISTORY: &str = "mapreduce.v2.api.HSClientProtocolPB";

impl Replayer {
    pub(super) fn replay_token(&mut self, user: &str, words: &[&str]) -> Reply {
        if let ["issue", server, renewer] = *words {
            let request = pb().with(1, renewer.trim_start_matches('-'));
            let token = self.call_token_issuer(server, user, "getDelegationToken", request)?.get(1);
            return Ok(describe(self.token.insert(token)));
        }
        let token = self.token.as_ref().unwrap();
        let server = match &*token.text(3) {
            "HDFS_DELEGATION_TOKEN" => "hdfs",
            "RM_DELEGATION_TOKEN" => "rm",
            _ => "history",
        };
        let call = |method| self.call_token_issuer(server, user, method, pb().with(1, token));
        match *words {
            ["renew"] => return Ok(call("renewDelegationToken")?.number(1).to_string()),
            ["cancel"] => drop(call("cancelDelegationToken")?),
            // Hadoop's client sent the token over SASL, which is not simulated.
            ["use"] => {
                let query = format!("GETFILESTATUS&delegation={}", encode_url_string(token));
                let result = self.send_webhdfs_request("-", "GET", "/data", &query, "");
                result.map_err(|exception| JavaException { is_wrapped: true, ..exception })?;
            }
            _ => panic!("unknown operation {words:?}"),
        }
        Ok("ok".into())
    }

    fn call_token_issuer(&self, server: &str, user: &str, method: &str, request: Pb) -> Reply<Pb> {
        let addresses = self.server.addresses();
        match server {
            "hdfs" => rpc(addresses.namenode, NAMENODE, user, method, request),
            "history" => rpc(addresses.history, HISTORY, user, method, request),
            _ => (self.call_resource_manager(user, method, request)).map_err(|exception| {
                JavaException::new("java.io.IOException", exception.to_string())
            }),
        }
    }
}

fn encode_url_string(token: &Pb) -> String {
    let (identifier, password) = (token.get(1).0.into(), Secret::supplied(&token.get(2).0));
    let (kind, service) = (token.text(3).into(), token.text(4).into());
    Token { kind, service, identifier, password }.to_url_string()
}

/// What Hadoop prints of the identifier.
fn describe(token: &Pb) -> String {
    let (kind, identifier) = (token.text(3), token.get(1));
    let ([owner, renewer, real_user], [issued, max, sequence, key]) = match &*kind {
        "RM_DELEGATION_TOKEN" => (
            [1, 2, 3].map(|tag| identifier.text(tag)),
            [4, 5, 6, 7].map(|tag| identifier.number(tag)),
        ),
        _ => decode_writable_fields(&identifier.0),
    };
    let prefix = if kind.starts_with("HDFS") { format!("token for {owner}: ") } else { "".into() };
    format!(
        "{prefix}{kind} owner={owner}, renewer={renewer}, realUser={real_user}, \
         issueDate={issued}, maxDate={max}, sequenceNumber={sequence}, masterKeyId={key}"
    )
}

/// The format is a version byte, three length-prefixed strings and four `VLong`s.
fn decode_writable_fields(bytes: &[u8]) -> ([String; 3], [i64; 4]) {
    let mut rest = bytes.strip_prefix(&[0]).unwrap();
    let texts = [(); 3].map(|()| {
        let length = read_vlong(&mut rest) as usize;
        String::from_utf8(rest.split_off(..length).unwrap().into()).unwrap()
    });
    (texts, [(); 4].map(|()| read_vlong(&mut rest)))
}

fn read_vlong(rest: &mut &[u8]) -> i64 {
    match i64::from(rest.split_off_first().unwrap().cast_signed()) {
        small @ -112.. => small,
        mark => {
            let bytes = rest.split_off(..(-112 - mark) as usize).unwrap();
            bytes.iter().fold(0, |number, byte| number << 8 | i64::from(*byte))
        }
    }
}
