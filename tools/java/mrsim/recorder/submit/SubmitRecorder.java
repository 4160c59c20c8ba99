package mrsim.recorder.submit;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import mrsim.recorder.JobDefinition;
import mrsim.recorder.Log;
import mrsim.recorder.Recordings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.security.UserGroupInformation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs the real {@code Job.submit()} on in-memory disks. Reads one scenario per line from standard
 * input, and prints one line for each: what fixtures/hadoop/submit holds as {@code expected}.
 */
public final class SubmitRecorder {
  /** Matches a scenario that could name another host or replace a mock. */
  private static final Pattern UNSAFE_SCENARIO =
      Pattern.compile(
          "(?<!hdfs|file):/+\\w|//(?!/|sim:8020)(?<=[:\",]//)|\"fs\\.[\\w.]+\\.impl\"|sharedcache|kerberos");

  private record Result(
      List<Object> jobs, List<ObjectNode> calls, List<Log.Line> log, List<String> files) {}

  private final Configuration defaults;

  SubmitRecorder() throws ReflectiveOperationException {
    Configuration.addDefaultResource("memory-site.xml");
    new RecordingProvider().install();
    defaults = new JobConf();
    // Parses the default files, once for all jobs.
    defaults.size();
  }

  public static void main(String[] args) throws Exception {
    SubmitRecorder recorder = new SubmitRecorder();
    // The other packages log only once per JVM.
    Log.capture(
        event -> event.getLoggerName().startsWith("org.apache.hadoop.mapred"),
        logger -> logger.replaceAll(".*\\.([^.]+\\.[^.]+)$", "$1"));
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      out.println(
          Recordings.JSON.writeValueAsString(
              recorder.recordScenario(Recordings.JSON.readTree(line))));
    }
  }

  private Object recordScenario(JsonNode scenario) throws IOException {
    if (UNSAFE_SCENARIO.matcher(scenario.toString()).find()) {
      return Map.of("refused", "the scenario refers to more than the in-memory disks");
    }
    MockEnvironment environment = installEnvironment(scenario, true);
    List<Object> jobs = new ArrayList<>();
    for (JsonNode job : scenario.path("jobs")) {
      jobs.add(submit(scenario, job));
    }
    FileSystem.closeAll();
    return new Result(jobs, environment.calls, Log.takeLines(), environment.cluster.listPaths());
  }

  static MockEnvironment installEnvironment(JsonNode scenario, boolean isRecording)
      throws IOException {
    MockEnvironment environment = new MockEnvironment(scenario, isRecording);
    MockEnvironment.current = environment;
    System.setProperty("user.name", environment.user);
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser(environment.user));
    return environment;
  }

  Map<String, Object> submit(JsonNode scenario, JsonNode spec) {
    MockEnvironment environment = MockEnvironment.current;
    environment.jobResult = createInitialResult(spec.path("name").asString(""));
    Job job = null;
    try {
      job = Job.getInstance(defaults);
      JobDefinition.apply(job, scenario, spec);
      if (environment.isRecording) {
        environment.confBeforeSubmit = new HashMap<>();
        job.getConfiguration()
            .forEach(entry -> environment.confBeforeSubmit.put(entry.getKey(), entry.getValue()));
      }
      job.submit();
      environment.jobResult.put("submitted", true);
    } catch (Exception error) {
      environment.jobResult.put(
          "error",
          Recordings.JSON
              .createObjectNode()
              .put("class", error.getClass().getName())
              .put("message", error.getMessage()));
    }
    if (job != null && job.getJobID() != null) {
      environment.jobResult.put("id", job.getJobID().toString());
    }
    return environment.jobResult;
  }

  private static Map<String, Object> createInitialResult(String name) {
    Map<String, Object> result = new LinkedHashMap<>();
    result.put("name", name);
    result.put("id", null);
    result.put("submitted", false);
    result.put("accepted", false);
    result.put("error", null);
    result.put("splits", List.of());
    result.put("staged", List.of());
    result.put("conf", Map.of());
    return result;
  }
}
