package mrsim.recorder.submit;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import mrsim.recorder.Recordings;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The state of the mocks during one scenario: two disks, the faults and the recorded calls. */
final class MockEnvironment {
  /** Hadoop builds the mocks by reflection, so they find their state here. */
  static volatile MockEnvironment current;

  interface Operation<T> {
    T run() throws IOException;
  }

  private static final class Fault {
    final String on;
    final String action;
    final Pattern path;
    final int nth;
    int matchCount;

    Fault(JsonNode fault) {
      on = fault.get("on").asString();
      action = fault.get("do").asString();
      nth = fault.path("nth").asInt(0);
      path = fault.has("path") ? compileGlob(fault.get("path").asString()) : null;
      boolean isSupported =
          action.equals("error")
              || action.equals("lose-reply")
              || action.equals("null") && on.equals("runner.submit_job");
      if (!isSupported) {
        throw new IllegalArgumentException("unsupported fault " + fault);
      }
    }

    boolean countAndCheck(String call, String target) {
      if (!on.equals(call) || path != null && (target == null || !path.matcher(target).matches())) {
        return false;
      }
      return ++matchCount == nth || nth == 0;
    }
  }

  final String user;
  final boolean isRecording;
  final Disk cluster, local;
  final List<ObjectNode> calls = new ArrayList<>();
  private final List<Fault> faults = new ArrayList<>();
  int yarnJobCount;
  int localRunnerCount;

  /** Result and pre-submit properties of the job being submitted. */
  Map<String, Object> jobResult;

  Map<String, String> confBeforeSubmit;

  MockEnvironment(JsonNode scenario, boolean isRecording) throws IOException {
    this.isRecording = isRecording;
    user = scenario.path("user").asString("alice");
    cluster = new Disk(scenario.path("files"), user, 3);
    local = new Disk(scenario.path("local_files"), user, 1);
    scenario.path("faults").forEach(fault -> faults.add(new Fault(fault)));
  }

  /** Runs a mocked call. Every matching fault counts it, and the first that fires is applied. */
  synchronized <T> T recordCall(
      String name, String path, boolean onLocalDisk, Operation<T> operation) throws IOException {
    if (!isRecording) {
      return operation.run();
    }
    String action = null;
    for (Fault fault : faults) {
      if (fault.countAndCheck(name, path) && action == null) action = fault.action;
    }
    ObjectNode entry = Recordings.JSON.createObjectNode().put("call", name);
    if (path != null) {
      entry.put("path", path);
    }
    if (onLocalDisk) {
      entry.put("fs", "local");
    }
    entry.put("result", "error");
    calls.add(entry);
    if (action == null) {
      try {
        T value = operation.run();
        entry.put("result", "ok");
        return value;
      } catch (FileNotFoundException error) {
        entry.put("result", "missing");
        throw error;
      }
    }
    entry.put("fault", action);
    if (action.equals("null")) {
      return null;
    }
    if (action.equals("lose-reply")) {
      try {
        operation.run();
      } catch (IOException _) {
        // The caller sees only the injected exception.
      }
    }
    throw new IOException("injected " + action + ": " + name + (path == null ? "" : " " + path));
  }

  /** "**" matches anything, "*" and "?" stop at a slash, all else is literal. */
  private static Pattern compileGlob(String glob) {
    StringBuilder regex = new StringBuilder();
    for (String token : glob.replace("**", "\0").split("(?=[\0*?])|(?<=[\0*?])")) {
      regex.append(
          switch (token) {
            case "\0" -> ".*";
            case "*" -> "[^/]*";
            case "?" -> "[^/]";
            default -> Pattern.quote(token);
          });
    }
    return Pattern.compile(regex.toString());
  }
}
