//! Gathers a job's credentials: delegation tokens, token and secret files, and the shuffle secret.

use std::collections::BTreeMap;

use crate::hadoop::{
    Configuration, Credentials, Error, Key, Path, Result, Secret, Text, Token, class,
};
use crate::log;
use crate::ports::{FileSystem, Session};

const TOKEN_FILE: Key = Key::new("mapreduce.job.credentials.binary");
const SECRETS_FILE: Key = Key::new("mapreduce.job.credentials.json");
const NAME_NODES: Key = Key::new("mapreduce.job.hdfs-servers");
const NOT_RENEWED: Key = Key::new("mapreduce.job.hdfs-servers.token-renewal.exclude");
const SHUFFLE_KEY_BITS: Key = Key::new("mapreduce.shuffle-key-length");
const TRACKING_ENABLED: Key = Key::new("mapreduce.job.token.tracking.ids.enabled");
const TRACKING_IDS: Key = Key::new("mapreduce.job.token.tracking.ids");

const SHUFFLE_ALIAS: &str = "MapReduceShuffleToken";
const MAX_SHUFFLE_KEY_BITS: i32 = 1 << 16;
const LOGGER: &str = "mapreduce.JobSubmitter";

/// The credentials of a job that is being submitted.
pub(super) struct CredentialCollector<'a> {
    session: &'a Session,
    pub(super) credentials: &'a mut Credentials,
    /// The roots of the filesystems for which a token has already been obtained.
    roots_with_token: Vec<Path>,
}

impl<'a> CredentialCollector<'a> {
    pub(super) fn new(session: &'a Session, credentials: &'a mut Credentials) -> Self {
        Self { session, credentials, roots_with_token: Vec::new() }
    }

    /// Obtains a delegation token for `fs`, if it issues tokens and the job has none for it.
    pub(super) async fn ensure_delegation_token(
        &mut self,
        fs: &dyn FileSystem,
        conf: &Configuration,
    ) -> Result<()> {
        if fs.issues_tokens() && !self.roots_with_token.contains(fs.root()) {
            Box::pin(self.obtain_token(fs, conf)).await?;
            self.roots_with_token.push(fs.root().clone());
        }
        Ok(())
    }

    /// Adds what the configuration names: a token file, a secrets file and further NameNodes.
    pub(super) async fn add_configured(&mut self, conf: &Configuration) -> Result<()> {
        if let Some(mut stored) = self.read_token_file(conf).await? {
            stored.merge(self.credentials);
            *self.credentials = stored;
        }
        if let Some(file) = conf.get(SECRETS_FILE)? {
            self.add_secrets_file(file, conf).await?;
        }
        for name_node in conf.get_strings(NAME_NODES)? {
            // Without security Hadoop never resolves these, so an unknown NameNode is not an error.
            if let Ok(fs) = self.session.file_system(&Path::parse(&name_node)?, conf) {
                self.ensure_delegation_token(&*fs, conf).await?;
            }
        }
        Ok(())
    }

    /// Makes the key with which reducers fetch map output, unless the job has one.
    pub(super) fn add_shuffle_secret(&mut self, conf: &Configuration) -> Result<()> {
        if self.credentials.secret_key(SHUFFLE_ALIAS).is_some() {
            return Ok(());
        }
        let bits = conf.get_int(SHUFFLE_KEY_BITS, 64)?;
        if !(1..=MAX_SHUFFLE_KEY_BITS).contains(&bits) {
            return Err(Error::illegal_argument(format!(
                "{SHUFFLE_KEY_BITS} must be from 1 to {MAX_SHUFFLE_KEY_BITS}, not {bits}"
            )));
        }
        let mut key = vec![0; (bits as usize).div_ceil(8)];
        self.session.random_bytes(&mut key);
        self.credentials.add_secret_key(SHUFFLE_ALIAS, Secret::generated(&key));
        Ok(())
    }

    /// Removes the client-local token file's name from `conf`, and adds the tokens' tracking ids.
    pub(super) fn record_in_conf(&self, conf: &mut Configuration) -> Result<()> {
        conf.unset(TOKEN_FILE);
        if conf.get_bool(TRACKING_ENABLED, false)? {
            let ids = self.credentials.tokens().map(|(_, token)| token.tracking_id());
            conf.set(TRACKING_IDS, Vec::from_iter(ids).join(","));
        }
        Ok(())
    }

    pub(super) fn log_tokens(&self) {
        let tokens = Vec::from_iter(self.credentials.tokens().map(|(_, token)| token.clone()));
        let list =
            |tokens: &[Token]| Vec::from_iter(tokens.iter().map(Token::to_string)).join(", ");
        log!(self.session, Info, LOGGER, "Executing with tokens: [{}]", list(&tokens));
    }

    async fn obtain_token(&mut self, fs: &dyn FileSystem, conf: &Configuration) -> Result<()> {
        let authority = fs.root().authority().unwrap_or_default();
        let renewer = get_renewer(authority, conf)?;
        let stored = self.read_token_file(conf).await;
        if let Some(stored) = stored.map_err(|cause| Error::wrapping(class::RUNTIME, cause))? {
            self.credentials.merge(&stored);
        }
        let matches_authority =
            |service: &str| service.strip_prefix("ha-hdfs:").unwrap_or(service) == authority;
        if self.credentials.tokens().any(|(alias, _)| matches_authority(alias)) {
            return Ok(());
        }
        if let Some(token) = fs.delegation_token(&renewer).await? {
            self.credentials.add_token(token.service.clone(), token.clone());
            let uri = fs.root().as_str().trim_end_matches('/').to_owned();
            log!(self.session, Info, "security.TokenCache", "Got dt for {uri}; {token}");
        }
        Ok(())
    }

    async fn read_token_file(&self, conf: &Configuration) -> Result<Option<Credentials>> {
        let Some(file) = conf.get(TOKEN_FILE)? else { return Ok(None) };
        let local = self.session.local_file_system(conf)?;
        let file = local.qualify(&Path::parse(&file)?);
        read_token_storage(&*local, &file).await.map(Some)
    }

    async fn add_secrets_file(&mut self, file: Text, conf: &Configuration) -> Result<()> {
        let name = file.clone();
        log!(self.session, Info, LOGGER, "loading user's secret keys from {name}");
        let file = Path::parse(&file)?.without_scheme();
        let content = match self.session.local_file_system(conf)?.open(&file).await {
            Err(error) if error.is(class::FILE_NOT_FOUND) => {
                let message = format!("{file} (No such file or directory)");
                return Err(Error::new(class::FILE_NOT_FOUND, message));
            }
            content => content?.to_bytes()?,
        };
        // The parser's error could quote a secret, so it is not passed on.
        let Ok(secrets) = serde_json::from_slice::<BTreeMap<String, String>>(&content) else {
            log!(
                self.session,
                Warn,
                LOGGER,
                "couldn't parse Token Cache JSON file with user secret keys"
            );
            return Ok(());
        };
        for (alias, secret) in secrets {
            self.credentials.add_secret_key(alias, Secret::supplied(secret.as_bytes()));
        }
        Ok(())
    }
}

/// The renewer for tokens of the NameNode at `authority`: the ResourceManager, or empty if renewal
/// is excluded.
fn get_renewer(authority: &str, conf: &Configuration) -> Result<String> {
    if conf.get_strings(NOT_RENEWED)?.iter().any(|excluded| excluded == strip_port(authority)) {
        return Ok(String::new());
    }
    let principal = conf.get_or("yarn.resourcemanager.principal", "")?;
    if !principal.is_empty() {
        let manager = strip_port(&conf.get_or("yarn.resourcemanager.address", "")?).to_lowercase();
        return Ok(principal.replace("/_HOST@", &format!("/{manager}@")));
    }
    if conf.get_or("hadoop.security.authentication", "")?.eq_ignore_ascii_case("kerberos") {
        return Err(Error::io("Can't get Master Kerberos principal for use as renewer"));
    }
    // Without Kerberos there is no principal, so use the ResourceManager's account name.
    Ok("yarn".to_owned())
}

fn strip_port(authority: &str) -> &str {
    authority.rsplit_once(':').map_or(authority, |(strip_port, _)| strip_port)
}

pub(super) async fn read_token_storage(fs: &dyn FileSystem, file: &Path) -> Result<Credentials> {
    let content = fs.open(file).await;
    content.and_then(|content| Credentials::decode(&content.to_bytes()?)).map_err(|cause| {
        let message = format!(
            "Failed with {} while processing file/directory :[{file}] in \
             method:[Credentials.readTokenStorageFile]",
            cause.class()
        );
        Error::new(cause.class(), message).caused_by(cause)
    })
}
