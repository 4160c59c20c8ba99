package mrsim.fidelity;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.UndeclaredThrowableException;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.UserGroupInformation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Runs Hadoop's client for tools/fidelity, against either the real cluster or mrsim.
 *
 * <p>Each line of standard input is a JSON request: {@code {"conf": DIRECTORY, "call": WORDS}} for
 * one call, or {@code {"cases": [...]}} for {@link JobCase}s that run concurrently. The reply is
 * the line {@code {"result": ...}}. Before it, any {@code {"inject": FAULT}} line asks the caller
 * to inject that fault into the real cluster.
 */
public final class Client {
  private static final int MAX_CONCURRENT_CASES = 6;
  private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);
  private static final Map<String, Configuration> CONFS = new ConcurrentHashMap<>();
  private static final Map<String, UserGroupInformation> USERS = new ConcurrentHashMap<>();
  private static final YarnCalls YARN = new YarnCalls();
  private static final TokenCalls TOKENS = new TokenCalls();

  private record Request(String conf, List<String> call, List<JsonNode> cases) {}

  private Client() {}

  public static void main(String[] args) {
    System.setOut(System.err);
    try (var in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line; (line = in.readLine()) != null; ) {
        Request request = JsonMapper.shared().readValue(line, Request.class);
        send("result", request.cases() == null ? execute(request) : runCases(request.cases()));
      }
    } catch (Exception | AssertionError error) {
      error.printStackTrace();
      System.exit(1);
    }
    // Hadoop's client leaves non-daemon threads running.
    System.exit(0);
  }

  /** A call is {@code USER SERVICE OPERATION ARGUMENT...}; a filesystem's service is its URI. */
  private static String execute(Request request) {
    Configuration conf = getConfiguration(request.conf());
    String service = request.call().get(1);
    List<String> words = request.call().subList(2, request.call().size());
    try {
      return runAs(
          request.call().getFirst(),
          () ->
              String.valueOf(
                  switch (service) {
                    case "yarn" -> YARN.execute(conf, words);
                    case "token" -> TOKENS.execute(conf, words);
                    default -> FileCalls.execute(FileSystem.get(URI.create(service), conf), words);
                  }));
    } catch (Exception error) {
      return formatError(error);
    }
  }

  private static List<Map<String, String>> runCases(List<JsonNode> cases) throws Exception {
    List<Callable<Map<String, String>>> tasks = new ArrayList<>();
    cases.forEach(request -> tasks.add(new JobCase(request)::run));
    try (var executor = Executors.newFixedThreadPool(MAX_CONCURRENT_CASES)) {
      List<Map<String, String>> results = new ArrayList<>();
      for (var future : executor.invokeAll(tasks)) {
        results.add(future.get());
      }
      return results;
    }
  }

  static void requestFault(String fault) {
    send("inject", fault);
  }

  private static void send(String key, Object value) {
    OUT.println(JsonMapper.shared().writeValueAsString(Map.of(key, value)));
  }

  /** Returns a shared instance, which callers must not modify. */
  static Configuration getConfiguration(String directory) {
    return CONFS.computeIfAbsent(directory, SiteFiles::load);
  }

  static <T> T runAs(String user, PrivilegedExceptionAction<T> action) throws Exception {
    try {
      return USERS.computeIfAbsent(user, UserGroupInformation::createRemoteUser).doAs(action);
    } catch (UndeclaredThrowableException wrapper) {
      throw (Exception) wrapper.getCause();
    }
  }

  /** Formats the class that the caller catches, the server's class if wrapped, and the message. */
  static String formatError(Exception error) {
    String remote =
        error instanceof RemoteException wrapped ? "(" + wrapped.getClassName() + ")" : "";
    return error.getClass().getName() + remote + ": " + error.getMessage();
  }
}
