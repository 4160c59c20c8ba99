package mrsim.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.YarnCLI;

/**
 * Runs Hadoop's tools one after another, to avoid starting a JVM for each.
 *
 * <p>Each line of input holds, between tabs: a conf dir, a user, a file for the tool's output, the
 * tool's class and its arguments. The reply is a line with the exit status and, if the tool threw,
 * the exception's class, or for a {@link RemoteException} the class that the server threw.
 */
public final class ToolShell {
  private ToolShell() {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      replies.println(handleRequest(line.split("\t")));
    }
    System.exit(0);
  }

  private static String handleRequest(String[] request) throws Exception {
    URL[] confDir = {Path.of(request[0]).toUri().toURL()};
    try (URLClassLoader loader = new URLClassLoader(confDir);
        PrintStream output = new PrintStream(request[2], UTF_8)) {
      // Hadoop looks for its site files on this class path.
      Thread.currentThread().setContextClassLoader(loader);
      System.setOut(output);
      System.setErr(output);
      String[] arguments = Arrays.copyOfRange(request, 4, request.length);
      PrivilegedExceptionAction<String> action = () -> runTool(request[3], arguments);
      return UserGroupInformation.createRemoteUser(request[1]).doAs(action);
    }
  }

  private static String runTool(String className, String[] arguments) throws Exception {
    var constructor = Class.forName(className).asSubclass(Tool.class).getDeclaredConstructor();
    // The class behind `mapred queue` is not public.
    constructor.setAccessible(true);
    Tool tool = constructor.newInstance();
    if (tool instanceof YarnCLI cli) {
      cli.setSysOutPrintStream(System.out);
      cli.setSysErrPrintStream(System.err);
    }
    try {
      return Integer.toString(ToolRunner.run(new JobConf(), tool, arguments));
    } catch (Exception error) {
      error.printStackTrace();
      return "1 "
          + (error instanceof RemoteException remote
              ? remote.getClassName()
              : error.getClass().getName());
    } finally {
      FileSystem.closeAll();
    }
  }
}
