import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.hadoop.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Runs one {@code mrsim serve} for a test class, and resets it before each test. Register it in a
 * static field. It finds the binary in {@code $MRSIM}, or else on PATH.
 */
public final class MrsimExtension implements BeforeAllCallback, BeforeEachCallback, AfterAllCallback {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final HttpClient http = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
  private Process server;
  private JsonNode env;

  @Override
  public void beforeAll(ExtensionContext context) throws IOException {
    server =
        new ProcessBuilder(System.getenv().getOrDefault("MRSIM", "mrsim"), "serve")
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(server::destroy));
    String ready = server.inputReader().readLine();
    if (ready == null) {
      throw new IOException("mrsim serve exited before it was ready");
    }
    env = JSON.readTree(ready);
    String user = env.get("HADOOP_USER_NAME").asText();
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser(user));
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
    FileSystem.closeAll();
    control("POST", "/reset", Map.of());
  }

  @Override
  public void afterAll(ExtensionContext context) throws IOException {
    FileSystem.closeAll();
    server.destroy();
  }

  /** A configuration that points Hadoop's clients at the cluster. */
  public Configuration configuration() {
    Configuration conf = new JobConf();
    for (String site : List.of("core", "hdfs", "mapred", "yarn")) {
      conf.addResource(new Path(env.get("HADOOP_CONF_DIR").asText(), site + "-site.xml"));
    }
    return conf;
  }

  /** Sends a request to the control API. */
  public JsonNode control(String method, String path, Object body)
      throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(env.get("MRSIM_CONTROL_URL").asText() + path))
            .method(method, HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body)))
            .build();
    HttpResponse<String> reply = http.send(request, HttpResponse.BodyHandlers.ofString());
    if (reply.statusCode() >= 300) {
      throw new IllegalArgumentException(reply.body());
    }
    return JSON.readTree(reply.body());
  }

  /** Returns the invariants that are violated if the code under test now reports this outcome. */
  public List<String> violations(boolean succeeded) throws IOException, InterruptedException {
    JsonNode verdict = control("GET", "/verdict?exit=" + (succeeded ? 0 : 1), Map.of());
    return verdict.get("violations").findValuesAsText("invariant");
  }
}
