package mrsim.recorder.submit;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import mrsim.recorder.Recordings;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Measures how fast Hadoop's own client submits: warm, on one thread, to in-memory disks, with
 * recording and logging off and the default files parsed once.
 *
 * <p>Usage: {@code Baseline SCENARIO SECONDS}, where each of five rounds lasts that long.
 */
public final class Baseline {
  private static final int LARGE_FILE_COUNT = 100_000;

  private Baseline() {}

  public static void main(String[] args) throws Exception {
    SubmitRecorder recorder = new SubmitRecorder();
    ObjectNode typical = Recordings.read(Path.of(args[0]));
    SubmitRecorder.installEnvironment(typical, false);
    for (String round : List.of("warm-up", "warm-up", "round 1", "round 2", "round 3")) {
      double rate = measureRate(recorder, typical, Integer.parseInt(args[1]));
      System.out.printf("typical job, %s: %.1f submissions/s%n", round, rate);
    }
    ObjectNode large = createLargeScenario(typical);
    MockEnvironment.current = new MockEnvironment(large, false);
    long start = System.nanoTime();
    submit(recorder, large);
    System.out.printf(
        "100,000 input files, once, set-up excluded: %.3f s%n", getSecondsSince(start));
  }

  private static double measureRate(SubmitRecorder recorder, ObjectNode scenario, int seconds)
      throws IOException {
    long start = System.nanoTime();
    long count = 0;
    for (; getSecondsSince(start) < seconds; count++) {
      MockEnvironment.current = new MockEnvironment(scenario, false);
      submit(recorder, scenario);
    }
    return count / getSecondsSince(start);
  }

  private static ObjectNode createLargeScenario(ObjectNode typical) {
    ObjectNode scenario = typical.deepCopy();
    ArrayNode files = scenario.putArray("files");
    for (int i = 0; i < LARGE_FILE_COUNT; i++) {
      ObjectNode file = files.addObject();
      file.put("path", "/data/in/part-%06d".formatted(i)).put("size", 1000 + i * 7919L % 100_000);
      file.putArray("hosts").addArray().add("h1").add("h2").add("h3");
    }
    scenario.withObject("/jobs/0").putArray("inputs").add("/data/in");
    return scenario;
  }

  private static void submit(SubmitRecorder recorder, ObjectNode scenario) {
    Map<String, Object> result = recorder.submit(scenario, scenario.at("/jobs/0"));
    if (result.get("error") != null) {
      throw new AssertionError(result);
    }
  }

  private static double getSecondsSince(long nanos) {
    return (System.nanoTime() - nanos) / 1e9;
  }
}
