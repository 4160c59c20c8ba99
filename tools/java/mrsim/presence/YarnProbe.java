package mrsim.presence;

import static mrsim.presence.ReplyLog.recordGets;
import static mrsim.presence.ReplyLog.recordHttp;
import static mrsim.presence.ReplyLog.recordRpc;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.ACCEPTED;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.FAILED;

import java.util.Set;
import mrsim.fidelity.YarnCalls;
import mrsim.recorder.Polling;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** The steps for the ResourceManager's RPC and REST API. */
final class YarnProbe {
  private final Configuration conf;
  private final YarnClient client;
  private final String restUrl = System.getenv("MRSIM_RM_URL") + "/ws/v1/cluster/";

  YarnProbe(Configuration conf) {
    this.conf = conf;
    client = YarnCalls.startClient(conf);
  }

  void run() throws Exception {
    Polling.waitUntil(
        "a node is running", () -> !client.getNodeReports(NodeState.RUNNING).isEmpty());
    probeCluster("idle");
    recordRpc(
        "ResourceManager",
        () -> {
          client.getResourceTypeInfo();
          client.getClusterNodeLabels();
          client.getNodeToLabels();
          client.getLabelsToNodes();
          client.getClusterAttributes();
          client.getQueueAclsInfo();
        });
    recordRpc(
        "ResourceManager token",
        () -> {
          var address = NetUtils.createSocketAddr(conf.get(YarnConfiguration.RM_ADDRESS));
          var token =
              ConverterUtils.convertFromYarn(
                  client.getRMDelegationToken(new Text("hdfs")), address);
          token.renew(conf);
          token.cancel(conf);
        });
    recordRpc(
        "error: unknown application",
        () -> client.getApplicationReport(ApplicationId.newInstance(1, 1)));
    recordGets("error: rm", restUrl, "apps/application_1_0001", "apps/malformed");
    recordHttp("rm new application", "POST", restUrl + "apps/new-application", "");

    ApplicationId rejected = submit("rejected", "unknown");
    waitForState(rejected, FAILED);
    probeApplication("rejected", rejected);
    probePendingApplication();
  }

  /** The queue "narrow" activates one application at a time, so the second stays pending. */
  private void probePendingApplication() throws Exception {
    ApplicationId active = submit("active", "narrow");
    ApplicationId pending = submit("pending", "narrow");
    waitForState(pending, ACCEPTED);
    Polling.waitUntil(
        "the attempt is scheduled",
        () ->
            client.getApplicationAttempts(pending).stream()
                .anyMatch(it -> it.getYarnApplicationAttemptState().name().equals("SCHEDULED")));
    probeApplication("pending", pending);
    probeAttempt("pending", pending);
    String url = restUrl + "apps/" + pending;
    recordRpc(
        "set priority", () -> client.updateApplicationPriority(pending, Priority.newInstance(0)));
    recordHttp("rm set priority", "PUT", url + "/priority", "{\"priority\":0}");
    recordHttp("rm move", "PUT", url + "/queue", "{\"queue\":\"root.narrow\"}");
    recordRpc("kill", () -> client.killApplication(pending));
    recordHttp("rm kill", "PUT", url + "/state", "{\"state\":\"KILLED\"}");
    probeApplication("killed while pending", pending);
    probeAttempt("killed while pending", pending);
    recordRpc("move", () -> client.moveApplicationAcrossQueues(active, "default"));
    client.killApplication(active);
  }

  private ApplicationId submit(String name, String queue) throws Exception {
    var protocol =
        ClientRMProxy.createRMProxy(new YarnConfiguration(conf), ApplicationClientProtocol.class);
    recordRpc("new application", client::createApplication);
    ApplicationId id = client.createApplication().getNewApplicationResponse().getApplicationId();
    var context = YarnCalls.createSubmissionContext(id, queue, Resource.newInstance(1024, 1));
    context.setApplicationTags(Set.of(name));
    recordRpc(
        "submit", () -> protocol.submitApplication(SubmitApplicationRequest.newInstance(context)));
    return id;
  }

  void probeCluster(String state) throws Exception {
    recordRpc(
        state + " cluster",
        () -> {
          client.getYarnClusterMetrics();
          client.getNodeReports();
          client.getApplications(Set.of("MAPREDUCE"));
          client.getQueueInfo("default");
        });
    recordRpc(state + " cluster, all queues", client::getAllQueues);
    recordGets(
        state + " rm",
        restUrl,
        "info",
        "metrics",
        "scheduler",
        "nodes",
        "appstatistics",
        "apps?applicationTypes=MAPREDUCE");
    String node = client.getNodeReports().getFirst().getNodeId().toString();
    recordHttp(state + " rm GET nodes/ID", "GET", restUrl + "nodes/" + node, "");
  }

  void probeApplication(String state, ApplicationId id) throws Exception {
    recordRpc(
        state + " application",
        () -> {
          client.getApplicationReport(id);
          client.getApplicationAttempts(id);
        });
    recordGets(
        state + " application",
        restUrl + "apps/" + id,
        "",
        "/state",
        "/queue",
        "/priority",
        "/appattempts");
  }

  void probeAttempt(String state, ApplicationId id) throws Exception {
    var attempt = ApplicationAttemptId.newInstance(id, 1);
    recordRpc(
        state + " attempt",
        () -> {
          client.getApplicationAttemptReport(attempt);
          client.getContainers(attempt);
        });
    recordGets(
        state + " attempt", restUrl + "apps/" + id + "/appattempts/" + attempt, "/containers");
  }

  void probeMasterContainer(ApplicationId id) {
    var container = ContainerId.newContainerId(ApplicationAttemptId.newInstance(id, 1), 1);
    recordRpc("master container", () -> client.getContainerReport(container));
  }

  ApplicationReport waitForState(ApplicationId id, YarnApplicationState state) throws Exception {
    return Polling.poll(
        id + " is " + state,
        () -> client.getApplicationReport(id),
        report -> report.getYarnApplicationState() == state);
  }

  void waitForEnd(ApplicationId id) throws Exception {
    YarnCalls.waitForFinalState(client, id);
    YarnCalls.waitForContainersToExit(client, id);
    var attempt = ApplicationAttemptId.newInstance(id, 1);
    Polling.waitUntil(
        attempt + " has no containers", () -> client.getContainers(attempt).isEmpty());
  }
}
