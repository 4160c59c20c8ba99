package mrsim.recorder.submit;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.xml.parsers.DocumentBuilderFactory;
import mrsim.recorder.Recordings;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;
import tools.jackson.databind.node.ObjectNode;

/** Decodes the job directory from its bytes at the moment of submitJob. */
final class JobDirectory {
  private static final Map<String, String> NORMALISED_VALUES =
      Map.of(
          "mapreduce.job.submithostname",
          "client.sim",
          "mapreduce.job.submithostaddress",
          "10.0.0.1");

  private record Split(String path, long start, long length, List<String> hosts) {}

  private JobDirectory() {}

  static void decode(Disk.Node directory, Map<String, String> before, Map<String, Object> job)
      throws Exception {
    job.put(
        "splits",
        decodeSplits(
            directory.children.get("job.split").content,
            directory.children.get("job.splitmetainfo").content));
    job.put("staged", listStagedFiles(directory));
    job.put("conf", findChangedProperties(directory.children.get("job.xml").content, before));
  }

  /** Checks the layout as it reads: headers, offsets, lengths, and no bytes left over. */
  private static List<Object> decodeSplits(byte[] splitFile, byte[] metaFile) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(splitFile));
    DataInputStream meta = new DataInputStream(new ByteArrayInputStream(metaFile));
    checkLayout(new String(in.readNBytes(3)).equals("SPL") && in.readInt() == 1);
    checkLayout(
        new String(meta.readNBytes(8)).equals("META-SPL") && WritableUtils.readVInt(meta) == 1);
    List<Object> out = new ArrayList<>();
    for (int splitCount = WritableUtils.readVInt(meta); splitCount > 0; splitCount--) {
      List<String> hosts = new ArrayList<>();
      for (int hostCount = WritableUtils.readVInt(meta); hostCount > 0; hostCount--) {
        hosts.add(Text.readString(meta));
      }
      checkLayout(WritableUtils.readVLong(meta) == splitFile.length - in.available());
      checkLayout(Text.readString(in).endsWith(".FileSplit"));
      String path = Text.readString(in);
      long start = in.readLong();
      long length = in.readLong();
      checkLayout(WritableUtils.readVLong(meta) == length);
      out.add(new Split(path, start, length, hosts));
    }
    checkLayout(in.available() == 0 && meta.available() == 0);
    return out;
  }

  private static List<Object> listStagedFiles(Disk.Node directory) throws Exception {
    MessageDigest sha = MessageDigest.getInstance("SHA-256");
    Map<String, Object> out = new TreeMap<>(Disk::compareUtf8);
    Disk.walk(
        directory,
        "",
        (path, node) -> {
          ObjectNode entry =
              Recordings.JSON
                  .createObjectNode()
                  .put("path", path)
                  .put("mode", "%03o".formatted(node.mode))
                  .put("replication", node.replication);
          if (node.isDirectory()) {
            entry.put("dir", true);
          } else if (!path.equals("job.xml")) {
            entry.put("size", node.size);
          }
          if (path.startsWith("job.split")) {
            entry.put("sha256", HexFormat.of().formatHex(sha.digest(node.content)));
            if (node.size <= 400) {
              entry.put("hex", HexFormat.of().formatHex(node.content));
            }
          }
          out.put(path, entry);
        });
    return new ArrayList<>(out.values());
  }

  /** Raw values that differ from those before submit(); a removed key maps to null. */
  private static Map<String, String> findChangedProperties(byte[] xml, Map<String, String> before)
      throws Exception {
    NodeList all =
        DocumentBuilderFactory.newDefaultInstance()
            .newDocumentBuilder()
            .parse(new ByteArrayInputStream(xml))
            .getElementsByTagName("property");
    Map<String, String> out = new TreeMap<>();
    before.keySet().forEach(key -> out.put(key, null));
    for (int i = 0; i < all.getLength(); i++) {
      String key = getChildText(all.item(i), "name");
      String value = getChildText(all.item(i), "value");
      if (value.equals(before.get(key))) {
        out.remove(key);
      } else {
        out.put(key, NORMALISED_VALUES.getOrDefault(key, value));
      }
    }
    return out;
  }

  private static String getChildText(Node property, String tag) {
    return ((Element) property).getElementsByTagName(tag).item(0).getTextContent();
  }

  private static void checkLayout(boolean isValid) {
    if (!isValid) {
      throw new AssertionError("split files do not have the expected layout");
    }
  }
}
