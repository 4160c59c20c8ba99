//! Descriptions of a token that omit its password.

use std::fmt;

use md5::{Digest, Md5};

use super::Token;
use crate::hadoop::Result;
use crate::hadoop::writable::Reader;

const HDFS_KINDS: [&str; 3] =
    ["HDFS_DELEGATION_TOKEN", "WEBHDFS delegation", "SWEBHDFS delegation"];
const OTHER_DELEGATION_KINDS: [&str; 2] = ["RM_DELEGATION_TOKEN", "MR_DELEGATION_TOKEN"];

impl Token {
    /// The id by which audit logs follow the token: the MD5 of its identifier.
    pub(crate) fn tracking_id(&self) -> String {
        hex::encode(Md5::digest(&self.identifier))
    }

    /// The fields of a delegation token's identifier; `None` for another kind or version.
    fn describe_identifier(&self) -> Result<Option<String>> {
        let kind = self.kind.as_str();
        let is_hdfs = HDFS_KINDS.contains(&kind);
        let mut input = Reader(&self.identifier);
        if !(is_hdfs || OTHER_DELEGATION_KINDS.contains(&kind)) || input.fixed(1)? != 0 {
            return Ok(None);
        }
        let (owner, renewer, real_user) = (input.text()?, input.text()?, input.text()?);
        let short_name = owner.split(['/', '@']).next().unwrap_or_default();
        let prefix = if is_hdfs { format!("token for {short_name}: ") } else { String::new() };
        let (issued, expires) = (input.vlong()?, input.vlong()?);
        let (sequence, key) = (input.vlong()?, input.vlong()?);
        Ok(Some(format!(
            "({prefix}{kind} owner={owner}, renewer={renewer}, realUser={real_user}, \
             issueDate={issued}, maxDate={expires}, sequenceNumber={sequence}, masterKeyId={key})"
        )))
    }
}

/// As in Hadoop's log, without the password.
impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let identifier = self.describe_identifier().ok().flatten().unwrap_or_else(|| {
            Vec::from_iter(self.identifier.iter().map(|byte| format!("{byte:02x}"))).join(" ")
        });
        write!(f, "Kind: {}, Service: {}, Ident: {identifier}", self.kind, self.service)
    }
}
