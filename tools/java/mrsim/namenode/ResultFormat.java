package mrsim.namenode;


import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.protocol.DirectoryListing;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlocks;

/** Formats the NameNode's results as the Rust test that replays them does. */
final class ResultFormat {
  /** A time below this was set by a call; any other is the wall clock's. */
  private static final long MAX_EXPLICIT_TIME = 100;

  private ResultFormat() {}

  static String formatResult(HdfsFileStatus status) {
    if (status == null) {
      return "-";
    }
    return joinWords(
        status.isDirectory() ? "dir" : "file",
        formatOctal(status.getPermission()),
        status.getOwner(),
        status.getGroup(),
        status.getLen(),
        status.getReplication(),
        status.getChildrenNum(),
        formatTime(status.getModificationTime()),
        formatTime(status.getAccessTime()));
  }

  static String formatResult(DirectoryListing listing) {
    if (listing == null) {
      return "-";
    }
    List<String> names =
        Arrays.stream(listing.getPartialListing()).map(HdfsFileStatus::getLocalName).toList();
    return joinWords(names, listing.getRemainingEntries());
  }

  static String formatResult(QuotaUsage usage) {
    return joinWords(
        usage.getFileAndDirectoryCount(),
        usage.getSpaceConsumed(),
        usage.getQuota(),
        usage.getSpaceQuota());
  }

  static String formatResult(LocatedBlocks blocks) {
    return joinWords(
        blocks.getFileLength(),
        blocks.isUnderConstruction() ? "open" : "closed",
        blocks.getLocatedBlocks().stream().map(ResultFormat::formatResult).toList(),
        formatResult(blocks.getLastLocatedBlock()),
        blocks.isLastBlockComplete());
  }

  static String formatResult(LocatedBlock block) {
    return block == null ? "-" : block.getStartOffset() + "+" + block.getBlockSize();
  }

  private static Object formatTime(long millis) {
    return millis < MAX_EXPLICIT_TIME ? millis : "now";
  }

  static String formatOctal(FsPermission mode) {
    return Integer.toOctalString(mode.toShort());
  }

  static String joinWords(Object... words) {
    return Arrays.stream(words)
        .map(word -> word == null ? "-" : word.toString())
        .collect(Collectors.joining(" "));
  }
}
