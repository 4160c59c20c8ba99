package mrsim.recorder.submit;

import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathFilter;
import org.apache.hadoop.fs.PathIsNotEmptyDirectoryException;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.functional.RemoteIterators;

/**
 * A recording FileSystem over one of the environment's disks. Permissions are stored, never
 * enforced.
 */
public final class MemoryFileSystem extends FileSystem {
  private static final URI CLUSTER = URI.create("hdfs://sim:8020");
  private static final URI LOCAL = URI.create("file:///");

  /** The files whose content is stored. All others are sparse. */
  private static final Set<String> FILES_WITH_CONTENT =
      Set.of("job.xml", "job.split", "job.splitmetainfo");

  private final boolean isLocal;

  /** The same disks for FileContext, which resolves the framework path. */
  public static final class ContextView extends DelegateToFileSystem {
    public ContextView(URI uri, Configuration conf) throws IOException, URISyntaxException {
      super(
          uri,
          new MemoryFileSystem(uri.getScheme().equals("file")),
          conf,
          uri.getScheme(),
          !uri.getScheme().equals("file"));
    }
  }

  public MemoryFileSystem() {
    this(false);
  }

  MemoryFileSystem(boolean isLocal) {
    this.isLocal = isLocal;
  }

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    if (!isLocal && !"sim".equals(uri.getHost())) {
      throw new IOException("only hdfs://sim:8020 exists, not " + uri);
    }
    super.initialize(uri, conf);
    setConf(conf);
  }

  @Override
  public URI getUri() {
    return isLocal ? LOCAL : CLUSTER;
  }

  @Override
  public String getScheme() {
    return getUri().getScheme();
  }

  @Override
  protected int getDefaultPort() {
    return isLocal ? 0 : 8020;
  }

  @Override
  public String getCanonicalServiceName() {
    return null;
  }

  @Deprecated
  @Override
  public long getDefaultBlockSize() {
    return Disk.BLOCK_SIZE;
  }

  @Deprecated
  @Override
  public short getDefaultReplication() {
    return (short) (isLocal ? 1 : getConf().getInt("dfs.replication", 3));
  }

  @Override
  public Path getHomeDirectory() {
    return getWorkingDirectory();
  }

  @Override
  public void setWorkingDirectory(Path directory) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean rename(Path from, Path to) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FSDataOutputStream append(Path file, int size, Progressable progress) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Path getWorkingDirectory() {
    return new Path((isLocal ? "file:/home/" : CLUSTER + "/user/") + MockEnvironment.current.user);
  }

  private Disk getDisk() {
    return isLocal ? MockEnvironment.current.local : MockEnvironment.current.cluster;
  }

  private String getAbsolutePath(Path file) {
    checkPath(file);
    String path = fixRelativePart(file).toUri().getPath();
    return path.length() > 1 && path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
  }

  private <T> T recordCall(String name, Path file, MockEnvironment.Operation<T> operation)
      throws IOException {
    return MockEnvironment.current.recordCall(name, getAbsolutePath(file), isLocal, operation);
  }

  /** The error message is that of the local filesystem or of HDFS. */
  private Disk.Node requireNode(Path file) throws FileNotFoundException {
    Disk.Node node = getDisk().find(getAbsolutePath(file));
    if (node != null) {
      return node;
    }
    throw new FileNotFoundException(
        isLocal
            ? "File " + file + " does not exist"
            : "File does not exist: " + fixRelativePart(file));
  }

  private int applyUmask(FsPermission mode) {
    return mode.applyUMask(FsPermission.getUMask(getConf())).toShort();
  }

  private FileStatus createStatus(String path, Disk.Node node) {
    Path full = new Path(getScheme(), getUri().getAuthority(), path);
    return new FileStatus(
        node.size,
        node.isDirectory(),
        node.replication,
        node.blockSize,
        node.mtime,
        0,
        new FsPermission((short) node.mode),
        node.owner,
        "supergroup",
        full);
  }

  /** Host lists repeat if there are fewer of them than blocks. */
  private static BlockLocation[] createBlockLocations(Disk.Node node) {
    List<BlockLocation> out = new ArrayList<>();
    for (long position = 0; position < node.size; position += node.blockSize) {
      String[] hosts =
          node.hosts.isEmpty() ? new String[0] : node.hosts.get(out.size() % node.hosts.size());
      out.add(
          new BlockLocation(
              hosts, hosts, position, Math.min(node.blockSize, node.size - position)));
    }
    return out.toArray(new BlockLocation[0]);
  }

  private List<LocatedFileStatus> listDirectory(Path file) throws IOException {
    return recordCall(
        "fs.list",
        file,
        () -> {
          Disk.Node directory = requireNode(file);
          String path = getAbsolutePath(file), prefix = path.equals("/") ? path : path + "/";
          List<LocatedFileStatus> out = new ArrayList<>();
          if (!directory.isDirectory()) {
            out.add(
                new LocatedFileStatus(
                    createStatus(path, directory), createBlockLocations(directory)));
          } else {
            directory.children.forEach(
                (name, node) ->
                    out.add(
                        new LocatedFileStatus(
                            createStatus(prefix + name, node),
                            node.isDirectory() ? null : createBlockLocations(node))));
          }
          return out;
        });
  }

  @Override
  public FileStatus getFileStatus(Path file) throws IOException {
    return recordCall(
        "fs.status", file, () -> createStatus(getAbsolutePath(file), requireNode(file)));
  }

  /** A plain listing carries no block locations. */
  @Override
  public FileStatus[] listStatus(Path file) throws IOException {
    List<FileStatus> out = new ArrayList<>();
    for (FileStatus status : listDirectory(file)) {
      out.add(new FileStatus(status));
    }
    return out.toArray(new FileStatus[0]);
  }

  /** One call returns names and block locations, as on HDFS. */
  @Override
  protected RemoteIterator<LocatedFileStatus> listLocatedStatus(Path file, PathFilter filter)
      throws IOException {
    List<LocatedFileStatus> all = listDirectory(file);
    all.removeIf(status -> !filter.accept(status.getPath()));
    return RemoteIterators.remoteIteratorFromIterable(all);
  }

  /** Submission always asks for the whole file, so the range is ignored. */
  @Override
  public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length)
      throws IOException {
    return recordCall(
        "fs.block_locations",
        file.getPath(),
        () -> {
          Disk.Node node = requireNode(file.getPath());
          if (node.isDirectory()) {
            throw new FileNotFoundException("not a file: " + getAbsolutePath(file.getPath()));
          }
          return createBlockLocations(node);
        });
  }

  @Override
  public boolean mkdirs(Path file, FsPermission mode) throws IOException {
    return recordCall(
        "fs.mkdirs",
        file,
        () ->
            getDisk().mkdirs(getAbsolutePath(file), MockEnvironment.current.user, applyUmask(mode))
                != null);
  }

  @Override
  public boolean delete(Path file, boolean recursive) throws IOException {
    return recordCall(
        "fs.delete",
        file,
        () -> {
          String path = getAbsolutePath(file);
          Disk.Node node = getDisk().find(path);
          if (node == null || path.equals("/")) {
            return false;
          }
          if (node.isDirectory() && !node.children.isEmpty() && !recursive) {
            throw new PathIsNotEmptyDirectoryException(path);
          }
          return getDisk().find(Disk.getParent(path)).children.remove(Disk.getName(path)) != null;
        });
  }

  @Override
  public void setPermission(Path file, FsPermission mode) throws IOException {
    recordCall("fs.set_permission", file, () -> requireNode(file).mode = mode.toShort());
  }

  @Override
  public boolean setReplication(Path file, short replication) throws IOException {
    return recordCall(
        "fs.set_replication",
        file,
        () -> {
          Disk.Node node = getDisk().find(getAbsolutePath(file));
          if (node == null || node.isDirectory()) {
            return false;
          }
          if (!isLocal) {
            node.replication = replication;
          }
          return true;
        });
  }

  @Override
  public FSDataInputStream open(Path file, int bufferSize) throws IOException {
    return recordCall("fs.open", file, () -> new FSDataInputStream(new Reader(requireNode(file))));
  }

  @Override
  public FSDataOutputStream create(
      Path file,
      FsPermission mode,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    return recordCall(
        "fs.create",
        file,
        () -> {
          String path = getAbsolutePath(file), user = MockEnvironment.current.user;
          Disk.Node old = getDisk().find(path);
          if (old != null && (old.isDirectory() || !overwrite)) {
            throw new FileAlreadyExistsException(path);
          }
          String ancestor = Disk.getParent(path);
          while (getDisk().find(ancestor) == null) {
            ancestor = Disk.getParent(ancestor);
          }
          Disk.Node node =
              new Disk.Node(
                  false, user, applyUmask(mode == null ? FsPermission.getFileDefault() : mode));
          node.replication = replication;
          node.blockSize = blockSize;
          getDisk()
              .mkdirs(Disk.getParent(path), user, getDisk().find(ancestor).mode | 0300)
              .children
              .put(Disk.getName(path), node);
          return new FSDataOutputStream(new Writer(file, node), null);
        });
  }

  /**
   * Bytes become visible on close; only the first close is a call. Copied resources stay sparse.
   */
  private final class Writer extends OutputStream {
    private final Path path;
    private final Disk.Node node;
    private final ByteArrayOutputStream content;
    private long size;
    private boolean closed;

    Writer(Path path, Disk.Node node) {
      this.path = path;
      this.node = node;
      content = FILES_WITH_CONTENT.contains(path.getName()) ? new ByteArrayOutputStream() : null;
    }

    @Override
    public void write(int value) {
      size++;
      if (content != null) {
        content.write(value);
      }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      size += length;
      if (content != null) {
        content.write(bytes, offset, length);
      }
    }

    @Override
    public void close() throws IOException {
      if (closed) {
        return;
      }
      closed = true;
      recordCall(
          "fs.close",
          path,
          () -> {
            node.size = size;
            return node.content = content == null ? null : content.toByteArray();
          });
    }
  }

  /** Sparse files read as zeros. */
  private static final class Reader extends FSInputStream {
    private final Disk.Node node;
    private long position;

    Reader(Disk.Node node) {
      this.node = node;
    }

    @Override
    public void seek(long to) {
      position = to;
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public boolean seekToNewSource(long to) {
      return false;
    }

    @Override
    public int read() {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) {
      if (position >= node.size) {
        return -1;
      }
      int count = (int) Math.min(length, node.size - position);
      if (node.content == null) {
        Arrays.fill(bytes, offset, offset + count, (byte) 0);
      } else {
        System.arraycopy(node.content, (int) position, bytes, offset, count);
      }
      position += count;
      return count;
    }
  }
}
