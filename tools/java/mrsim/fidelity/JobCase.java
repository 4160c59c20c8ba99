package mrsim.fidelity;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import mrsim.recorder.JobDefinition;
import mrsim.recorder.Polling;
import mrsim.recorder.Threads;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeMode;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobCounter;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import tools.jackson.databind.JsonNode;

/**
 * Launches the jobs of a scenario as its launchers would, and records what the caller observes.
 *
 * <p>The request has {@code conf} (the directory of the site files), {@code scenario} and {@code
 * real}. On a real cluster this class also creates the scenario's files and quotas and injects its
 * faults; mrsim reads them from the scenario.
 */
final class JobCase {
  private final Configuration conf;
  private final JsonNode scenario;
  private final boolean isReal;
  private final Map<String, String> results = new HashMap<>();
  private final SequencedMap<Job, JsonNode> specByJob = new LinkedHashMap<>();

  JobCase(JsonNode request) {
    conf = Client.getConfiguration(request.get("conf").asString());
    scenario = request.get("scenario");
    isReal = request.get("real").asBoolean();
  }

  /** Returns the results, keyed by {@code JOB.FIELD}. */
  Map<String, String> run() throws Exception {
    if (isReal) {
      Client.runAs("hdfs", this::createFiles);
    }
    if (mustInject("safe-mode")) {
      setSafeMode(SafeModeAction.ENTER);
    }
    if (mustInject("history-down")) {
      Client.requestFault("history-down");
    }
    for (JsonNode spec : scenario.path("jobs")) {
      Client.runAs(spec.path("user").asString("alice"), () -> launch(spec));
    }
    if (mustInject("safe-mode")) {
      setSafeMode(SafeModeAction.LEAVE);
    }
    Client.runAs("hdfs", this::inspectApplications);
    return results;
  }

  private boolean mustInject(String fault) {
    return isReal && scenario.path("faults").findValuesAsString("do").contains(fault);
  }

  private void setSafeMode(SafeModeAction action) throws Exception {
    Client.runAs("hdfs", () -> ((SafeMode) FileSystem.get(conf)).setSafeMode(action));
  }

  private Void createFiles() throws IOException {
    FileSystem fs = FileSystem.get(conf);
    for (JsonNode file : scenario.path("files")) {
      Path path = new Path(file.get("path").asString());
      if (file.has("count")) {
        // Two tasks of ScriptedMapper create as many counters as the scenario's tasks need.
        writeFile(new Path(path.getParent(), "first"), "a");
        writeFile(new Path(path.getParent(), "second"), "b");
        continue;
      }
      if (file.has("dir")) {
        fs.mkdirs(path);
      } else {
        writeFile(path, file.get("content").asString());
      }
      fs.setOwner(path, file.path("owner").asString("alice"), null);
      if (file.has("mode")) {
        fs.setPermission(path, FileCalls.parseMode(file.get("mode").asString()));
      }
    }
    for (JsonNode quota : scenario.at("/cluster/quotas")) {
      fs.setQuota(
          new Path(quota.get("path").asString()),
          quota.path("names").asLong(HdfsConstants.QUOTA_DONT_SET),
          quota.path("space").asLong(HdfsConstants.QUOTA_DONT_SET));
    }
    return null;
  }

  private void writeFile(Path path, String content) throws IOException {
    try (OutputStream stream = FileSystem.get(conf).create(path)) {
      stream.write(content.getBytes(UTF_8));
    }
  }

  private Void launch(JsonNode spec) throws IOException {
    Job job = Job.getInstance(conf);
    putResult(spec, "submitted", false);
    putResult(spec, "error", "-");
    try {
      JobDefinition.apply(job, scenario, spec);
      if (spec.has("behavior")) {
        job.setJarByClass(ScriptedMapper.class);
        ScriptedMapper.configure(job, spec.get("behavior").propertyNames());
      }
      job.submit();
      putResult(spec, "submitted", true);
      putResult(spec, "told", monitor(runActions(job, spec), spec));
    } catch (Exception error) {
      putResult(spec, "told", "failure");
      putResult(spec, "error", Client.formatError(error));
    }
    if (job.getJobID() != null) {
      specByJob.put(job, spec);
    }
    return null;
  }

  /** Injects the faults and runs the launcher's actions. Returns the job handle to monitor. */
  private Job runActions(Job submittedJob, JsonNode spec) throws Exception {
    Job job = submittedJob;
    if (mustInject("am-crash") || mustInject("rm-restart") || mustInject("rm-failover")) {
      injectFaultWhenRunning(job);
    }
    for (JsonNode action : spec.at("/launcher/actions")) {
      if (action.get("do").asString().equals("look-up")) {
        try (YarnClient yarn = YarnCalls.startClient(conf)) {
          YarnCalls.waitForFinalState(yarn, getApplicationId(job));
        }
        job = job.getCluster().getJob(job.getJobID());
      } else {
        // A real master already reports RUNNING during the job's setup.
        if (action.has("after")) {
          Polling.poll(
              "the job's setup is complete", job::setupProgress, progress -> progress >= 1);
        }
        job.killJob();
      }
    }
    return job;
  }

  /** Waits for the job as the launcher specifies, and returns the verdict that the caller gets. */
  private String monitor(Job job, JsonNode spec) throws Exception {
    if (getWaitMode(spec).equals("none")) {
      return "submitted";
    }
    if (spec.path("launcher").has("abandon_after")) {
      interruptBetweenPolls(Thread.currentThread());
    }
    if (!job.waitForCompletion(!getWaitMode(spec).equals("quiet"))) {
      JobStatus status = job.getStatus();
      putResult(spec, "failure", status.getState() + " due to: " + status.getFailureInfo());
      return "failure";
    }
    Counters counters = job.getCounters();
    putResult(
        spec,
        "maps",
        counters == null
            ? "no counters"
            : counters.findCounter(JobCounter.TOTAL_LAUNCHED_MAPS).getValue());
    return "success";
  }

  /** An interrupt during an RPC would surface as one of several other exceptions. */
  private static void interruptBetweenPolls(Thread monitor) {
    Thread.startVirtualThread(
        () -> {
          try {
            Polling.waitUntil(
                "the job monitor sleeps",
                () -> Threads.isSleepingIn(monitor.getStackTrace(), Job.class));
          } catch (Exception | AssertionError error) {
            error.printStackTrace();
            System.exit(1);
          }
          monitor.interrupt();
        });
  }

  private void injectFaultWhenRunning(Job job) throws Exception {
    Polling.poll("the job is running", job::getJobState, JobStatus.State.RUNNING::equals);
    if (!mustInject("am-crash")) {
      Client.requestFault(mustInject("rm-restart") ? "rm-restart" : "rm-failover");
      return;
    }
    try (YarnClient yarn = YarnCalls.startClient(conf)) {
      ContainerId master =
          yarn.getApplicationAttempts(getApplicationId(job)).getFirst().getAMContainerId();
      yarn.signalToContainer(master, SignalContainerCommand.FORCEFUL_SHUTDOWN);
    }
  }

  /** Goes from the last job to the first, since killing a job would activate a pending one. */
  private Void inspectApplications() throws Exception {
    for (var entry : specByJob.reversed().entrySet()) {
      JsonNode spec = entry.getValue();
      ApplicationId id = getApplicationId(entry.getKey());
      try (YarnClient yarn = YarnCalls.startClient(conf)) {
        if (getWaitMode(spec).equals("none")) {
          // A job with a behavior only occupies the queue, and its launch state varies.
          if (!spec.has("behavior")) {
            putResult(spec, "application", yarn.getApplicationReport(id).getDiagnostics());
          }
          yarn.killApplication(id);
        } else {
          inspectEndedJob(yarn, entry.getKey(), spec);
        }
      }
    }
    return null;
  }

  private void inspectEndedJob(YarnClient yarn, Job job, JsonNode spec) throws Exception {
    try {
      ApplicationId id = getApplicationId(job);
      putResult(spec, "application", YarnCalls.formatReport(YarnCalls.waitForFinalState(yarn, id)));
      // A master removes the staging directory after its application has ended.
      YarnCalls.waitForContainersToExit(yarn, id);
    } catch (ApplicationNotFoundException error) {
      putResult(spec, "application", Client.formatError(error));
    }
    FileSystem fs = FileSystem.get(conf);
    String staging =
        "/tmp/hadoop-yarn/staging/%s/.staging/%s"
            .formatted(spec.path("user").asString("alice"), job.getJobID());
    putResult(spec, "staging", fs.exists(new Path(staging)));
    putResult(spec, "output", fs.exists(new Path(spec.get("output").asString(), "_SUCCESS")));
  }

  private static String getWaitMode(JsonNode spec) {
    return spec.at("/launcher/wait").asString("");
  }

  private static ApplicationId getApplicationId(Job job) {
    return TypeConverter.toYarn(job.getJobID()).getAppId();
  }

  private void putResult(JsonNode spec, String field, Object value) {
    results.put(spec.get("name").asString() + "." + field, value.toString());
  }
}
