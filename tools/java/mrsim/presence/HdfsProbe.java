package mrsim.presence;

import static mrsim.presence.ReplyLog.recordGets;
import static mrsim.presence.ReplyLog.recordHttp;
import static mrsim.presence.ReplyLog.recordRpc;

import java.io.ByteArrayInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.EnumSet;
import mrsim.recorder.Polling;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.protocol.ClientProtocol;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.HdfsConstants.DatanodeReportType;
import org.apache.hadoop.hdfs.protocol.HdfsConstants.SafeModeAction;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.protocol.datatransfer.Sender;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.BlockOpResponseProto;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.Status;
import org.apache.hadoop.hdfs.server.datanode.CachingStrategy;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.net.NetUtils;

/** The steps for the NameNode's RPC, DataTransfer and WebHDFS. */
final class HdfsProbe {
  private static final String ROOT = "/data/presence";
  private static final int BLOCK_SIZE = 1 << 20;
  private static final int BUFFER_SIZE = 4096;

  private final DistributedFileSystem fs;
  private final ClientProtocol nameNode;
  private final String clientName;
  private final String webUrl = System.getenv("MRSIM_WEBHDFS_URL") + "/webhdfs/v1" + ROOT;

  HdfsProbe(Configuration conf) throws IOException {
    fs = (DistributedFileSystem) FileSystem.get(conf);
    nameNode = fs.getClient().getNamenode();
    clientName = fs.getClient().getClientName();
  }

  void run() throws Exception {
    probeWrites();
    probeOpenFile();
    for (String name : new String[] {"file", "empty", "dir", "emptydir", "quota"}) {
      probeMetadata(name);
    }
    probeReads();
    probeServer();
    probeWebHdfsUpdates();
    probeUpdates();
  }

  private void probeWrites() throws IOException {
    recordRpc("mkdirs", () -> fs.mkdirs(resolve("emptydir")));
    recordRpc("write", () -> write("file", BLOCK_SIZE + 700));
    recordRpc("write empty", () -> write("empty", 0));
    for (var flag : EnumSet.of(CreateFlag.APPEND, CreateFlag.NEW_BLOCK)) {
      recordRpc(
          "append with " + flag,
          () -> {
            try (var out =
                fs.append(
                    resolve("file"), EnumSet.of(CreateFlag.APPEND, flag), BUFFER_SIZE, null)) {
              out.write(new byte[100]);
            }
          });
    }
    recordRpc("append to empty", () -> fs.append(resolve("empty")).close());
    write("dir/child", 10);
    write("quota/child", 10);
    recordRpc("set quota", () -> fs.setQuota(resolve("quota"), 100, 1L << 40));
  }

  private void probeOpenFile() throws Exception {
    String path = ROOT + "/open";
    try (var out = fs.create(new Path(path), (short) 1)) {
      long fileId = ((DFSOutputStream) out.getWrappedStream()).getFileId();
      recordRpc(
          "abandon block",
          () -> {
            LocatedBlock block =
                nameNode.addBlock(path, clientName, null, null, fileId, null, null);
            nameNode.abandonBlock(block.getBlock(), fileId, path, clientName);
          });
      out.write(new byte[700]);
      recordRpc("sync", out::hsync);
      recordRpc("lease renewal", () -> nameNode.renewLease(clientName, null));
      recordRpc("read open file", () -> read("open"));
      probeMetadata("open");
      // The only DataNode already holds the block, so the NameNode has no other to offer.
      LocatedBlock block = nameNode.getBlockLocations(path, 0, 1).getLastLocatedBlock();
      recordRpc(
          "additional DataNode",
          () ->
              nameNode.getAdditionalDatanode(
                  path,
                  fileId,
                  block.getBlock(),
                  block.getLocations(),
                  block.getStorageIDs(),
                  new DatanodeInfo[0],
                  1,
                  clientName));
    }
  }

  private void probeMetadata(String name) throws Exception {
    String path = ROOT + "/" + name;
    recordRpc(
        "metadata of " + name,
        () -> {
          nameNode.getFileInfo(path);
          nameNode.getFileLinkInfo(path);
          nameNode.getLocatedFileInfo(path, true);
          nameNode.getListing(path, new byte[0], false);
          nameNode.getContentSummary(path);
          nameNode.getQuotaUsage(path);
          nameNode.checkAccess(path, FsAction.READ);
          nameNode.getEZForPath(path);
          nameNode.getErasureCodingPolicy(path);
          nameNode.getEnclosingRoot(path);
        });
    recordRpc("located listing of " + name, () -> nameNode.getListing(path, new byte[0], true));
    recordGets(
        "webhdfs " + name,
        webUrl + "/" + name + "?op=",
        "GETFILESTATUS",
        "GETFILELINKSTATUS",
        "LISTSTATUS",
        "LISTSTATUS_BATCH",
        "GETCONTENTSUMMARY",
        "GETQUOTAUSAGE",
        "CHECKACCESS&fsaction=r--");
    if (fs.getFileStatus(new Path(path)).isFile()) {
      recordRpc(
          "blocks of " + name,
          () -> {
            nameNode.getBlockLocations(path, 0, Long.MAX_VALUE);
            nameNode.getPreferredBlockSize(path);
            nameNode.isFileClosed(path);
          });
      recordGets(
          "webhdfs " + name,
          webUrl + "/" + name + "?op=",
          "GETFILEBLOCKLOCATIONS",
          "GET_BLOCK_LOCATIONS");
    }
  }

  private void probeReads() throws Exception {
    recordRpc("read", () -> read("file"));
    recordRpc("checksum", () -> fs.getFileChecksum(resolve("file")));
    var compositeConf = new Configuration(fs.getConf());
    compositeConf.set("dfs.checksum.combine.mode", "COMPOSITE_CRC");
    try (FileSystem composite = FileSystem.newInstance(compositeConf)) {
      recordRpc("composite checksum", () -> composite.getFileChecksum(resolve("file")));
    }
    String missing = ROOT + "/missing";
    recordRpc(
        "missing file",
        () -> {
          nameNode.getFileInfo(missing);
          nameNode.getLocatedFileInfo(missing, false);
          nameNode.getListing(missing, new byte[0], false);
        });
    recordRpc("error: open missing file", () -> read("missing"));
    recordGets("error: webhdfs", webUrl, "/missing?op=GETFILESTATUS", "/file?op=UNKNOWN");
    recordGets("webhdfs", webUrl, "/file?op=OPEN&noredirect=true");
    String location =
        recordHttp(
                "webhdfs checksum redirect",
                "GET",
                webUrl + "/file?op=GETFILECHECKSUM&noredirect=true",
                "")
            .path("Location")
            .asString();
    recordHttp("webhdfs checksum", "GET", location, "");

    // The client still has the block's location after the DataNode has deleted the replica.
    write("deleted", 10);
    LocatedBlock block = nameNode.getBlockLocations(ROOT + "/deleted", 0, 1).get(0);
    fs.delete(resolve("deleted"), false);
    Polling.waitUntil("the replica is deleted", () -> !readBlock(block));
    recordRpc("read deleted block", () -> readBlock(block));
  }

  /**
   * Returns whether the DataNode sends the block. Hadoop's block reader is not used, because it
   * needs a socket channel, which a recording socket does not have.
   */
  private boolean readBlock(LocatedBlock block) throws IOException {
    try (var socket = new RecordingSocketFactory().createSocket()) {
      socket.connect(NetUtils.createSocketAddr(block.getLocations()[0].getXferAddr()));
      socket.setSoTimeout((int) Polling.TIMEOUT.toMillis());
      new Sender(new DataOutputStream(socket.getOutputStream()))
          .readBlock(
              block.getBlock(),
              block.getBlockToken(),
              clientName,
              0,
              block.getBlockSize(),
              true,
              CachingStrategy.newDefaultStrategy());
      socket.shutdownOutput();
      var reply = new ByteArrayInputStream(socket.getInputStream().readAllBytes());
      return BlockOpResponseProto.parseDelimitedFrom(reply).getStatus() == Status.SUCCESS;
    }
  }

  private void probeServer() throws Exception {
    recordRpc(
        "NameNode",
        () -> {
          nameNode.getServerDefaults();
          nameNode.getStats();
          nameNode.getDatanodeReport(DatanodeReportType.ALL);
          nameNode.setSafeMode(SafeModeAction.SAFEMODE_GET, false);
          nameNode.msync();
        });
    recordRpc("error: HA state without HA", nameNode::getHAServiceState);
    recordRpc(
        "HDFS token",
        () -> {
          var token = nameNode.getDelegationToken(new Text("hdfs"));
          nameNode.renewDelegationToken(token);
          nameNode.cancelDelegationToken(token);
        });
    recordGets(
        "webhdfs",
        webUrl + "?op=",
        "GETSTATUS",
        "GETHOMEDIRECTORY",
        "GETTRASHROOT",
        "GETSERVERDEFAULTS");
    String token =
        recordHttp("webhdfs token", "GET", webUrl + "?op=GETDELEGATIONTOKEN&renewer=hdfs", "")
            .at("/Token/urlString")
            .asString();
    for (String operation : new String[] {"RENEWDELEGATIONTOKEN", "CANCELDELEGATIONTOKEN"}) {
      recordHttp(
          "webhdfs " + operation, "PUT", webUrl + "?op=" + operation + "&token=" + token, "");
    }
  }

  private void probeWebHdfsUpdates() throws Exception {
    write("web", 10);
    String[] requests = {
      "PUT /webdir?op=MKDIRS",
      "PUT /new?op=CREATE&noredirect=true",
      "POST /web?op=APPEND&noredirect=true",
      "PUT /web?op=SETREPLICATION&replication=1",
      "PUT /web?op=SETPERMISSION&permission=600",
      "PUT /web?op=SETOWNER&owner=ann",
      "PUT /web?op=SETTIMES&modificationtime=5",
      "POST /web?op=TRUNCATE&newlength=0",
      "PUT /web?op=RENAME&destination=" + ROOT + "/webdir/web",
      "DELETE /webdir?op=DELETE&recursive=true",
    };
    for (String request : requests) {
      String[] parts = request.split(" ");
      recordHttp("webhdfs " + request, parts[0], webUrl + parts[1], "");
    }
  }

  private void probeUpdates() throws IOException {
    write("second", 10);
    recordRpc(
        "update",
        () -> {
          Path file = resolve("file");
          fs.setPermission(file, new FsPermission((short) 0600));
          fs.setOwner(file, "ann", "staff");
          fs.setTimes(file, 5, 7);
          fs.setReplication(file, (short) 1);
          fs.recoverLease(file);
          fs.concat(file, new Path[] {resolve("second")});
          fs.truncate(file, 0);
          fs.rename(file, resolve("renamed"));
          fs.rename(resolve("renamed"), file, Rename.OVERWRITE);
          fs.delete(file, false);
        });
  }

  private void write(String name, int size) throws IOException {
    try (var out = fs.create(resolve(name), true, BUFFER_SIZE, (short) 1, BLOCK_SIZE)) {
      out.write(new byte[size]);
    }
  }

  private void read(String name) throws IOException {
    try (var in = (HdfsDataInputStream) fs.open(resolve(name))) {
      for (LocatedBlock block : in.getAllBlocks()) {
        if (!readBlock(block)) {
          throw new IOException("the DataNode did not send " + block);
        }
      }
    }
  }

  private static Path resolve(String name) {
    return new Path(ROOT, name);
  }
}
