//! HDFS over WebHDFS.
//!
//! WebHDFS has no open files. `create` writes an empty file and `close` replaces it, so `close` is
//! idempotent.

mod name_nodes;

use std::io::Write;
use std::sync::Arc;

use futures_util::future::try_join_all;
use reqwest::{Method, Url};

use super::addresses::is_same_file_system;
use super::http::{HttpClient, MAX_CONCURRENT_REQUESTS, RequestBody, build_url};
use super::json::Json;
use super::response::Response;
use crate::client::yarn::staging_dir;
use crate::hadoop::{
    BlockHosts, Configuration, Content, CreateOptions, DiskFile, Error, FileDefaults, FileStatus,
    Mode, NewFile, Path, Result, Set, Stream, class,
};
use crate::ports::{FileSystem, async_trait};
pub(super) use name_nodes::NameNodes;

/// Locating a file costs one request, and a listing must finish within one call timeout. Callers
/// locate the remaining files themselves.
const MAX_LOCATED_FILES: usize = 256;

const STAGING_ERASURE_CODING: &str = "yarn.app.mapreduce.am.staging-dir.erasurecoding.enabled";

type Parameters = [(&'static str, String)];

pub(super) struct WebHdfs {
    client: HttpClient,
    name_nodes: Arc<NameNodes>,
    root: Path,
    working_dir: Path,
    defaults: FileDefaults,
    /// The user's staging area, unless its job directories are to inherit its erasure coding.
    replicated_staging_area: Option<Path>,
}

impl WebHdfs {
    pub(super) fn new(
        client: HttpClient,
        name_nodes: Arc<NameNodes>,
        root: Path,
        conf: &Configuration,
    ) -> Result<Self> {
        let home_prefix = Path::parse(&conf.get_or("dfs.user.home.dir.prefix", "/user")?)?;
        let working_dir = root.join(&home_prefix).child(&client.user.name);
        let defaults = FileDefaults::new(conf, false)?;
        let replicated_staging_area = match conf.get_bool(STAGING_ERASURE_CODING, false)? {
            true => None,
            false => Some(working_dir.join(&staging_dir(conf, &client.user.name)?)),
        };
        Ok(Self { client, name_nodes, root, working_dir, defaults, replicated_staging_area })
    }

    /// Qualifies `path`, and refuses one that is on another filesystem.
    fn qualify_path(&self, path: &Path) -> Result<Path> {
        let path = path.qualified(&self.root, &self.working_dir).without_final_slash();
        if !is_same_file_system(&path, &self.root) {
            let expected = self.root.as_str().trim_end_matches('/');
            return Err(Error::illegal_argument(format!("Wrong FS: {path}, expected: {expected}")));
        }
        // In a URL, these components would escape the `/webhdfs/v1` prefix.
        if path.components().any(|name| matches!(name, "." | "..")) {
            return Err(Error::new(class::INVALID_PATH, format!("Invalid path name {path}")));
        }
        Ok(path)
    }

    /// Sends `operation` to the active NameNode, and follows its redirect to a DataNode.
    async fn call<T, F: Future<Output = Result<T>>>(
        &self,
        (method, operation): (Method, &str),
        path: &Path,
        parameters: &Parameters,
        read: impl Fn(Response) -> F,
    ) -> Result<T> {
        let (path, read) = (&self.qualify_path(path)?, &read);
        let get_url = |base| build_operation_url(base, operation, path, parameters);
        let send = |base| self.client.send(&method, get_url(base), RequestBody::Empty);
        self.name_nodes.call(|base| async move { read(send(base).await?).await }).await
    }

    async fn call_json<T>(
        &self,
        operation: (Method, &str),
        path: &Path,
        parameters: &Parameters,
        read: impl Fn(Json<'_>) -> Option<T> + Sync,
    ) -> Result<T> {
        self.call(operation, path, parameters, |response| response.read(&read)).await
    }

    /// Hadoop's listing gives locations with no permission on the file, and in the same call. So a
    /// file that is unreadable, or has been deleted since the listing, just has no hosts.
    async fn locate_listed_file(&self, path: &Path) -> Result<BlockHosts> {
        match self.block_locations(path).await {
            Err(error) if error.is(class::ACCESS_CONTROL) || error.is(class::FILE_NOT_FOUND) => {
                Ok(BlockHosts::default())
            }
            result => result,
        }
    }

    async fn disable_erasure_coding(&self, path: &Path) -> Result<()> {
        let parameters = &[("ecpolicy", "replication".into())];
        let call =
            self.call((Method::PUT, "SETECPOLICY"), path, parameters, Response::expect_empty);
        match call.await {
            // Older servers lack the operation, which Hadoop's client ignores too.
            Err(error) if error.is(class::ILLEGAL_ARGUMENT) || error.is(class::UNSUPPORTED) => {
                Ok(())
            }
            result => result,
        }
    }

    /// Requests a DataNode from the NameNode, and then sends `content` to that DataNode.
    async fn write(&self, path: &Path, file: NewFile, content: &Content) -> Result<()> {
        let parameters = &[
            ("overwrite", file.overwrite.to_string()),
            ("permission", format_mode(file.mode)),
            ("replication", file.replication.to_string()),
            ("blocksize", file.block_size.to_string()),
            ("createparent", file.create_parent.to_string()),
        ];
        let path = &self.qualify_path(path)?;
        let find_data_node = |base| async move {
            let url = build_operation_url(base, "CREATE", path, parameters);
            let response =
                self.client.send_while(&Method::PUT, url, RequestBody::Empty, |_| false).await?;
            if let Some(data_node) = response.get_redirect()? {
                return Ok(data_node);
            }
            Err(response.check_status().await?.new_protocol_error("no redirect to a DataNode"))
        };
        let data_node = self.name_nodes.call(find_data_node).await?;
        let response = self.client.send(&Method::PUT, data_node, RequestBody::File(content));
        response.await?.expect_empty().await
    }
}

fn build_operation_url(base: &Url, operation: &str, path: &Path, parameters: &Parameters) -> Url {
    let mut url = build_url(base, ["webhdfs", "v1"].into_iter().chain(path.components()));
    if path.path() == "/" {
        url.set_path("/webhdfs/v1/");
    }
    url.query_pairs_mut().append_pair("op", operation).extend_pairs(parameters);
    url
}

fn format_mode(mode: Mode) -> String {
    format!("{:o}", mode.0)
}

fn parse_boolean(json: Json<'_>) -> Option<bool> {
    json.get("boolean").parse()
}

/// `requested` is the file itself, or the directory that was listed.
fn parse_file_status(requested: &Path, json: Json<'_>) -> Option<FileStatus> {
    let name = json.get("pathSuffix").text_or_empty();
    Some(FileStatus {
        path: if name.is_empty() { requested.clone() } else { requested.child(&name) },
        is_dir: json.get("type").text()? == "DIRECTORY",
        size: json.get("length").parse()?,
        block_size: json.get("blockSize").count(),
        replication: json.get("replication").parse().unwrap_or(0),
        mode: Mode(u16::from_str_radix(&json.get("permission").text()?, 8).ok()? & 0o1777),
        owner: json.get("owner").text()?,
        group: json.get("group").text_or_empty(),
        mtime: json.get("modificationTime").time(),
        hosts: None,
    })
}

async fn download_to_temp_file(response: Response) -> Result<Content> {
    let mut response = response.check_status().await?;
    let unwritable =
        |cause| Error::io(format!("A temporary file cannot be written: {cause}")).definite();
    let (mut file, mut size) = (tempfile::NamedTempFile::new().map_err(unwritable)?, 0);
    while let Some(chunk) = response.read_chunk().await? {
        file.write_all(&chunk).map_err(unwritable)?;
        size += chunk.len() as u64;
    }
    Ok(Content::OnDisk(Arc::new(DiskFile { location: Box::new(file.into_temp_path()), size })))
}

#[async_trait]
impl FileSystem for WebHdfs {
    fn root(&self) -> &Path {
        &self.root
    }

    fn working_dir(&self) -> &Path {
        &self.working_dir
    }

    async fn status(&self, path: &Path) -> Result<Option<FileStatus>> {
        let path = &self.qualify_path(path)?;
        let read = |json: Json<'_>| parse_file_status(path, json.get("FileStatus"));
        match self.call_json((Method::GET, "GETFILESTATUS"), path, &[], read).await {
            Err(error) if error.is(class::FILE_NOT_FOUND) => Ok(None),
            status => status.map(Some),
        }
    }

    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>> {
        let (path, mut all) = (&self.qualify_path(path)?, Vec::<FileStatus>::new());
        let mut cursors = Set::default();
        loop {
            let last = all.last().map(|it| it.path.name());
            let read = |json: Json<'_>| {
                let listing = json.get("DirectoryListing");
                let page = listing.get("partialListing").field("FileStatuses")?.get("FileStatus");
                let page: Vec<_> =
                    page.items().map(|it| parse_file_status(path, it)).collect::<Option<_>>()?;
                // The server chooses the order. A repeated cursor would make this loop infinite.
                let has_advanced = page.last().is_none_or(|it| !cursors.contains(&it.path));
                let is_last = page.is_empty() || listing.get("remainingEntries").count() == 0;
                has_advanced.then_some((page, is_last))
            };
            // Hadoop documents `startAfter`, but 3.5.0 ignores a name that is not in lower case.
            let after = Vec::from_iter(last.map(|name| ("startafter", name.to_owned())));
            let (page, is_last) =
                self.call_json((Method::GET, "LISTSTATUS_BATCH"), path, &after, read).await?;
            cursors.extend(page.last().map(|it| it.path.clone()));
            all.extend(page);
            if is_last {
                break;
            }
        }
        // Hidden files are never input.
        let is_input =
            |it: &&mut FileStatus| it.size > 0 && !it.path.name().starts_with(['_', '.']);
        let files =
            all.iter_mut().filter(is_input).take(if located { MAX_LOCATED_FILES } else { 0 });
        for group in Vec::from_iter(files).chunks_mut(MAX_CONCURRENT_REQUESTS) {
            let hosts =
                try_join_all(group.iter().map(|it| self.locate_listed_file(&it.path))).await?;
            group.iter_mut().zip(hosts).for_each(|(file, hosts)| file.hosts = Some(hosts));
        }
        Ok(all)
    }

    async fn block_locations(&self, path: &Path) -> Result<BlockHosts> {
        let read = |json: Json<'_>| {
            let blocks = json.field("LocatedBlocks")?.get("locatedBlocks").items();
            let hosts = |block: Json<'_>| {
                block.get("locations").items().filter_map(|it| it.get("hostName").text()).collect()
            };
            Some(blocks.map(hosts).collect())
        };
        // Its successor, GETFILEBLOCKLOCATIONS, is missing from older NameNodes.
        self.call_json((Method::GET, "GET_BLOCK_LOCATIONS"), path, &[], read).await
    }

    async fn mkdirs(&self, path: &Path, mode: Mode) -> Result<()> {
        let permission = [("permission", format_mode(mode.masked(self.defaults.umask)))];
        let path = self.qualify_path(path)?;
        if !self.call_json((Method::PUT, "MKDIRS"), &path, &permission, parse_boolean).await? {
            return Err(Error::io(format!("Mkdirs failed to create {path}")));
        }
        let is_parent = |area: &Path| path.parent().is_some_and(|it| it.path() == area.path());
        if self.replicated_staging_area.as_ref().is_some_and(is_parent) {
            self.disable_erasure_coding(&path).await?;
        }
        Ok(())
    }

    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream> {
        self.write(path, self.defaults.new_file(options), &Content::Sparse(0)).await?;
        Ok(Stream { path: path.clone(), file_id: 0 })
    }

    async fn close(&self, stream: &Stream, content: Content) -> Result<()> {
        if content.size() == 0 {
            return Ok(());
        }
        // Its permissions and replication may have been set since it was made.
        let FileStatus { mode, replication, block_size, .. } =
            (self as &dyn FileSystem).require_status(&stream.path).await?;
        // An erasure-coded file has no replication.
        let replication = replication.max(1);
        let file = NewFile { mode, overwrite: true, replication, block_size, create_parent: false };
        self.write(&stream.path, file, &content).await
    }

    async fn open(&self, path: &Path) -> Result<Content> {
        self.call((Method::GET, "OPEN"), path, &[], download_to_temp_file).await
    }

    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool> {
        let recursive = [("recursive", recursive.to_string())];
        self.call_json((Method::DELETE, "DELETE"), path, &recursive, parse_boolean).await
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<bool> {
        let destination = [("destination", self.qualify_path(to)?.path().to_owned())];
        self.call_json((Method::PUT, "RENAME"), from, &destination, parse_boolean).await
    }

    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()> {
        let parameters = &[("permission", format_mode(mode))];
        self.call((Method::PUT, "SETPERMISSION"), path, parameters, Response::expect_empty).await
    }

    async fn set_replication(&self, path: &Path, replication: u16) -> Result<bool> {
        let replication = [("replication", replication.to_string())];
        self.call_json((Method::PUT, "SETREPLICATION"), path, &replication, parse_boolean).await
    }
}
