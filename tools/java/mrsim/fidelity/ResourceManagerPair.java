package mrsim.fidelity;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import mrsim.recorder.Polling;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.client.RMHAServiceTarget;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * An active and a standby ResourceManager. There is no ZooKeeper: they keep their state in one
 * directory, and fail over only on request.
 */
final class ResourceManagerPair {
  static final List<String> IDS = List.of("rm1", "rm2");
  private static final int CALL_TIMEOUT_MS = 120_000;
  private static final long FAILOVER_SLEEP_MS = 200;

  /** The active one first. */
  private final List<HAServiceProtocol> managers = new ArrayList<>();

  /**
   * Creates the cluster that runs the first ResourceManager. Adds the HA settings to {@code conf}.
   */
  static MiniMRYarnCluster createFirstCluster(Configuration conf) {
    conf.set(YarnConfiguration.RM_HA_IDS, String.join(",", IDS));
    conf.set(YarnConfiguration.RM_HA_ID, IDS.get(0));
    conf.setBoolean(YarnConfiguration.AUTO_FAILOVER_ENABLED, false);
    conf.setBoolean(YarnConfiguration.RECOVERY_ENABLED, true);
    conf.set(YarnConfiguration.FS_RM_STATE_STORE_URI, new File("rm-state").toURI().toString());
    // With the defaults, the NodeManager takes minutes to find the new active one.
    conf.setLong(YarnConfiguration.CLIENT_FAILOVER_SLEEPTIME_BASE_MS, FAILOVER_SLEEP_MS);
    conf.setLong(YarnConfiguration.CLIENT_FAILOVER_SLEEPTIME_MAX_MS, FAILOVER_SLEEP_MS);
    // On becoming active, each reads its queues and ACLs again.
    conf.set(
        YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS,
        FixedConfigurationProvider.class.getName());
    // This kind of mini cluster fails if it sees HA, so only its ResourceManager learns of it.
    conf.setBoolean(YarnConfiguration.RM_HA_ENABLED, false);
    return new MiniMRYarnCluster("yarn", 1) {
      @Override
      protected ResourceManager createResourceManager() {
        return new ResourceManager() {
          @Override
          protected void serviceInit(Configuration shared) throws Exception {
            shared.setBoolean(YarnConfiguration.RM_HA_ENABLED, true);
            super.serviceInit(shared);
          }
        };
      }
    };
  }

  /** Starts the standby in a separate JVM, since two in one JVM would share a servlet filter. */
  ResourceManagerPair(Configuration conf) throws Exception {
    Path directory = Files.createDirectory(Path.of("standby"));
    // These hide the files in Hadoop's test jars.
    for (String name : List.of("yarn-site.xml", "capacity-scheduler.xml")) {
      try (OutputStream file = Files.newOutputStream(directory.resolve(name))) {
        createConfiguration(IDS.get(1), conf).writeXml(file);
      }
    }
    Process standby =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"),
                "-cp",
                directory + ":" + System.getProperty("java.class.path"),
                ResourceManager.class.getName())
            .redirectErrorStream(true)
            .redirectOutput(new File("standby.log"))
            .start();
    for (String id : IDS) {
      managers.add(
          new RMHAServiceTarget(createConfiguration(id, conf)).getProxy(conf, CALL_TIMEOUT_MS));
    }
    Polling.waitUntil(
        "the standby has started", () -> !standby.isAlive() || isStandby(managers.getLast()));
    if (!standby.isAlive()) {
      throw new IOException("the standby exited; see standby.log");
    }
  }

  void failOver() throws IOException {
    StateChangeRequestInfo request = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
    managers.getFirst().transitionToStandby(request);
    managers.getLast().transitionToActive(request);
    Collections.reverse(managers);
  }

  private static YarnConfiguration createConfiguration(String id, Configuration conf) {
    YarnConfiguration copy = new YarnConfiguration(conf);
    copy.set(YarnConfiguration.RM_HA_ID, id);
    return copy;
  }

  private static boolean isStandby(HAServiceProtocol manager) throws IOException {
    try {
      return manager.getServiceStatus().getState() == HAServiceState.STANDBY;
    } catch (ConnectException _) {
      return false;
    }
  }

  /** Gives a ResourceManager the settings that it was started with, whichever file it asks for. */
  public static final class FixedConfigurationProvider extends LocalConfigurationProvider {
    private final ByteArrayOutputStream settings = new ByteArrayOutputStream();

    @Override
    public void initInternal(Configuration conf) throws IOException {
      conf.writeXml(settings);
    }

    @Override
    public InputStream getConfigurationInputStream(Configuration conf, String name) {
      return new ByteArrayInputStream(settings.toByteArray());
    }
  }
}
