package mrsim.recorder.client;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import mrsim.recorder.Log;
import mrsim.recorder.Recordings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Records expected.json in each given directory, with that directory on the class path. */
public final class ConfRecorder {
  private ConfRecorder() {}

  public static void main(String[] directories) throws Exception {
    Log.capture(event -> event.getLevel().name().equals("WARN"));
    Class.forName(JobConf.class.getName());
    for (String directory : directories) {
      recordCase(Path.of(directory).toAbsolutePath());
    }
  }

  private static void recordCase(Path directory) throws Exception {
    ObjectNode recording = Recordings.read(directory.resolve("expected.json"));
    if (recording.has("error_key")) {
      recording.withObjectProperty("get").putNull(recording.get("error_key").asString());
    }
    Configuration conf = new Configuration();
    conf.setClassLoader(new URLClassLoader(new URL[] {directory.toUri().toURL()}));
    Log.takeLines();
    ObjectNode values = recording.objectNode();
    recording.putNull("error");
    try {
      conf.size();
      for (String key : recording.get("get").propertyNames()) {
        try {
          values.put(key, conf.get(key));
        } catch (RuntimeException | StackOverflowError failure) {
          recording.put("error", Recordings.formatError(failure));
          recording.put("error_key", key);
        }
      }
      for (JsonNode item : recording.path("typed")) {
        var read = (ObjectNode) item;
        try {
          read.putPOJO(
              "value", getTypedValue(conf, read.get("key").asString(), read.get("as").asString()));
        } catch (RuntimeException failure) {
          read.put("error", Recordings.formatError(failure));
        }
      }
    } catch (RuntimeException | StackOverflowError failure) {
      recording.put("error", Recordings.formatError(failure));
    }
    recording.set("get", values);
    recording.putPOJO("warnings", Log.takeLines().stream().map(Log.Line::message).toList());
    Recordings.write(directory.resolve("expected.json"), recording, directory, "/conf");
  }

  private static Object getTypedValue(Configuration conf, String key, String type) {
    return switch (type) {
      case "int" -> conf.getInt(key, -7);
      case "long" -> conf.getLong(key, -7);
      case "bytes" -> conf.getLongBytes(key, -7);
      case "float" -> Float.toString(conf.getFloat(key, -7));
      case "bool_or_true" -> conf.getBoolean(key, true);
      case "bool_or_false" -> conf.getBoolean(key, false);
      case "millis" -> conf.getTimeDuration(key, -7, TimeUnit.MILLISECONDS);
      case "seconds" -> conf.getTimeDuration(key, -7, TimeUnit.SECONDS);
      case "trimmed" -> conf.getTrimmed(key);
      case "raw" -> conf.getRaw(key);
      case "strings" -> conf.getStrings(key);
      case "trimmed_strings" -> conf.getTrimmedStrings(key);
      default -> throw new AssertionError("unknown type " + type);
    };
  }
}
