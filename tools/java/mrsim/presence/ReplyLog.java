package mrsim.presence;

import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Runs named steps, and collects the replies that each receives. */
final class ReplyLog {
  record Reply(String step, String name, Object body) {}

  interface Action {
    void run() throws Exception;
  }

  static final List<Reply> REPLIES = new ArrayList<>();
  private static final Duration HTTP_TIMEOUT = Duration.ofMinutes(2);
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private ReplyLog() {}

  static void add(String step, String name, Object body) {
    REPLIES.add(new Reply(step, name, body));
  }

  /** Runs an action on Hadoop's client. An exception is logged as a reply named "exception". */
  static void recordRpc(String step, Action action) {
    RecordingSocketFactory.currentStep = step;
    try {
      action.run();
    } catch (Exception error) {
      add(step, "exception", Map.of("@type", "client", "exception", error.toString()));
    } finally {
      RecordingSocketFactory.currentStep = "";
    }
  }

  /** Sends a GET for each path below {@code baseUrl}, as a step of its own. */
  static void recordGets(String stepPrefix, String baseUrl, String... paths) throws Exception {
    for (String path : paths) {
      recordHttp(stepPrefix + " GET " + path, "GET", baseUrl + path, "");
    }
  }

  /** Logs and returns the JSON body. It is named after the status, which is thus compared too. */
  static JsonNode recordHttp(String step, String method, String url, String body) throws Exception {
    URI uri = URI.create(url + (url.contains("?") ? "&" : "?") + "user.name=hdfs");
    if (!InetAddress.getByName(uri.getHost()).isLoopbackAddress()) {
      throw new IOException(url + " is not a loopback URL");
    }
    var request =
        HttpRequest.newBuilder(uri)
            .timeout(HTTP_TIMEOUT)
            .method(method, BodyPublishers.ofString(body))
            .header("Accept", "application/json")
            .header("Content-Type", "application/json")
            .build();
    var response = HTTP.send(request, BodyHandlers.ofString());
    ObjectNode empty = JsonMapper.shared().createObjectNode();
    JsonNode json =
        response.body().startsWith("{") ? JsonMapper.shared().readTree(response.body()) : empty;
    add(step, "HTTP " + response.statusCode(), json);
    return json;
  }
}
