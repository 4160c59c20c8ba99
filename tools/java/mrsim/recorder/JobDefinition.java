package mrsim.recorder;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.yarn.api.records.ReservationId;
import tools.jackson.databind.JsonNode;

/** Configures a Hadoop {@link Job} from a job of a scenario. */
public final class JobDefinition {
  private static final Map<String, String> RESOURCE_KEYS =
      Map.of("files", "tmpfiles", "libjars", "tmpjars", "archives", "tmparchives");

  private JobDefinition() {}

  /** Does what a driver's {@code main} would. Formats, mapper and reducer keep their defaults. */
  public static void apply(Job job, JsonNode scenario, JsonNode spec) throws IOException {
    Configuration conf = job.getConfiguration();
    for (JsonNode layer : List.of(scenario.path("conf"), spec.path("conf"))) {
      layer.forEachEntry((key, value) -> conf.set(key, value.asString()));
    }
    if (spec.has("name")) {
      job.setJobName(spec.get("name").asString());
    }
    if (spec.has("reduces")) {
      job.setNumReduceTasks(spec.get("reduces").asInt());
    }
    if (spec.hasNonNull("jar")) {
      job.setJar(spec.get("jar").asString());
    }
    if (spec.hasNonNull("reservation")) {
      job.setReservationId(ReservationId.parseReservationId(spec.get("reservation").asString()));
    }
    for (JsonNode input : spec.path("inputs")) {
      FileInputFormat.addInputPath(job, new Path(input.asString()));
    }
    if (spec.hasNonNull("output")) {
      FileOutputFormat.setOutputPath(job, new Path(spec.get("output").asString()));
    }
    RESOURCE_KEYS.forEach(
        (field, key) -> {
          List<String> uris =
              spec.path(field)
                  .valueStream()
                  .map(JsonNode::asString)
                  .map(uri -> uri.startsWith("/") ? "file:" + uri : uri)
                  .toList();
          if (!uris.isEmpty()) {
            conf.set(key, String.join(",", uris));
          }
        });
  }
}
