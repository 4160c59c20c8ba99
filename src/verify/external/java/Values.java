// Runs inside users' JVMs, so it must compile with --release 17.
package mrsim.verify;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.ClusterMetrics;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.CounterGroup;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskReport;
import org.apache.hadoop.mapreduce.security.token.delegation.DelegationTokenIdentifier;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.token.Token;

/** Hadoop's objects as the protocol's values, and back. */
final class Values {
  private static final int MAX_CAUSES = 8;

  private Values() {}

  /** Null stays null. */
  static <T> Object convertNullable(T value, Function<T, Object> convert) {
    return value == null ? null : convert.apply(value);
  }

  /** Null stays null. */
  static <T> Object convertArray(T[] values, Function<T, Object> convert) {
    return convertNullable(values, all -> Arrays.stream(all).map(convert).collect(Collectors.toList()));
  }

  static Object encodeError(Throwable error) {
    return encodeError(error, MAX_CAUSES);
  }

  private static Object encodeError(Throwable error, int causes) {
    return Json.object(
        "class", error.getClass().getName(),
        "message", error.getMessage(),
        "cause", causes == 0 ? null : convertNullable(error.getCause(), cause -> encodeError(cause, causes - 1)));
  }

  static Object encodeStatus(JobStatus status) {
    return Json.object(
        "job", status.getJobID(),
        "state", status.getState(),
        "map_progress", status.getMapProgress(),
        "reduce_progress", status.getReduceProgress(),
        "failure_info", status.getFailureInfo(),
        "start_time", status.getStartTime(),
        "finish_time", status.getFinishTime(),
        "name", status.getJobName(),
        "user", status.getUsername(),
        "queue", status.getQueue(),
        "tracking_url", status.getTrackingUrl());
  }

  static Object encodeEvent(TaskCompletionEvent event) {
    return Json.object("attempt", event.getTaskAttemptId(), "status", event.getStatus());
  }

  static Object encodeReport(TaskReport report) {
    TaskAttemptID running = report.getRunningTaskAttemptIds().stream().findFirst().orElse(null);
    return Json.object(
        "task", report.getTaskID(), "state", report.getCurrentStatus(), "running", running);
  }

  static Object encodeCounters(Counters counters) {
    Map<String, Map<String, Long>> groups = new TreeMap<>();
    for (CounterGroup group : counters) {
      for (Counter counter : group) {
        groups.computeIfAbsent(group.getName(), name -> new TreeMap<>())
            .put(counter.getName(), counter.getValue());
      }
    }
    return groups;
  }

  static Object encodeMetrics(ClusterMetrics metrics) {
    return Json.object(
        "trackers", metrics.getTaskTrackerCount(),
        "running_maps", metrics.getRunningMaps(),
        "running_reduces", metrics.getRunningReduces(),
        "submissions", metrics.getTotalJobSubmissions());
  }

  static Object encodeToken(Token<?> token) {
    return Json.object(
        "kind", token.getKind(),
        "service", token.getService(),
        "identifier", Base64.getEncoder().encodeToString(token.getIdentifier()),
        "password", Base64.getEncoder().encodeToString(token.getPassword()));
  }

  static Token<DelegationTokenIdentifier> toToken(Object value) {
    Map<?, ?> token = (Map<?, ?>) value;
    return new Token<>(
        toBytes(token.get("identifier")),
        toBytes(token.get("password")),
        new Text((String) token.get("kind")),
        new Text((String) token.get("service")));
  }

  static Credentials toCredentials(Object value) throws IOException {
    Credentials credentials = new Credentials();
    ByteArrayInputStream bytes = new ByteArrayInputStream(toBytes(value));
    credentials.readTokenStorageStream(new DataInputStream(bytes));
    return credentials;
  }

  private static byte[] toBytes(Object value) {
    return Base64.getDecoder().decode((String) value);
  }

  /** A JobConf, which is what Job hands to a provider. */
  static Configuration toConf(Object settings) {
    Configuration conf = new JobConf();
    apply(settings, conf);
    return conf;
  }

  static void apply(Object settings, Configuration conf) {
    ((Map<?, ?>) settings).forEach((key, value) -> {
      if (value == null) {
        conf.unset((String) key);
      } else {
        conf.set((String) key, (String) value);
      }
    });
  }

  static Map<String, String> toMap(Configuration conf) {
    Map<String, String> settings = new TreeMap<>();
    conf.forEach(entry -> settings.put(entry.getKey(), entry.getValue()));
    return settings;
  }
}
