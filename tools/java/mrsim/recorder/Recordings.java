package mrsim.recorder;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import tools.jackson.core.util.DefaultIndenter;
import tools.jackson.core.util.DefaultPrettyPrinter;
import tools.jackson.core.util.Separators;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** The file format of the recordings in fixtures/hadoop. */
public final class Recordings {
  private static final Separators SEPARATORS =
      Separators.createDefaultInstance()
          .withObjectNameValueSpacing(Separators.Spacing.AFTER)
          .withObjectEmptySeparator("")
          .withArrayEmptySeparator("");

  public static final JsonMapper JSON =
      JsonMapper.builder()
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .defaultPrettyPrinter(
              new DefaultPrettyPrinter(SEPARATORS).withArrayIndenter(new DefaultIndenter()))
          .build();

  private Recordings() {}

  public static ObjectNode read(Path file) {
    return JSON.readValue(file, ObjectNode.class);
  }

  public static void write(Path file, JsonNode recording) throws IOException {
    Files.writeString(file, format(recording));
  }

  /** Writes a recording with {@code placeholder} in place of a directory of this machine. */
  public static void write(Path file, JsonNode recording, Path directory, String placeholder)
      throws IOException {
    Files.writeString(file, format(recording).replace(directory.toString(), placeholder));
  }

  private static String format(JsonNode recording) {
    return JSON.writerWithDefaultPrettyPrinter().writeValueAsString(recording) + "\n";
  }

  /** Returns the class name, and the message if there is one. */
  public static String formatError(Throwable error) {
    return error.getClass().getName()
        + (error.getMessage() == null ? "" : ": " + error.getMessage());
  }
}
