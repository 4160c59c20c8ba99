package mrsim.namenode;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.PrintWriter;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.protocol.HdfsConstants.SafeModeAction;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Makes seeded random calls on a real NameNode and DataNode, and records each result.
 *
 * <p>Usage: {@code NameNodeRecorder OUTPUT SEED ROUNDS}. A line is {@code USER CALL ARGS =>
 * RESULT}. A Rust test replays the file, with the same users and limits.
 */
public final class NameNodeRecorder {
  private static final int CALLS_PER_ROUND = 200;

  private final Session session;
  private final RandomArguments arguments;
  private final NamespaceCalls namespace;
  private final StreamCalls streams;
  private boolean isInSafeMode;

  private NameNodeRecorder(Session session, long seed) {
    this.session = session;
    arguments = new RandomArguments(session, seed);
    namespace = new NamespaceCalls(session, arguments);
    streams = new StreamCalls(session, arguments);
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 3) {
      System.err.println("usage: NameNodeRecorder OUTPUT SEED ROUNDS");
      System.exit(2);
    }
    UserGroupInformation.setLoginUser(
        UserGroupInformation.createUserForTesting("hdfs", new String[] {"supergroup"}));
    File storage = Files.createTempDirectory("namenode").toFile();
    try (MiniDFSCluster cluster =
            new MiniDFSCluster.Builder(createConfiguration(), storage).build();
        PrintWriter out = new PrintWriter(args[0], UTF_8)) {
      cluster.waitActive();
      NameNodeRecorder recorder =
          new NameNodeRecorder(new Session(cluster, out), Long.parseLong(args[1]));
      for (int round = Integer.parseInt(args[2]); round > 0; round--) {
        recorder.recordRound();
      }
    } finally {
      FileUtil.fullyDelete(storage);
    }
    // Streams that were left open on purpose would keep the JVM alive.
    System.exit(0);
  }

  /** Small limits, so that short calls reach them. The mini cluster binds free loopback ports. */
  private static Configuration createConfiguration() {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    conf.setInt("dfs.namenode.fs-limits.min-block-size", StreamCalls.BLOCK_SIZE);
    conf.setInt("dfs.namenode.fs-limits.max-blocks-per-file", 4);
    conf.setInt("dfs.namenode.fs-limits.max-component-length", 10);
    conf.setInt("dfs.namenode.fs-limits.max-directory-items", 4);
    conf.setInt("dfs.replication.max", 4);
    conf.setInt("dfs.ls.limit", 3);
    conf.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    conf.setBoolean("dfs.client.block.write.replace-datanode-on-failure.enable", false);
    conf.setInt("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 2);
    conf.setInt("dfs.client.block.write.locateFollowingBlock.retries", 12);
    return conf;
  }

  /**
   * Starts from a world-writable root, and ends by listing and deleting all that the calls left.
   */
  private void recordRound() throws Exception {
    session.user = "hdfs";
    namespace.chmod("/", 0777);
    for (int call = 0; call < CALLS_PER_ROUND; call++) {
      arguments.tree = arguments.readTree();
      session.user = Session.USERS[arguments.random.nextInt(Session.USERS.length)][0];
      if (arguments.random.nextInt(isInSafeMode ? 8 : 250) == 0) {
        toggleSafeMode();
      } else {
        makeRandomCall();
      }
    }
    if (isInSafeMode) {
      toggleSafeMode();
    }
    session.user = "hdfs";
    arguments.tree = arguments.readTree();
    for (String path : arguments.tree.keySet()) {
      namespace.getStatus(path);
    }
    namespace.getContentSummary("/");
    for (String path : arguments.tree.keySet()) {
      if (path.length() > 1 && path.lastIndexOf('/') == 0) {
        namespace.delete(path, true);
      }
    }
    namespace.setQuota("/", -1, -1);
  }

  private void makeRandomCall() throws Exception {
    int slot = arguments.random.nextInt(StreamCalls.SLOT_COUNT);
    switch (arguments.random.nextInt(32)) {
      case 0, 1, 2, 3 -> namespace.mkdirs();
      case 4, 5, 6, 7 -> streams.create(slot);
      case 8, 9 -> streams.useStream(slot);
      case 10, 11 -> streams.append(slot, arguments.chooseFilePath());
      case 12, 13 -> namespace.rename();
      case 14, 15 -> namespace.rename2();
      case 16, 17 -> namespace.delete(arguments.chooseAnyPath(), arguments.random.nextBoolean());
      case 18, 19 -> namespace.chmod(arguments.chooseOwnedPath(), arguments.chooseMode());
      case 20 -> namespace.chown();
      case 21 -> namespace.setQuota();
      case 22 -> namespace.getStatus(arguments.chooseAnyPath());
      case 23 -> namespace.getListing();
      case 24 -> namespace.getContentSummary(arguments.chooseAnyPath());
      case 25 -> namespace.getBlockLocations(arguments.chooseFilePath());
      case 26 -> namespace.truncate();
      case 27 -> namespace.setReplication();
      case 28 -> namespace.setTimes();
      case 29 -> streams.takeOverLease(slot);
      default -> namespace.makeRareCall();
    }
  }

  private void toggleSafeMode() throws Exception {
    session.user = "hdfs";
    isInSafeMode = !isInSafeMode;
    SafeModeAction action =
        isInSafeMode ? SafeModeAction.SAFEMODE_ENTER : SafeModeAction.SAFEMODE_LEAVE;
    session.recordCall(
        () -> session.getNameNode().setSafeMode(action, false), "safemode", isInSafeMode);
  }
}
