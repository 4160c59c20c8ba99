package mrsim.interop;

import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsStatus;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.hdfs.DistributedFileSystem;

/** Checks the HDFS stream behaviour that FsShell cannot show. A real cluster passes too. */
public final class StreamChecks {
  private static final int BLOCK_SIZE = 1 << 20;
  private static final Duration RECOVERY_TIMEOUT = Duration.ofMinutes(2);
  private static final byte[] DATA = new byte[2 * BLOCK_SIZE + 12_345];

  static {
    new Random(1).nextBytes(DATA);
  }

  private final URI uri;
  private final FileSystem fs;
  private final Path home;

  private StreamChecks(URI uri) throws IOException {
    this.uri = uri;
    fs = connect();
    home = fs.makeQualified(new Path("/streams", uri.getScheme()));
  }

  public static void main(String[] args) throws Exception {
    for (String fileSystem : args) {
      checkAll(URI.create(fileSystem));
    }
  }

  public static void checkAll(URI fileSystem) throws Exception {
    StreamChecks checks = new StreamChecks(fileSystem);
    checks.checkRangesAcrossChunksAndBlocks();
    checks.checkAppendsToPartialChunks();
    checks.checkPagedListings();
    if (checks.fs instanceof DistributedFileSystem) {
      checks.checkFlushedBytesAreVisible();
      checks.checkLeaseRecovery();
      checks.checkOtherChecksumTypes();
      checks.checkRenameWithOverwrite();
    }
    System.out.println("stream checks passed over " + fileSystem.getScheme());
  }

  private void checkRangesAcrossChunksAndBlocks() throws IOException {
    Path file = write(fs, "ranges", DATA.length);
    Random random = new Random(2);
    try (FSDataInputStream in = fs.open(file)) {
      for (int boundary : new int[] {700, 65_536, BLOCK_SIZE, 2 * BLOCK_SIZE}) {
        for (int round = 0; round < 5; round++) {
          int from = boundary - random.nextInt(700);
          byte[] read = new byte[1 + random.nextInt(1400)];
          in.readFully(from, read);
          assertEqual(
              "a range", true, Arrays.equals(read, 0, read.length, DATA, from, from + read.length));
        }
      }
    }
    BlockLocation[] blocks =
        fs.getFileBlockLocations(fs.getFileStatus(file), BLOCK_SIZE, DATA.length);
    assertEqual(
        "blocks",
        List.of((long) BLOCK_SIZE, 12_345L),
        Arrays.stream(blocks).map(BlockLocation::getLength).toList());
  }

  private void checkAppendsToPartialChunks() throws IOException {
    int size = 100;
    Path file = write(fs, "appends", size);
    for (int chunkSize : new int[] {1, 411, 700, BLOCK_SIZE - 1212, 5, BLOCK_SIZE}) {
      try (FSDataOutputStream out = fs.append(file)) {
        out.write(DATA, size, chunkSize / 2);
        out.hflush();
        out.write(DATA, size + chunkSize / 2, chunkSize - chunkSize / 2);
      }
      size += chunkSize;
      assertContent(file, size);
    }
    assertEqual(
        "the checksum", fs.getFileChecksum(write(fs, "whole", size)), fs.getFileChecksum(file));
  }

  private void checkPagedListings() throws IOException {
    Path directory = new Path(home, "many");
    List<String> names = new ArrayList<>();
    for (int number = 1000; number < 2005; number++) {
      names.add("d +" + number);
      fs.mkdirs(new Path(directory, "d +" + number));
    }
    assertEqual(
        "a listing",
        names,
        Arrays.stream(fs.listStatus(directory)).map(it -> it.getPath().getName()).toList());
    List<String> iterated = new ArrayList<>();
    for (RemoteIterator<FileStatus> all = fs.listStatusIterator(directory); all.hasNext(); ) {
      iterated.add(all.next().getPath().getName());
    }
    assertEqual("an iterated listing", names, iterated);
  }

  private void checkFlushedBytesAreVisible() throws IOException {
    Path file = new Path(home, "flushed");
    try (FSDataOutputStream out = fs.create(file)) {
      int size = 0;
      for (int chunkSize : new int[] {10, 10, 600, BLOCK_SIZE}) {
        out.write(DATA, size, chunkSize);
        size += chunkSize;
        out.hflush();
        assertContent(file, size);
      }
    }
    FsStatus space = fs.getStatus();
    assertEqual(
        "some space is left",
        true,
        space.getRemaining() > 0 && space.getRemaining() <= space.getCapacity());
  }

  private void checkLeaseRecovery() throws Exception {
    Path file = new Path(home, "recovered");
    FSDataOutputStream out = connect().create(file);
    out.write(DATA, 0, 1000);
    out.hsync();
    DistributedFileSystem other = (DistributedFileSystem) fs;
    assertEqual("closed immediately", false, other.recoverLease(file));
    Instant deadline = Instant.now().plus(RECOVERY_TIMEOUT);
    while (!other.isFileClosed(file)) {
      assertEqual(
          "lease recovery ends within " + RECOVERY_TIMEOUT, true, Instant.now().isBefore(deadline));
      Thread.sleep(100);
    }
    assertEqual("the recovered size", 1000L, fs.getFileStatus(file).getLen());
    assertContent(file, 1000);
  }

  private void checkOtherChecksumTypes() throws IOException {
    Path file =
        write(
            connect("dfs.checksum.type", "CRC32", "dfs.bytes-per-checksum", "1024"),
            "crc32",
            DATA.length);
    assertContent(file, DATA.length);
    assertEqual(
        "the algorithm",
        "MD5-of-1024MD5-of-1024CRC32",
        fs.getFileChecksum(file).getAlgorithmName());
    CRC32 whole = new CRC32();
    whole.update(DATA, 0, BLOCK_SIZE + 77);
    byte[] composite =
        connect("dfs.checksum.combine.mode", "COMPOSITE_CRC")
            .getFileChecksum(file, BLOCK_SIZE + 77)
            .getBytes();
    assertEqual(
        "a composite checksum", (int) whole.getValue(), ByteBuffer.wrap(composite).getInt());
  }

  private void checkRenameWithOverwrite() throws IOException {
    Path target = write(fs, "replaced", 5);
    FileContext.getFileContext(uri, fs.getConf())
        .rename(write(fs, "new", 9), target, Rename.OVERWRITE);
    assertContent(target, 9);
  }

  private FileSystem connect(String... settings) throws IOException {
    Configuration conf = new Configuration();
    conf.setInt("dfs.blocksize", BLOCK_SIZE);
    for (int i = 0; i < settings.length; i += 2) {
      conf.set(settings[i], settings[i + 1]);
    }
    return FileSystem.newInstance(uri, conf);
  }

  private Path write(FileSystem client, String name, int size) throws IOException {
    Path file = new Path(home, name);
    try (FSDataOutputStream out = client.create(file, true, 4096, (short) 3, BLOCK_SIZE)) {
      out.write(DATA, 0, size);
    }
    return file;
  }

  private void assertContent(Path file, int size) throws IOException {
    try (FSDataInputStream in = fs.open(file)) {
      byte[] read = in.readAllBytes();
      assertEqual("the size of " + file, size, read.length);
      assertEqual("the bytes of " + file, -1, Arrays.mismatch(read, Arrays.copyOf(DATA, size)));
    }
  }

  private static void assertEqual(String description, Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError(description + ": expected " + expected + ", got " + actual);
    }
  }
}
