package mrsim.fidelity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static mrsim.fidelity.ResourceManagerPair.IDS;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.apache.hadoop.yarn.conf.HAUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * A real HDFS, YARN and history server in one JVM. tools/minicluster starts it.
 *
 * <p>Usage: {@code MiniCluster DIR CLASSPATH [KEY=VALUE...]}, where containers use the class path.
 */
public final class MiniCluster {
  private static final String USER = "alice";
  private static final String STAGING = "/tmp/hadoop-yarn/staging";
  private static final String RM_WEB = "yarn.resourcemanager.webapp.address";
  private static final List<String> YARN_ADDRESS_KEYS =
      List.of(
          "yarn.resourcemanager.address",
          "yarn.resourcemanager.admin.address",
          "yarn.resourcemanager.resource-tracker.address",
          "yarn.resourcemanager.scheduler.address",
          RM_WEB);
  private static final List<String> HISTORY_ADDRESS_KEYS =
      List.of(
          "mapreduce.jobhistory.address",
          "mapreduce.jobhistory.admin.address",
          "mapreduce.jobhistory.webapp.address");

  private final File directory;
  private final MiniDFSCluster hdfs;
  private final MiniMRYarnCluster yarn;

  /** Null without HA. */
  private final ResourceManagerPair pair;

  private MiniCluster(File directory, Configuration conf) throws Exception {
    this.directory = directory;
    hdfs = new MiniDFSCluster.Builder(conf, new File(directory, "work/hdfs")).build();
    hdfs.waitActive();
    boolean isHa = HAUtil.isHAEnabled(conf);
    yarn = isHa ? ResourceManagerPair.createFirstCluster(conf) : new MiniMRYarnCluster("yarn", 1);
    yarn.init(new JobConf(conf));
    yarn.start();
    pair = isHa ? new ResourceManagerPair(yarn.getConfig()) : null;
  }

  public static void main(String[] args) {
    // Hadoop prints to standard output too, which is reserved for the replies.
    PrintStream out = System.out;
    System.setOut(System.err);
    // The servers' own shutdown takes many seconds, and their state is discarded anyway.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> halt(0)));
    try {
      Configuration conf = createServerConfiguration();
      for (String setting : List.of(args).subList(2, args.length)) {
        String[] keyAndValue = setting.split("=", 2);
        if (keyAndValue.length < 2) {
          throw new IllegalArgumentException("expected KEY=VALUE, not " + setting);
        }
        conf.set(keyAndValue[0], keyAndValue[1]);
      }
      choosePorts(conf);
      MiniCluster cluster = new MiniCluster(new File(args[0]), conf);
      cluster.createDirectories();
      cluster.writeSiteFiles(args[0] + ":" + args[1]);
      out.println(new ObjectMapper().writeValueAsString(cluster.getVariables()));
      BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String command = in.readLine(); command != null; command = in.readLine()) {
        out.println(cluster.injectFault(command));
      }
      halt(0);
    } catch (Exception | LinkageError | AssertionError error) {
      error.printStackTrace();
      halt(1);
    }
  }

  /** Kills the containers, which have sessions of their own, and then this JVM. */
  private static void halt(int status) {
    ProcessHandle.current().descendants().toList().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(status);
  }

  private static Configuration createServerConfiguration() {
    Configuration conf = new Configuration();
    conf.set("hadoop.tmp.dir", new File("tmp").getAbsolutePath());
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    // The only DataNode cannot be replaced when it appends for a WebHDFS client.
    conf.set("dfs.client.block.write.replace-datanode-on-failure.policy", "NEVER");
    conf.set("dfs.heartbeat.interval", "1");
    conf.set("dfs.namenode.redundancy.considerLoad", "false");
    // Hadoop's test jars change these defaults.
    conf.set("dfs.namenode.fs-limits.min-block-size", "1048576");
    conf.set("mapreduce.jobhistory.done-dir", STAGING + "/history/done");
    conf.set("mapreduce.jobhistory.intermediate-done-dir", STAGING + "/history/done_intermediate");
    conf.set("yarn.minicluster.yarn.nodemanager.resource.memory-mb", "8192");
    // On Java 25 a master's thread pools do not inherit the job's Subject, and act as the login
    // user.
    conf.set("yarn.nodemanager.admin-env", "HADOOP_USER_NAME={{USER}}");
    conf.set("yarn.nodemanager.disk-health-checker.enable", "false");
    conf.set("yarn.nodemanager.env-whitelist", "JAVA_HOME,JAVA_TOOL_OPTIONS,LD_PRELOAD,PATH,LANG");
    conf.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100");
    conf.set("yarn.timeline-service.enabled", "false");
    return conf;
  }

  private static List<String> getYarnAddressKeys(Configuration conf) {
    return HAUtil.isHAEnabled(conf)
        ? IDS.stream().flatMap(id -> YARN_ADDRESS_KEYS.stream().map(key -> key + "." + id)).toList()
        : YARN_ADDRESS_KEYS;
  }

  /** If it is given port 0, the ResourceManager puts port 0 in tracking URLs and redirects. */
  private static void choosePorts(Configuration conf) throws IOException {
    conf.setBoolean("yarn.minicluster.fixed.ports", true);
    conf.setBoolean("yarn.minicluster.use-rpc", true);
    conf.setBoolean("mapreduce.jobhistory.minicluster.fixed.ports", true);
    conf.set("yarn.resourcemanager.hostname", "127.0.0.1");
    List<ServerSocket> reservedSockets = new ArrayList<>();
    for (List<String> keys : List.of(getYarnAddressKeys(conf), HISTORY_ADDRESS_KEYS)) {
      for (String key : keys) {
        ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        reservedSockets.add(socket);
        conf.set(key, "127.0.0.1:" + socket.getLocalPort());
      }
    }
    for (ServerSocket socket : reservedSockets) {
      socket.close();
    }
  }

  /** Creates the directories that an administrator would, before the first job. */
  private void createDirectories() throws IOException {
    FileSystem fs = hdfs.getFileSystem();
    for (String shared : List.of("/tmp", "/tmp/hadoop-yarn", STAGING, "/data", "/user")) {
      fs.mkdirs(new Path(shared));
      fs.setPermission(new Path(shared), new FsPermission((short) 01777));
    }
    Path home = new Path("/user", USER);
    fs.mkdirs(home);
    fs.setOwner(home, USER, null);
  }

  private void writeSiteFiles(String classPath) throws IOException {
    writeSiteFile("core", Map.of("fs.defaultFS", getHdfsUrl()), List.of());
    writeSiteFile(
        "hdfs",
        Map.of(
            "dfs.namenode.rpc-address",
            "127.0.0.1:" + hdfs.getNameNodePort(),
            "dfs.namenode.http-address",
            getWebHdfsAddress(),
            "dfs.client.block.write.replace-datanode-on-failure.enable",
            "false"),
        List.of());
    writeSiteFile(
        "yarn",
        Map.of(
            "yarn.application.classpath",
            classPath,
            "yarn.resourcemanager.hostname",
            "127.0.0.1",
            "yarn.resourcemanager.ha.enabled",
            String.valueOf(pair != null),
            "yarn.resourcemanager.ha.rm-ids",
            pair == null ? "" : String.join(",", IDS),
            "yarn.timeline-service.enabled",
            "false"),
        getYarnAddressKeys(yarn.getConfig()));
    writeSiteFile(
        "mapred",
        Map.of(
            "mapreduce.framework.name", "yarn",
            "mapreduce.application.classpath", classPath,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "100"),
        HISTORY_ADDRESS_KEYS);
  }

  private void writeSiteFile(String name, Map<String, String> settings, List<String> addresses)
      throws IOException {
    Configuration site = new Configuration(false);
    settings.forEach(site::set);
    addresses.forEach(key -> site.set(key, getLoopbackAddress(key)));
    try (OutputStream file =
        Files.newOutputStream(new File(directory, name + "-site.xml").toPath())) {
      site.writeXml(file);
    }
  }

  private Map<String, String> getVariables() {
    Map<String, String> variables = new LinkedHashMap<>();
    variables.put("HADOOP_CONF_DIR", directory.getPath());
    variables.put("HADOOP_USER_NAME", USER);
    variables.put("MRSIM_HDFS_URL", getHdfsUrl());
    variables.put("MRSIM_WEBHDFS_URL", "http://" + getWebHdfsAddress());
    if (pair == null) {
      variables.put("MRSIM_RM_URL", "http://" + getLoopbackAddress(RM_WEB));
    } else {
      variables.put("MRSIM_RM_URL", "http://" + getLoopbackAddress(RM_WEB + "." + IDS.get(0)));
      variables.put("MRSIM_RM2_URL", "http://" + getLoopbackAddress(RM_WEB + "." + IDS.get(1)));
    }
    variables.put(
        "MRSIM_HISTORY_URL", "http://" + getLoopbackAddress("mapreduce.jobhistory.webapp.address"));
    return variables;
  }

  /** Injects the fault with this scenario name. Returns "ok" or an error message. */
  private String injectFault(String command) throws IOException, InterruptedException {
    switch (command) {
      case "history-down" -> yarn.getHistoryServer().stop();
      case "rm-restart" -> yarn.restartResourceManager(0);
      case "rm-failover" -> {
        if (pair == null) {
          return "rm-failover needs " + YarnConfiguration.RM_HA_ENABLED + "=true";
        }
        pair.failOver();
      }
      default -> {
        return "unknown command: " + command;
      }
    }
    return "ok";
  }

  private String getLoopbackAddress(String key) {
    String address = yarn.getConfig().get(key);
    return "127.0.0.1" + address.substring(address.lastIndexOf(':'));
  }

  private String getHdfsUrl() {
    return "hdfs://127.0.0.1:" + hdfs.getNameNodePort();
  }

  private String getWebHdfsAddress() {
    return "127.0.0.1:" + hdfs.getNameNode().getHttpAddress().getPort();
  }
}
