import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.Proxy;
import java.net.URI;
import java.util.regex.Pattern;

/** The same program as launcher.py. */
public final class Launcher {
  private Launcher() {}

  public static void main(String[] arguments) throws Exception {
    int interval = Integer.parseInt(arguments[0]);
    int maxPollCount = Integer.parseInt(arguments[1]);
    long start = System.currentTimeMillis();
    String application = findField(sendRequest("/new-application", "{}"), "application-id");
    String context =
        """
        {"application-id": "%s", "resource": {"memory": 1024, "vCores": 1},
         "am-container-spec": {"commands": {"command": "true"}}}""";
    sendRequest("", context.formatted(application));
    int pollCount = 0;
    String status = "UNDEFINED";
    while (status.equals("UNDEFINED") && pollCount < maxPollCount) {
      if (interval > 0) {
        Thread.sleep(interval * 1000L);
      }
      status = findField(sendRequest("/" + application, null), "finalStatus");
      pollCount++;
    }
    System.out.println(pollCount + " " + status + " " + (System.currentTimeMillis() - start) / 1000);
  }

  private static String sendRequest(String path, String body) throws IOException {
    String url = System.getenv("MRSIM_RM_URL") + "/ws/v1/cluster/apps" + path + "?user.name=alice";
    var connection = URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
    connection.setReadTimeout(5000);
    connection.setRequestProperty("Accept", "application/json");
    if (body != null) {
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setDoOutput(true);
      connection.getOutputStream().write(body.getBytes(UTF_8));
    }
    try (var reply = connection.getInputStream()) {
      return new String(reply.readAllBytes(), UTF_8);
    }
  }

  private static String findField(String json, String name) {
    var matches = Pattern.compile('"' + name + "\": ?\"(\\w+)").matcher(json).results();
    return matches.findFirst().orElseThrow().group(1);
  }
}
