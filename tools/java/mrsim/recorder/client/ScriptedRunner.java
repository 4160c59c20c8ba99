package mrsim.recorder.client;

import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import mrsim.recorder.ExclusiveProvider;
import mrsim.recorder.Recordings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobPriority;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.security.authorize.AccessControlList;
import tools.jackson.databind.JsonNode;

/** A ClientProtocol for one job that replies from a script and opens no socket. */
final class ScriptedRunner implements InvocationHandler {
  static final List<String> CALLS = Collections.synchronizedList(new ArrayList<>());
  private static final Map<String, ScriptedRunner> RUNNERS = new HashMap<>();
  private static final JsonNode PREP = Recordings.JSON.valueToTree(Map.of("state", "PREP"));
  private static final JsonNode KILLED = Recordings.JSON.valueToTree(Map.of("state", "KILLED"));
  private static int lastJobNumber;

  private final JsonNode script;
  private final String callPrefix;
  private final List<JsonNode> statuses = new ArrayList<>();
  private int statusCallCount;
  private boolean isKilled;

  private ScriptedRunner(JsonNode script, String callPrefix) {
    this.script = script;
    this.callPrefix = callPrefix;
    for (JsonNode step : script.path("statuses")) {
      statuses.addAll(Collections.nCopies(step.path("times").asInt(1), step));
    }
  }

  static void reset() {
    RUNNERS.clear();
    CALLS.clear();
    lastJobNumber = 0;
  }

  static Job createJob(String name, JsonNode script, String callPrefix) throws IOException {
    Configuration conf = new Configuration();
    conf.set("mapreduce.framework.name", "scripted");
    conf.set("mapreduce.client.progressmonitor.pollinterval", "1");
    conf.set("mapreduce.client.completion.pollinterval", "1");
    script.path("conf").forEachEntry((key, value) -> conf.set(key, value.asString()));
    Job job = Job.getInstance(conf, name);
    job.setInputFormatClass(EmptyInputFormat.class);
    job.setOutputFormatClass(NullOutputFormat.class);
    RUNNERS.put(name, new ScriptedRunner(script, callPrefix));
    return job;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] args) throws Exception {
    return switch (method.getName()) {
      case "getNewJobID" -> new JobID("1700000000000", ++lastJobNumber);
      case "getStagingAreaDir" -> Files.createTempDirectory("job").resolve("staging").toString();
      case "getSystemDir" -> System.getProperty("java.io.tmpdir");
      case "getQueueAdmins" -> new AccessControlList("*");
      case "submitJob" -> {
        recordCall("submit_job", "");
        yield script.has("submit_null") ? null : createStatus((JobID) args[0], PREP);
      }
      case "getJobStatus" -> {
        recordCall("job_status", "");
        yield createStatus(
            (JobID) args[0],
            isKilled ? KILLED : statuses.get(Math.min(statusCallCount++, statuses.size() - 1)));
      }
      case "getTaskCompletionEvents" -> {
        recordCall("task_events", " " + args[1] + " " + args[2]);
        yield getEvents((int) args[1], (int) args[2]);
      }
      case "getTaskDiagnostics" -> {
        recordCall("task_diagnostics", " " + args[0]);
        yield getDiagnostics(args[0].toString());
      }
      case "getJobCounters" -> {
        recordCall("counters", "");
        yield script.has("counters") ? getCounters() : null;
      }
      case "killJob" -> {
        recordCall("kill_job", "");
        isKilled = true;
        yield null;
      }
      default -> throw new AssertionError("unscripted call " + method.getName());
    };
  }

  /** Throws if the script's {@code throw} table has this call. */
  private void recordCall(String name, String args) throws IOException {
    CALLS.add(callPrefix + name + args);
    if (script.path("throw").has(name)) {
      throw new IOException(script.get("throw").get(name).asString());
    }
  }

  private JobStatus createStatus(JobID id, JsonNode step) throws IOException {
    if (step.has("throw")) {
      throw new IOException(step.get("throw").asString());
    }
    if (step.has("null")) {
      return null;
    }
    JobStatus status =
        new JobStatus(
            id,
            0,
            Float.parseFloat(step.path("map").asString("0")),
            Float.parseFloat(step.path("reduce").asString("0")),
            0,
            JobStatus.State.valueOf(step.get("state").asString()),
            JobPriority.NORMAL,
            "alice",
            script.path("name").asString("job"),
            "job.xml",
            "http://sim.invalid/" + id) {
          {
            if (step.has("failure")) {
              setFailureInfo(step.get("failure").asString());
            }
          }
        };
    status.setUber(step.has("uber"));
    return status;
  }

  private TaskCompletionEvent[] getEvents(int fromIndex, int maxCount) {
    List<TaskCompletionEvent> page = new ArrayList<>();
    JsonNode events = script.path("events");
    for (int i = fromIndex; i < events.size() && page.size() < maxCount; i++) {
      JsonNode event = events.get(i);
      if (event.path("after").asInt(0) > statusCallCount) {
        break;
      }
      TaskAttemptID id = TaskAttemptID.forName(event.get("attempt").asString());
      page.add(
          new TaskCompletionEvent(
              i,
              id,
              id.getTaskID().getId(),
              id.getTaskType() == TaskType.MAP,
              TaskCompletionEvent.Status.valueOf(event.get("status").asString()),
              ""));
    }
    return page.toArray(TaskCompletionEvent[]::new);
  }

  private String[] getDiagnostics(String attempt) {
    for (JsonNode event : script.path("events")) {
      if (attempt.equals(event.get("attempt").asString())) {
        return Recordings.JSON.convertValue(event.get("diagnostics"), String[].class);
      }
    }
    return null;
  }

  private Counters getCounters() {
    Counters counters = new Counters();
    for (JsonNode counter : script.get("counters")) {
      counters
          .findCounter(counter.get("group").asString(), counter.get("name").asString())
          .increment(counter.get("value").asLong());
    }
    return counters;
  }

  static final class Provider extends ExclusiveProvider {
    @Override
    public ClientProtocol create(Configuration conf) {
      return createProxy(RUNNERS.get(conf.get("mapreduce.job.name")));
    }
  }

  static final class EmptyInputFormat extends InputFormat<Object, Object> {
    @Override
    public List<InputSplit> getSplits(JobContext job) {
      return List.of();
    }

    @Override
    public RecordReader<Object, Object> createRecordReader(
        InputSplit split, TaskAttemptContext task) {
      return null;
    }
  }
}
