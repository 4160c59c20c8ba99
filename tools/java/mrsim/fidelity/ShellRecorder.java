package mrsim.fidelity;

import java.io.File;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.logging.LogManager;
import mrsim.interop.ShellSession;
import mrsim.interop.StreamChecks;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Records a real HDFS's output for the commands of a transcript, over RPC and over WebHDFS, as
 * hdfs.txt and webhdfs.txt beside it. It also confirms that StreamChecks pass on it.
 */
public final class ShellRecorder {
  private ShellRecorder() {}

  public static void main(String[] args) throws Exception {
    if (args.length != 1) {
      System.err.println("usage: ShellRecorder TRANSCRIPT");
      System.exit(2);
    }
    // The servers share this JVM, and their log would end up in the transcript.
    LogManager.getLogManager().reset();
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("hdfs"));
    Configuration conf = new Configuration();
    conf.setBoolean("dfs.namenode.acls.enabled", false);
    conf.setBoolean("dfs.namenode.xattrs.enabled", false);
    conf.setInt("dfs.heartbeat.interval", 1);
    // The mini cluster would lower it to suit Hadoop's own tests.
    conf.setInt("dfs.namenode.fs-limits.min-block-size", 1 << 20);
    File storage = Files.createTempDirectory("cluster").toFile();
    try (MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, storage).numDataNodes(3).build()) {
      cluster.waitActive();
      int webPort = cluster.getNameNode().getHttpAddress().getPort();
      Path transcript = Path.of(args[0]);
      for (URI uri : new URI[] {cluster.getURI(), URI.create("webhdfs://127.0.0.1:" + webPort)}) {
        ShellSession.replay(uri, transcript, transcript.resolveSibling(uri.getScheme() + ".txt"));
        StreamChecks.checkAll(uri);
      }
    } finally {
      FileUtil.fullyDelete(storage);
    }
    // A stream that was left open on purpose would keep the JVM alive.
    System.exit(0);
  }
}
