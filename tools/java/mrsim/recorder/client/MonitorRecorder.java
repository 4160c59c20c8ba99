package mrsim.recorder.client;

import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import mrsim.recorder.Log;
import mrsim.recorder.Recordings;
import org.apache.hadoop.mapreduce.Job;
import tools.jackson.databind.node.ObjectNode;

/** Records what the real Job logs, calls and returns while it monitors a scripted job. */
public final class MonitorRecorder {
  private record Expected(Boolean returned, String error, List<Log.Line> log, List<String> calls) {}

  private MonitorRecorder() {}

  public static void main(String[] files) throws Exception {
    new ScriptedRunner.Provider().install();
    Log.capture(event -> event.getLoggerName().equals(Job.class.getName()));
    PrintStream stderr = System.err;
    for (String file : files) {
      ObjectNode recording = Recordings.read(Path.of(file));
      ScriptedRunner.reset();
      Job job = ScriptedRunner.createJob("job", recording, "");
      System.setErr(
          new PrintStream(stderr) {
            @Override
            public void println(String text) {
              Log.addLine("STDERR", null, text);
            }
          });
      Boolean returned = null;
      String error = null;
      try {
        returned = runCall(job, recording.get("call").asString());
      } catch (Exception failure) {
        error = Recordings.formatError(failure);
      }
      System.setErr(stderr);
      recording.putPOJO(
          "expected", new Expected(returned, error, Log.takeLines(), ScriptedRunner.CALLS));
      Recordings.write(Path.of(file), recording);
    }
  }

  private static boolean runCall(Job job, String call) throws Exception {
    if (call.startsWith("submit_then_")) {
      job.submit();
    }
    return switch (call.replace("submit_then_", "")) {
      case "wait_verbose" -> job.waitForCompletion(true);
      case "wait_quiet" -> job.waitForCompletion(false);
      case "monitor" -> job.monitorAndPrintJob();
      case "submit" -> {
        job.submit();
        yield true;
      }
      default -> throw new AssertionError(call);
    };
  }
}
