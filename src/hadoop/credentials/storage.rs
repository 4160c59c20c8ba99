//! Hadoop's token storage: the format of token files and of a container's tokens.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use prost::Message;

use super::{Credentials, Secret, Token};
use crate::hadoop::writable::{Reader, Sink};
use crate::hadoop::{Error, Result, Text, class};

const MAGIC: &[u8] = b"HDTS";

/// The encodings of token storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenFormat {
    /// Version 0, which Hadoop writes by default.
    #[default]
    Writable = 0,
    /// Version 1.
    Protobuf = 1,
}

impl Token {
    /// Reads the form that a token has in a URL.
    pub fn from_url_string(text: &str) -> Result<Self> {
        let bytes = (BASE64_URL_SAFE_NO_PAD.decode(text))
            .map_err(|error| Error::io(format!("A token is not base 64: {error}")))?;
        Self::read(&mut Reader(&bytes))
    }

    /// The form that a token has in a URL, which [exposes](Secret::expose) its password.
    pub fn to_url_string(&self) -> String {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    /// The owner of a delegation token.
    pub fn owner(&self) -> Option<Text> {
        Reader(self.identifier.strip_prefix(&[0])?).text().ok()
    }

    fn read(input: &mut Reader) -> Result<Self> {
        let identifier = Bytes::copy_from_slice(input.counted()?);
        let password = Secret::supplied(input.counted()?);
        Ok(Self { identifier, password, kind: input.text()?, service: input.text()? })
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.counted(&self.identifier);
        out.counted(self.password.expose());
        out.counted(self.kind.as_bytes());
        out.counted(self.service.as_bytes());
    }
}

impl Credentials {
    /// Reads token storage in either format.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut input = Reader(bytes);
        if input.raw(MAGIC.len())? != MAGIC {
            return Err(Error::io("Bad header found in token storage."));
        }
        match input.fixed(1)? as i8 {
            0 => Self::read_writable(input),
            1 => Self::read_protobuf(input.0),
            other => {
                let cause = Error::illegal_argument(format!("Unknown credential format: {other}"));
                Err(Error::wrapping(class::IO, cause))
            }
        }
    }

    /// Writes token storage, which [exposes](Secret::expose) every secret.
    pub fn encode(&self, format: TokenFormat) -> Vec<u8> {
        let mut out = [MAGIC, &[format as u8]].concat();
        match format {
            TokenFormat::Writable => self.write_writable(&mut out),
            TokenFormat::Protobuf => out.raw(&self.to_protobuf().encode_length_delimited_to_vec()),
        }
        out
    }

    fn read_writable(mut input: Reader) -> Result<Self> {
        let mut credentials = Self::default();
        for _ in 0..input.size::<usize>()? {
            credentials.add_token(input.text()?, Token::read(&mut input)?);
        }
        for _ in 0..input.size::<usize>()? {
            credentials.add_secret_key(input.text()?, Secret::supplied(input.counted()?));
        }
        Ok(credentials)
    }

    fn write_writable(&self, out: &mut Vec<u8>) {
        out.vlong(self.tokens().len() as i64);
        for (alias, token) in self.tokens() {
            out.counted(alias.as_bytes());
            token.write(out);
        }
        out.vlong(self.secret_keys().len() as i64);
        for (alias, key) in self.secret_keys() {
            out.counted(alias.as_bytes());
            out.counted(key.expose());
        }
    }

    fn read_protobuf(bytes: &[u8]) -> Result<Self> {
        let stored = Stored::decode_length_delimited(bytes)
            .map_err(|error| Error::io(format!("Damaged token storage: {error}")))?;
        let mut credentials = Self::default();
        for entry in stored.tokens {
            let StoredToken { identifier, password, kind, service } =
                entry.token.unwrap_or_default();
            let password = Secret::supplied(&password);
            let token = Token { kind: kind.into(), service: service.into(), identifier, password };
            credentials.add_token(entry.alias, token);
        }
        for entry in stored.secrets {
            credentials.add_secret_key(&entry.alias, Secret::supplied(entry.secret()));
        }
        Ok(credentials)
    }

    fn to_protobuf(&self) -> Stored {
        let tokens = self.tokens().map(|(alias, token)| {
            let token = StoredToken {
                identifier: token.identifier.clone(),
                password: token.password.expose().into(),
                kind: token.kind.to_string(),
                service: token.service.to_string(),
            };
            Entry { alias: alias.to_string(), token: Some(token), secret: None }
        });
        let secrets = self.secret_keys().map(|(alias, key)| Entry {
            alias: alias.to_string(),
            token: None,
            secret: Some(key.expose().into()),
        });
        Stored { tokens: tokens.collect(), secrets: secrets.collect() }
    }
}

#[derive(Message)]
struct Stored {
    #[prost(message, repeated, tag = 1)]
    tokens: Vec<Entry>,
    #[prost(message, repeated, tag = 2)]
    secrets: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, required, tag = 1)]
    alias: String,
    #[prost(message, optional, tag = 2)]
    token: Option<StoredToken>,
    #[prost(bytes = "vec", optional, tag = 3)]
    secret: Option<Vec<u8>>,
}

#[derive(Message)]
struct StoredToken {
    #[prost(bytes = "bytes", required, tag = 1)]
    identifier: Bytes,
    #[prost(bytes = "vec", required, tag = 2)]
    password: Vec<u8>,
    #[prost(string, required, tag = 3)]
    kind: String,
    #[prost(string, required, tag = 4)]
    service: String,
}
