package mrsim.fidelity;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;

/** Executes a transcript's filesystem call, given as {@code OPERATION PATH ARGUMENT...}. */
final class FileCalls {
  private static final long BLOCK_SIZE = 1 << 20;
  private static final int BUFFER_SIZE = 4096;

  private FileCalls() {}

  static Object execute(FileSystem fs, List<String> words) throws IOException {
    Path path = new Path(words.get(1));
    List<String> args = words.subList(2, words.size());
    return switch (words.getFirst()) {
      case "mkdirs" -> fs.mkdirs(path, parseMode(args.get(0)));
      case "create" ->
          write(
              fs.create(
                  path,
                  parseMode(args.get(0)),
                  Boolean.parseBoolean(args.get(1)),
                  BUFFER_SIZE,
                  Short.parseShort(args.get(2)),
                  BLOCK_SIZE,
                  null),
              args.get(3));
      case "append" -> write(fs.append(path), args.get(0));
      case "read" -> read(fs, path, Long.parseLong(args.get(0)), Integer.parseInt(args.get(1)));
      case "rename" -> fs.rename(path, new Path(args.get(0)));
      case "delete" -> fs.delete(path, Boolean.parseBoolean(args.get(0)));
      case "status" -> formatStatus(fs.getFileStatus(path));
      case "list" -> Arrays.stream(fs.listStatus(path)).map(FileCalls::formatStatus).toList();
      case "summary" -> fs.getContentSummary(path).toString(true).trim().replaceAll(" +", " ");
      case "checksum" -> fs.getFileChecksum(path);
      case "blocks" ->
          Arrays.stream(fs.getFileBlockLocations(path, 0, Long.MAX_VALUE))
              .map(block -> block.getOffset() + "+" + block.getLength())
              .toList();
      case "setrep" -> fs.setReplication(path, Short.parseShort(args.get(0)));
      case "truncate" -> fs.truncate(path, Long.parseLong(args.get(0)));
      default -> executeUpdate(fs, words.getFirst(), path, args);
    };
  }

  private static String executeUpdate(FileSystem fs, String operation, Path path, List<String> args)
      throws IOException {
    switch (operation) {
      case "chmod" -> fs.setPermission(path, parseMode(args.get(0)));
      case "chown" -> fs.setOwner(path, parseOptional(args.get(0)), parseOptional(args.get(1)));
      case "times" -> fs.setTimes(path, Long.parseLong(args.get(0)), Long.parseLong(args.get(1)));
      case "quota" -> fs.setQuota(path, Long.parseLong(args.get(0)), Long.parseLong(args.get(1)));
      case "access" -> fs.access(path, FsAction.getFsAction(args.get(0)));
      case "concat" -> fs.concat(path, new Path[] {new Path(args.get(0))});
      default -> throw new AssertionError("unknown operation " + operation);
    }
    return "ok";
  }

  private static String write(FSDataOutputStream stream, String size) throws IOException {
    byte[] bytes = new byte[Integer.parseInt(size)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) ('a' + i % 23);
    }
    try (stream) {
      stream.write(bytes);
    }
    return "ok";
  }

  private static String read(FileSystem fs, Path path, long offset, int length) throws IOException {
    try (FSDataInputStream stream = fs.open(path)) {
      stream.seek(offset);
      return '"' + new String(stream.readNBytes(length), StandardCharsets.US_ASCII) + '"';
    }
  }

  private static String formatStatus(FileStatus status) {
    return String.format(
        "%s %s %o %s:%s %d x%d /%d %d %d",
        status.getPath().toUri().getPath(),
        status.isDirectory() ? "dir" : "file",
        status.getPermission().toShort(),
        status.getOwner(),
        status.getGroup(),
        status.getLen(),
        status.getReplication(),
        status.getBlockSize(),
        status.getModificationTime(),
        status.getAccessTime());
  }

  static FsPermission parseMode(String octal) {
    return new FsPermission(Short.parseShort(octal, 8));
  }

  private static String parseOptional(String word) {
    return word.equals("-") ? null : word;
  }
}
