package mrsim.recorder.client;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import mrsim.recorder.Log;
import mrsim.recorder.Recordings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import tools.jackson.databind.node.ObjectNode;

/** Runs each case's args through ToolRunner. Start it in an empty working directory. */
public final class OptionsRecorder {
  private static final class CapturingTool extends Configured implements Tool {
    String[] remaining;

    @Override
    public int run(String[] args) {
      remaining = args;
      return 0;
    }
  }

  private record Expected(
      Map<String, String> conf,
      String[] remaining,
      String error,
      boolean usagePrinted,
      List<Log.Line> log) {}

  private OptionsRecorder() {}

  public static void main(String[] files) throws Exception {
    Log.capture(
        event ->
            event.getLevel().name().equals("WARN")
                && !event.getLoggerName().endsWith("NativeCodeLoader"));
    Class.forName(JobConf.class.getName());
    for (String file : files) {
      recordCase(Path.of(file));
    }
  }

  private static void recordCase(Path file) throws Exception {
    ObjectNode recording = Recordings.read(file);
    String cwd = Path.of("").toAbsolutePath().toString();
    for (var fixture : recording.path("files").properties()) {
      Path path = Path.of(cwd, fixture.getKey());
      Files.createDirectories(path.getParent());
      Files.writeString(path, fixture.getValue().asString());
    }
    String[] args = Recordings.JSON.treeToValue(recording.get("args"), String[].class);
    Arrays.setAll(args, i -> args[i].replace("/cwd", cwd));
    Configuration conf = new Configuration();
    Map<String, String> before = copyProperties(new Configuration());
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    System.setOut(new PrintStream(out, true));
    Log.takeLines();
    CapturingTool tool = new CapturingTool();
    String error = null;
    Map<String, String> changed = new TreeMap<>();
    try {
      ToolRunner.run(conf, tool, args);
      copyProperties(conf)
          .forEach(
              (key, value) -> {
                if (!value.equals(before.get(key))) changed.put(key, value);
              });
    } catch (Exception failure) {
      error = Recordings.formatError(failure);
    }
    recording.putPOJO(
        "expected", new Expected(changed, tool.remaining, error, out.size() > 0, Log.takeLines()));
    Recordings.write(file, recording, Path.of(cwd), "/cwd");
    try (var walk = Files.walk(Path.of(cwd))) {
      walk.skip(1).sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
    }
  }

  static Map<String, String> copyProperties(Configuration conf) {
    Map<String, String> all = new HashMap<>();
    conf.forEach(entry -> all.put(entry.getKey(), entry.getValue()));
    return all;
  }
}
