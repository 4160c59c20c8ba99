package mrsim.fidelity;

import static org.apache.hadoop.yarn.api.records.YarnApplicationState.ACCEPTED;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.FAILED;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.FINISHED;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.KILLED;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.NEW;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.NEW_SAVING;
import static org.apache.hadoop.yarn.api.records.YarnApplicationState.SUBMITTED;

import java.util.List;
import java.util.Map;
import java.util.Set;
import mrsim.recorder.Polling;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Executes a transcript's ResourceManager calls, on the most recently created application. */
public final class YarnCalls {
  private static final Set<YarnApplicationState> BEFORE_ADMISSION =
      Set.of(NEW, NEW_SAVING, SUBMITTED);
  private static final Set<YarnApplicationState> FINAL_STATES = Set.of(FINISHED, FAILED, KILLED);

  private ApplicationId id;

  YarnCalls() {}

  /**
   * {@code words} is the operation and its arguments, such as {@code submit QUEUE MEMORY CORES}.
   */
  Object execute(Configuration conf, List<String> words) throws Exception {
    var manager =
        ClientRMProxy.createRMProxy(new YarnConfiguration(conf), ApplicationClientProtocol.class);
    switch (words.getFirst()) {
      case "new" -> {
        var response = manager.getNewApplication(GetNewApplicationRequest.newInstance());
        id = response.getApplicationId();
        return id + " " + response.getMaximumResourceCapability();
      }
      case "submit" -> {
        var size =
            Resource.newInstance(Long.parseLong(words.get(2)), Integer.parseInt(words.get(3)));
        manager.submitApplication(
            SubmitApplicationRequest.newInstance(createSubmissionContext(id, words.get(1), size)));
      }
      case "kill" ->
          Polling.waitUntil(
              id + " is killed",
              () ->
                  manager
                      .forceKillApplication(KillApplicationRequest.newInstance(id))
                      .getIsKillCompleted());
      case "move" ->
          manager.moveApplicationAcrossQueues(
              MoveApplicationAcrossQueuesRequest.newInstance(id, words.get(1)));
      case "report" -> {
        return formatReport(
            Polling.poll(
                id + " is accepted or rejected",
                () ->
                    manager
                        .getApplicationReport(GetApplicationReportRequest.newInstance(id))
                        .getApplicationReport(),
                report -> !BEFORE_ADMISSION.contains(report.getYarnApplicationState())));
      }
      default -> throw new AssertionError("unknown operation " + words.getFirst());
    }
    return "ok";
  }

  public static YarnClient startClient(Configuration conf) {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(new YarnConfiguration(conf));
    yarn.start();
    return yarn;
  }

  /** The application's master only sleeps, and never registers. */
  public static ApplicationSubmissionContext createSubmissionContext(
      ApplicationId id, String queue, Resource size) {
    var master =
        ContainerLaunchContext.newInstance(
            Map.of(), Map.of(), List.of("sleep 600"), null, null, null);
    return ApplicationSubmissionContext.newInstance(
        id, "sleeper", queue, null, master, false, true, 1, size, "TEST");
  }

  public static ApplicationReport waitForFinalState(YarnClient yarn, ApplicationId id)
      throws Exception {
    return Polling.poll(
        id + " has ended",
        () -> yarn.getApplicationReport(id),
        report -> FINAL_STATES.contains(report.getYarnApplicationState()));
  }

  public static void waitForContainersToExit(YarnClient yarn, ApplicationId id) throws Exception {
    Polling.waitUntil(
        "the containers of " + id + " have exited",
        () ->
            yarn.getApplicationReport(id).getApplicationResourceUsageReport().getNumUsedContainers()
                <= 0);
  }

  /** Omits the diagnostics of an ACCEPTED application, which change while its master launches. */
  static String formatReport(ApplicationReport report) {
    return "%s %s %s user=%s queue=%s name=%s diagnostics=%s"
        .formatted(
            report.getYarnApplicationState(),
            report.getFinalApplicationStatus(),
            report.getApplicationType(),
            report.getUser(),
            report.getQueue(),
            report.getName(),
            report.getYarnApplicationState() == ACCEPTED ? "-" : report.getDiagnostics());
  }
}
