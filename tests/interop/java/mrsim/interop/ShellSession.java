package mrsim.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs the FsShell commands of a transcript, and writes a new transcript with their output.
 *
 * <p>A command is a line {@code USER$ ARGUMENTS}. {@code LOCAL} stands for a local directory that
 * holds small.txt, zeros.bin and large.txt, and {@code FS} for the filesystem.
 */
public final class ShellSession {
  private static final Pattern COMMAND = Pattern.compile("(\\w+)\\$ (.*)");
  private static final Pattern ARGUMENT = Pattern.compile("'([^']*)'|\\S+");

  private ShellSession() {}

  public static void main(String[] args) throws Exception {
    if (args.length != 3) {
      System.err.println("usage: ShellSession FILESYSTEM TRANSCRIPT OUTPUT");
      System.exit(2);
    }
    replay(URI.create(args[0]), Path.of(args[1]), Path.of(args[2]));
  }

  public static void replay(URI fileSystem, Path transcript, Path output) throws Exception {
    String local = createLocalFiles().toString();
    StringBuilder result = new StringBuilder();
    for (String line : Files.readAllLines(transcript)) {
      var command = COMMAND.matcher(line);
      if (command.matches()) {
        List<String> arguments =
            ARGUMENT
                .matcher(command.group(2).replace("LOCAL", local))
                .results()
                .map(match -> match.group(match.group(1) == null ? 0 : 1))
                .toList();
        String printed =
            runCommand(fileSystem, command.group(1), arguments)
                .replace(local, "LOCAL")
                .replace(fileSystem.toString(), "FS")
                .replaceAll("20[2-9]\\d-\\d\\d-\\d\\d \\d\\d:\\d\\d", "TODAY");
        result.append(line).append('\n').append(printed);
      }
    }
    Files.writeString(output, result);
  }

  private static String runCommand(URI fileSystem, String user, List<String> arguments)
      throws Exception {
    Configuration conf = new Configuration();
    conf.set("fs.defaultFS", fileSystem.toString());
    conf.set("dfs.blocksize", "1048576");
    PrintStream out = System.out;
    PrintStream err = System.err;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    PrintStream capture = new PrintStream(printed, true, UTF_8);
    System.setOut(capture);
    System.setErr(capture);
    try {
      PrivilegedExceptionAction<Integer> shell =
          () -> ToolRunner.run(conf, new FsShell(), arguments.toArray(String[]::new));
      int status = UserGroupInformation.createRemoteUser(user).doAs(shell);
      // The usage text differs between clients, and says nothing about the server.
      String text = printed.toString(UTF_8).split("Usage: hadoop fs", -1)[0];
      String newline = text.isEmpty() || text.endsWith("\n") ? "" : "\n";
      return text + newline + (status == 0 ? "" : "exit " + status + "\n");
    } finally {
      System.setOut(out);
      System.setErr(err);
    }
  }

  private static Path createLocalFiles() throws Exception {
    Path directory = Files.createTempDirectory("shell");
    Files.writeString(directory.resolve("small.txt"), "one\ntwo\nthree\n");
    Files.write(directory.resolve("zeros.bin"), new byte[1_500_000]);
    StringBuilder large = new StringBuilder();
    Random random = new Random(1);
    while (large.length() < 2_500_000) {
      random.ints(200, 'a', 'z' + 1).forEach(large::appendCodePoint);
      large.append('\n');
    }
    Files.writeString(directory.resolve("large.txt"), large);
    return directory;
  }
}
