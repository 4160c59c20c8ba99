package mrsim.namenode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static mrsim.namenode.ResultFormat.formatOctal;
import static mrsim.namenode.ResultFormat.formatResult;
import static mrsim.namenode.ResultFormat.joinWords;
import static org.apache.hadoop.hdfs.protocol.HdfsConstants.QUOTA_DONT_SET;

import java.io.InputStream;
import java.util.Arrays;
import org.apache.hadoop.fs.ContentSummary;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;

/** The calls that read or change metadata, and need no open stream. */
final class NamespaceCalls {
  private final Session session;
  private final RandomArguments arguments;

  NamespaceCalls(Session session, RandomArguments arguments) {
    this.session = session;
    this.arguments = arguments;
  }

  void makeRareCall() throws Exception {
    String path =
        arguments.random.nextBoolean() ? arguments.chooseAnyPath() : arguments.chooseFilePath();
    FsAction access = arguments.choose(FsAction.values());
    switch (arguments.random.nextInt(6)) {
      case 0 ->
          session.recordVoidCall(
              () -> session.getNameNode().checkAccess(path, access),
              "access",
              path,
              access.ordinal());
      case 1 ->
          session.recordCall(
              () -> formatResult(session.getNameNode().getQuotaUsage(path)), "usage", path);
      case 2 -> session.recordCall(() -> session.getNameNode().isFileClosed(path), "closed", path);
      case 3 ->
          session.recordVoidCall(
              () -> session.getNameNode().renewLease(session.getClient().getClientName(), null),
              "renew");
      default -> {
        if (session
            .recordCall(
                () -> session.getNameNode().recoverLease(path, session.getClient().getClientName()),
                "recover",
                path)
            .equals("false")) {
          session.waitUntilClosed(path);
        }
      }
    }
  }

  void mkdirs() {
    String path = arguments.chooseNewPath();
    FsPermission mode = new FsPermission((short) arguments.chooseMode());
    boolean parents = arguments.random.nextInt(5) > 0;
    session.recordVoidCall(
        () -> session.getNameNode().mkdirs(path, mode, parents),
        "mkdirs",
        path,
        formatOctal(mode),
        parents);
  }

  void rename() {
    String from = arguments.chooseAnyPath();
    String to =
        arguments.random.nextBoolean() ? arguments.chooseNewPath() : arguments.chooseAnyPath();
    // Moving the root into a directory makes the NameNode throw NullPointerException.
    if (!(from.equals("/")
        && arguments.tree.containsKey(to)
        && arguments.tree.get(to).isDirectory())) {
      session.recordCall(() -> session.getNameNode().rename(from, to), "rename", from, to);
    }
  }

  void rename2() {
    String from = arguments.chooseAnyPath();
    String to =
        arguments.random.nextBoolean() ? arguments.chooseNewPath() : arguments.chooseAnyPath();
    Rename option =
        arguments.choose(Rename.NONE, Rename.OVERWRITE, Rename.OVERWRITE, Rename.TO_TRASH);
    session.recordVoidCall(
        () -> session.getNameNode().rename2(from, to, option), "rename2", from, to, option);
  }

  void delete(String path, boolean recursive) {
    session.recordCall(
        () -> session.getNameNode().delete(path, recursive), "delete", path, recursive);
  }

  void chmod(String path, int bits) {
    FsPermission mode = new FsPermission((short) (path.equals("/") ? bits | 0777 : bits));
    session.recordVoidCall(
        () -> session.getNameNode().setPermission(path, mode), "chmod", path, formatOctal(mode));
  }

  void chown() {
    String path = arguments.chooseOwnedPath();
    String owner = arguments.choose(null, null, "ann", "bob", "cy");
    String group =
        owner == null ? arguments.choose("staff", "ops") : arguments.choose(null, "staff", "ops");
    session.recordVoidCall(
        () -> session.getNameNode().setOwner(path, owner, group), "chown", path, owner, group);
  }

  void setQuota() {
    if (arguments.random.nextInt(8) > 0) {
      session.user = "hdfs";
    }
    String path =
        arguments.random.nextInt(5) == 0
            ? arguments.chooseAnyPath()
            : arguments.chooseExistingPath(true);
    // A quota on the root makes too many other calls fail, unless it is large.
    long scale = path.equals("/") ? 5 : 1;
    setQuota(
        path,
        arguments.choose(QUOTA_DONT_SET, QUOTA_DONT_SET, -1L, 2 * scale, 4 * scale, 7 * scale),
        arguments.choose(QUOTA_DONT_SET, -1L, 1000 * scale, 3072 * scale, 5000 * scale));
  }

  void setQuota(String path, long names, long space) {
    session.recordVoidCall(
        () -> session.getNameNode().setQuota(path, names, space, null),
        "quota",
        path,
        names == QUOTA_DONT_SET ? null : names,
        space == QUOTA_DONT_SET ? null : space);
  }

  void setReplication() {
    String path = arguments.chooseFilePath();
    short replication = arguments.chooseReplication();
    session.recordCall(
        () -> session.getNameNode().setReplication(path, replication), "setrep", path, replication);
  }

  void setTimes() {
    String path = arguments.chooseAnyPath();
    long mtime = arguments.choose(-1, 5, 6);
    long atime = arguments.choose(-1, 7, 8);
    session.recordVoidCall(
        () -> session.getNameNode().setTimes(path, mtime, atime), "times", path, mtime, atime);
  }

  void truncate() throws Exception {
    String path = arguments.chooseFilePath();
    long size = arguments.choose(0, 1, 500, 1024, 1300, 2048);
    if (session
        .recordCall(
            () -> session.getNameNode().truncate(path, size, session.getClient().getClientName()),
            "truncate",
            path,
            size)
        .equals("false")) {
      session.waitUntilClosed(path);
    }
  }

  void getStatus(String path) {
    session.recordCall(() -> formatResult(session.getNameNode().getFileInfo(path)), "status", path);
  }

  void getListing() {
    String path =
        arguments.random.nextBoolean()
            ? arguments.chooseAnyPath()
            : arguments.chooseExistingPath(true);
    String after = arguments.choose("", "", "a", "bb");
    boolean located = arguments.random.nextBoolean();
    session.recordCall(
        () -> formatResult(session.getNameNode().getListing(path, after.getBytes(UTF_8), located)),
        "list",
        path,
        after.isEmpty() ? null : after,
        located);
  }

  void getContentSummary(String path) {
    session.recordCall(
        () -> {
          ContentSummary summary = session.getNameNode().getContentSummary(path);
          return joinWords(summary.getLength(), summary.getFileCount(), formatResult(summary));
        },
        "summary",
        path);
  }

  void getBlockLocations(String path) {
    long offset = arguments.choose(0, 0, 1000, 1024, 2500);
    long length = arguments.choose(0, 1, 1024, 9999, 9999);
    String result =
        session.recordCall(
            () -> formatResult(session.getNameNode().getBlockLocations(path, offset, length)),
            "locate",
            path,
            offset,
            length);
    if (result.contains("closed")) {
      session.recordCall(
          () -> {
            try (InputStream in = session.getClient().open(path)) {
              return Arrays.hashCode(in.readAllBytes());
            }
          },
          "read",
          path);
    }
  }
}
