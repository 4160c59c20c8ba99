package mrsim.recorder.client;

import static mrsim.recorder.Recordings.formatError;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import mrsim.recorder.Log;
import mrsim.recorder.Polling;
import mrsim.recorder.Recordings;
import mrsim.recorder.Threads;
import org.apache.hadoop.mapreduce.lib.jobcontrol.ControlledJob;
import org.apache.hadoop.mapreduce.lib.jobcontrol.JobControl;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Runs a real JobControl thread one round at a time, by interrupting its sleep between rounds. */
public final class JobControlRecorder {
  private static final int MAX_ROUNDS = 12;
  private static final int MAX_STACK_DEPTH = 16;

  private record Round(List<String> calls, Map<String, ControlledJob.State> states) {}

  private record JobResult(
      String controlId, String jobId, ControlledJob.State state, String message) {}

  private record Expected(
      String error,
      List<String> actionErrors,
      boolean allFinished,
      JobControl.ThreadState threadState,
      List<String> successful,
      List<String> failed,
      Map<String, JobResult> jobs,
      List<Round> rounds,
      List<Log.Line> log) {}

  private JobControlRecorder() {}

  public static void main(String[] files) throws Exception {
    new ScriptedRunner.Provider().install();
    Log.capture(event -> event.getLoggerName().contains(".jobcontrol."));
    for (String file : files) {
      recordCase(Path.of(file));
    }
  }

  private static void recordCase(Path file) throws Exception {
    ObjectNode recording = Recordings.read(file);
    ScriptedRunner.reset();
    JobControl control = new JobControl("flow");
    Map<String, ControlledJob> jobs = addJobs(control, recording.path("jobs"));
    AtomicReference<String> error = new AtomicReference<>();
    Thread thread =
        Thread.ofPlatform()
            .daemon()
            .uncaughtExceptionHandler((_, failure) -> error.set(formatError(failure)))
            .start(control);
    List<Round> rounds = new ArrayList<>();
    List<String> actionErrors = new ArrayList<>();
    for (long sleepCount = 0; (sleepCount = waitForNextSleep(thread, sleepCount)) > 0; ) {
      Map<String, ControlledJob.State> states = new LinkedHashMap<>();
      jobs.forEach((name, job) -> states.put(name, job.getJobState()));
      rounds.add(new Round(List.copyOf(ScriptedRunner.CALLS), states));
      ScriptedRunner.CALLS.clear();
      for (JsonNode action : recording.path("actions")) {
        try {
          if (action.get("after_round").asInt() == rounds.size()) {
            runAction(control, jobs, action);
          }
        } catch (Exception failure) {
          actionErrors.add(formatError(failure));
        }
      }
      if (control.allFinished() || rounds.size() == MAX_ROUNDS) {
        control.stop();
      }
      thread.interrupt();
    }
    Map<String, JobResult> results = new LinkedHashMap<>();
    jobs.forEach((name, job) -> results.put(name, getResult(job)));
    var expected =
        new Expected(
            error.get(),
            actionErrors,
            control.allFinished(),
            control.getThreadState(),
            getNames(control.getSuccessfulJobList()),
            getNames(control.getFailedJobList()),
            results,
            rounds,
            Log.takeLines());
    Recordings.write(file, recording.putPOJO("expected", expected));
  }

  private static Map<String, ControlledJob> addJobs(JobControl control, JsonNode specs)
      throws Exception {
    Map<String, ControlledJob> jobs = new LinkedHashMap<>();
    for (JsonNode spec : specs) {
      String name = spec.get("name").asString();
      jobs.put(name, new ControlledJob(ScriptedRunner.createJob(name, spec, name + " "), null));
    }
    for (JsonNode spec : specs) {
      ControlledJob job = jobs.get(spec.get("name").asString());
      spec.path("after").forEach(name -> job.addDependingJob(jobs.get(name.asString())));
      if (!spec.has("not_added")) {
        control.addJob(job);
      }
    }
    return jobs;
  }

  private static void runAction(
      JobControl control, Map<String, ControlledJob> jobs, JsonNode action) throws Exception {
    ControlledJob job = jobs.get(action.path("job").asString(""));
    switch (action.get("do").asString()) {
      case "kill" -> job.killJob();
      case "fail" -> job.failJob(action.path("message").stringValue(null));
      case "stop" -> control.stop();
      case "suspend" -> control.suspend();
      case "resume" -> control.resume();
      default -> throw new AssertionError("unknown action " + action);
    }
  }

  /**
   * Waits until the thread is in a sleep of JobControl's that began after {@code previousCount}
   * waits. Returns the thread's number of waits, or 0 if it has terminated.
   */
  private static long waitForNextSleep(Thread thread, long previousCount) throws Exception {
    ThreadInfo info =
        Polling.poll(
            "the JobControl thread sleeps or terminates",
            () ->
                ManagementFactory.getThreadMXBean()
                    .getThreadInfo(thread.threadId(), MAX_STACK_DEPTH),
            it ->
                it == null
                    || it.getThreadState() == Thread.State.TIMED_WAITING
                        && it.getWaitedCount() > previousCount
                        && Threads.isSleepingIn(it.getStackTrace(), JobControl.class));
    return info == null ? 0 : info.getWaitedCount();
  }

  private static JobResult getResult(ControlledJob job) {
    return new JobResult(
        job.getJobID(),
        Objects.toString(job.getMapredJobId(), null),
        job.getJobState(),
        job.getMessage().replaceAll("(?s)\n\tat .*", "\n<stack>"));
  }

  private static List<String> getNames(List<ControlledJob> jobs) {
    return jobs.stream().map(ControlledJob::getJobName).toList();
  }
}
