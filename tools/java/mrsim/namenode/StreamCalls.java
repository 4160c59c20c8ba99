package mrsim.namenode;

import static mrsim.namenode.ResultFormat.formatOctal;

import java.io.IOException;
import java.util.EnumSet;
import mrsim.recorder.Polling;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream.SyncFlag;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.protocol.RecoveryInProgressException;
import org.apache.hadoop.hdfs.server.namenode.INodeFile;
import org.apache.hadoop.io.IOUtils;

/** The calls that write files and hold leases. Each open file occupies one numbered slot. */
final class StreamCalls {
  static final int BLOCK_SIZE = 1024;
  static final int SLOT_COUNT = 3;
  private static final long SOFT_LIMIT_MS = 60_000;
  private static final long HARD_LIMIT_MS = 1_200_000;

  private record OpenFile(String user, String path, boolean isAppend, DFSOutputStream data) {}

  private final Session session;
  private final RandomArguments arguments;
  private final OpenFile[] streams = new OpenFile[SLOT_COUNT];

  StreamCalls(Session session, RandomArguments arguments) {
    this.session = session;
    this.arguments = arguments;
  }

  void create(int slot) throws Exception {
    String path =
        arguments.random.nextInt(4) == 0 ? arguments.chooseFilePath() : arguments.chooseNewPath();
    if (create(slot, path, arguments.random.nextBoolean()).equals("ok")
        && arguments.random.nextInt(3) > 0) {
      useStream(slot);
    }
  }

  String create(int slot, String path, boolean overwrite) {
    FsPermission mode =
        new FsPermission(arguments.choose(0666, 0666, 0664, 0644, 0600).shortValue());
    boolean parents = arguments.random.nextInt(6) > 0;
    short replication = arguments.chooseReplication();
    int blockSize = arguments.random.nextInt(40) == 0 ? BLOCK_SIZE / 2 : BLOCK_SIZE;
    EnumSet<CreateFlag> flags =
        EnumSet.of(CreateFlag.CREATE, overwrite ? CreateFlag.OVERWRITE : CreateFlag.CREATE);
    Session.Action create =
        () ->
            streams[slot] =
                new OpenFile(
                    session.user,
                    path,
                    false,
                    session
                        .getClient()
                        .primitiveCreate(
                            path,
                            mode,
                            flags,
                            parents,
                            replication,
                            blockSize,
                            null,
                            BLOCK_SIZE,
                            null));
    return session.recordVoidCall(
        create,
        "create",
        slot,
        path,
        formatOctal(mode),
        overwrite,
        parents,
        replication,
        blockSize);
  }

  /** Writes at once: a pipeline set up later would race with the calls in between. */
  String append(int slot, String path) throws Exception {
    boolean newBlock = arguments.random.nextInt(4) == 0;
    EnumSet<CreateFlag> flags =
        EnumSet.of(CreateFlag.APPEND, newBlock ? CreateFlag.NEW_BLOCK : CreateFlag.APPEND);
    Session.Action append =
        () ->
            streams[slot] =
                new OpenFile(
                    session.user,
                    path,
                    true,
                    (DFSOutputStream)
                        session
                            .getClient()
                            .append(path, BLOCK_SIZE, flags, null, null)
                            .getWrappedStream());
    String result = session.recordVoidCall(append, "append", slot, path, newBlock);
    if (result.equals("ok")) {
      sync(slot);
    }
    return result;
  }

  /** Creates or appends while every lease is past its soft limit. */
  void takeOverLease(int slot) throws Exception {
    String path = streams[slot] == null ? arguments.chooseFilePath() : streams[slot].path();
    session.cluster.setLeasePeriod(0, HARD_LIMIT_MS);
    session.recordVoidCall(() -> Thread.sleep(2), "idle");
    String result = arguments.random.nextBoolean() ? append(slot, path) : create(slot, path, false);
    session.cluster.setLeasePeriod(SOFT_LIMIT_MS, HARD_LIMIT_MS);
    if (result.startsWith(RecoveryInProgressException.class.getSimpleName())) {
      session.waitUntilClosed(path);
    }
  }

  void useStream(int slot) throws Exception {
    OpenFile stream = streams[slot];
    if (stream == null) {
      return;
    }
    long id = stream.data().getFileId();
    // After an append inside a chunk, the client can overfill later blocks, so it only closes.
    switch (stream.isAppend() ? arguments.choose(0, 7) : arguments.random.nextInt(8)) {
      case 0 ->
          session.recordVoidCall(
              () ->
                  session
                      .getNameNode()
                      .fsync(stream.path(), id, session.getClient().getClientName(), -1),
              "fsync",
              slot);
      case 1 -> abandonBlock(slot);
      case 2, 3 -> sync(slot);
      default -> {
        int size =
            stream.isAppend() ? 0 : arguments.choose(0, 1, 300, 700, 1024, 1500, 2048, 3000, 5000);
        session.user = stream.user();
        streams[slot] = null;
        session.recordVoidCall(() -> writeAndClose(stream, size), "close", slot, size);
      }
    }
  }

  /** Allocates a block and abandons it, as a client does when the DataNode refuses it. */
  private void abandonBlock(int slot) {
    OpenFile stream = streams[slot];
    INodeFile file = getInode(stream);
    if (file != null && file.numBlocks() > 0) {
      return;
    }
    session.user = stream.user();
    String name = session.getClient().getClientName();
    long id = stream.data().getFileId();
    session.recordVoidCall(
        () -> {
          LocatedBlock block =
              session.getNameNode().addBlock(stream.path(), name, null, null, id, null, null);
          session.getNameNode().abandonBlock(block.getBlock(), id, stream.path(), name);
        },
        "abandon",
        slot);
  }

  /** Ends the block, so that whatever the stream does next starts at the NameNode. */
  private void sync(int slot) throws Exception {
    OpenFile stream = streams[slot];
    int size = arguments.choose(1, 200, 600, 1100);
    session.user = stream.user();
    EnumSet<SyncFlag> flags = EnumSet.of(SyncFlag.END_BLOCK, SyncFlag.UPDATE_LENGTH);
    if (session
        .recordVoidCall(() -> write(stream, size).hsync(flags), "sync", slot, size)
        .equals("ok")) {
      Polling.waitUntil(
          "the DataNode reports the block", () -> getInode(stream).getLastBlock().numNodes() > 0);
    } else {
      streams[slot] = null;
    }
  }

  /**
   * A stream that exceeded a quota still completes its file, unless the exception arrives in the
   * middle of {@code close}. Flushing first avoids that race.
   */
  private static void writeAndClose(OpenFile stream, int size) throws IOException {
    try {
      if (size > 0) {
        write(stream, size).hflush();
      }
    } catch (IOException error) {
      IOUtils.closeStream(stream.data());
      throw error;
    }
    stream.data().close();
  }

  private static DFSOutputStream write(OpenFile stream, int size) throws IOException {
    byte[] bytes = new byte[size];
    for (int i = 0; i < size; i++) {
      bytes[i] = (byte) (i % 251);
    }
    stream.data().write(bytes);
    return stream.data();
  }

  private INodeFile getInode(OpenFile stream) {
    return (INodeFile)
        session.cluster.getNamesystem().getFSDirectory().getInode(stream.data().getFileId());
  }
}
