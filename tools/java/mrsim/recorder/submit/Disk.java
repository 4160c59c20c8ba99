package mrsim.recorder.submit;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import mrsim.recorder.Recordings;
import org.apache.hadoop.fs.ParentNotDirectoryException;
import tools.jackson.databind.JsonNode;

/** A tree of sparse files. Children are kept in UTF-8 byte order, as a NameNode keeps them. */
final class Disk {
  static final long BLOCK_SIZE = 128L << 20;

  /** The clock is constant, so that cache timestamps are reproducible. */
  static final long NOW = 1_700_000_000_000L;

  static final class Node {
    final TreeMap<String, Node> children;
    String owner;
    int mode;
    short replication;
    long size;
    long blockSize;
    long mtime = NOW;
    byte[] content;
    final List<String[]> hosts = new ArrayList<>();

    Node(boolean isDirectory, String owner, int mode) {
      this.children = isDirectory ? new TreeMap<>(Disk::compareUtf8) : null;
      this.owner = owner;
      this.mode = mode;
    }

    boolean isDirectory() {
      return children != null;
    }
  }

  private final Node root;

  Disk(JsonNode entries, String user, int replication) throws IOException {
    root = new Node(true, user, 0755);
    for (JsonNode entry : entries) {
      String path = entry.get("path").asString();
      Node node;
      if (entry.path("dir").asBoolean(false)) {
        node = mkdirs(path, user, 0755);
      } else {
        node = createFile(entry, user, replication);
        mkdirs(getParent(path), user, 0755).children.put(getName(path), node);
      }
      node.owner = entry.path("owner").asString(user);
      node.mtime = entry.path("mtime").asLong(NOW);
      if (entry.has("mode")) {
        node.mode = Integer.parseInt(entry.get("mode").asString(), 8);
      }
    }
  }

  private static Node createFile(JsonNode entry, String user, int replication) {
    Node node = new Node(false, user, 0644);
    if (entry.has("content")) {
      node.content = entry.get("content").asString().getBytes(StandardCharsets.UTF_8);
    }
    node.size = node.content != null ? node.content.length : entry.path("size").asLong(0);
    node.blockSize = entry.path("block_size").asLong(BLOCK_SIZE);
    node.replication = (short) replication;
    for (JsonNode hosts : entry.path("hosts")) {
      node.hosts.add(Recordings.JSON.treeToValue(hosts, String[].class));
    }
    return node;
  }

  Node find(String path) {
    Node node = root;
    for (String part : path.split("/")) {
      if (part.isEmpty()) {
        continue;
      }
      node = node.isDirectory() ? node.children.get(part) : null;
      if (node == null) {
        return null;
      }
    }
    return node;
  }

  /** Missing ancestors get the same mode plus u+wx; existing directories are left alone. */
  Node mkdirs(String path, String owner, int mode) throws IOException {
    Node node = find(path);
    if (node == null) {
      node = new Node(true, owner, mode);
      mkdirs(getParent(path), owner, mode | 0300).children.put(getName(path), node);
    }
    if (!node.isDirectory()) {
      throw new ParentNotDirectoryException("not a directory: " + path);
    }
    return node;
  }

  /** Visits everything below a directory, parents first, with paths that start with the prefix. */
  static void walk(Node directory, String prefix, BiConsumer<String, Node> visit) {
    directory.children.forEach(
        (name, node) -> {
          visit.accept(prefix + name, node);
          if (node.isDirectory()) {
            walk(node, prefix + name + "/", visit);
          }
        });
  }

  List<String> listPaths() {
    List<String> all = new ArrayList<>();
    walk(root, "/", (path, node) -> all.add(path));
    all.sort(Disk::compareUtf8);
    return all;
  }

  static String getParent(String path) {
    return path.substring(0, Math.max(1, path.lastIndexOf('/')));
  }

  static String getName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** Code point order is UTF-8 byte order. */
  static int compareUtf8(String a, String b) {
    for (int i = 0; i < Math.min(a.length(), b.length()); i++) {
      if (a.charAt(i) != b.charAt(i)) {
        return a.codePointAt(i) - b.codePointAt(i);
      }
    }
    return a.length() - b.length();
  }
}
