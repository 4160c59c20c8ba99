package mrsim.namenode;


import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.hdfs.protocol.ClientProtocol;
import org.apache.hadoop.hdfs.protocol.DirectoryListing;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** Chooses seeded random arguments, mostly from the paths that exist. */
final class RandomArguments {
  final Random random;

  /** The status of every path, as last read by {@link #readTree}. */
  Map<String, HdfsFileStatus> tree = Map.of();

  private final Session session;

  RandomArguments(Session session, long seed) {
    this.session = session;
    random = new Random(seed);
  }

  Map<String, HdfsFileStatus> readTree() throws IOException {
    Map<String, HdfsFileStatus> all = new LinkedHashMap<>();
    ClientProtocol nameNode = session.cluster.getNameNodeRpc();
    all.put("/", nameNode.getFileInfo("/"));
    List<String> dirs = new ArrayList<>(List.of("/"));
    for (int next = 0; next < dirs.size(); next++) {
      DirectoryListing page = null;
      do {
        page =
            nameNode.getListing(
                dirs.get(next), page == null ? new byte[0] : page.getLastName(), false);
        for (HdfsFileStatus status : page.getPartialListing()) {
          String path = status.getFullName(dirs.get(next));
          all.put(path, status);
          if (status.isDirectory()) {
            dirs.add(path);
          }
        }
      } while (page.hasMore());
    }
    return all;
  }

  String chooseExistingPath(boolean directory) {
    String[] paths =
        tree.keySet().stream()
            .filter(path -> tree.get(path).isDirectory() == directory)
            .toArray(String[]::new);
    return paths.length == 0 ? "/a" : choose(paths);
  }

  String chooseAnyPath() {
    return random.nextInt(6) == 0
        ? joinPath(chooseExistingPath(random.nextBoolean()), chooseName())
        : choose(tree.keySet().toArray(String[]::new));
  }

  String chooseFilePath() {
    return random.nextInt(6) == 0 ? chooseAnyPath() : chooseExistingPath(false);
  }

  /** Any path; most of the time its owner becomes the caller. */
  String chooseOwnedPath() {
    String path = chooseAnyPath();
    if (tree.containsKey(path) && random.nextInt(4) > 0) {
      session.user = tree.get(path).getOwner();
    }
    return path;
  }

  String chooseNewPath() {
    String parent = chooseExistingPath(random.nextInt(15) > 0);
    String name =
        random.nextInt(30) == 0 ? choose("x:y", "much-too-long", ".reserved") : chooseName();
    return joinPath(random.nextInt(4) == 0 ? joinPath(parent, chooseName()) : parent, name);
  }

  private static String joinPath(String parent, String name) {
    return (parent.equals("/") ? "" : parent) + "/" + name;
  }

  private String chooseName() {
    return choose("a", "b", "c", "d", "e");
  }

  int chooseMode() {
    return random.nextInt(4) > 0
        ? choose(0777, 0777, 01777)
        : choose(0775, 0770, 0755, 0733, 0700, 0577, 0666);
  }

  short chooseReplication() {
    return (random.nextInt(25) == 0 ? choose(0, 5) : choose(1, 2, 3)).shortValue();
  }

  @SafeVarargs
  final <T> T choose(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
