package mrsim.presence;

import java.nio.file.Path;
import mrsim.fidelity.SiteFiles;
import org.apache.hadoop.conf.Configuration;
import tools.jackson.databind.json.JsonMapper;

/**
 * Makes each request of mrsim's whose reply has fields, and writes the replies to a JSON file.
 *
 * <p>Usage: {@code PresenceProbe OUTPUT}, with the environment variables of {@code mrsim serve} or
 * tools/minicluster. The name of a step that must fail starts with "error".
 */
public final class PresenceProbe {
  private PresenceProbe() {}

  public static void main(String[] args) {
    try {
      Configuration conf = SiteFiles.load(System.getenv("HADOOP_CONF_DIR"));
      conf.set("hadoop.rpc.socket.factory.class.default", RecordingSocketFactory.class.getName());
      // ReplyDecoder expects one DataTransfer operation on each connection.
      conf.setInt("dfs.client.socketcache.capacity", 0);
      new HdfsProbe(conf).run();
      var yarn = new YarnProbe(conf);
      yarn.run();
      new JobProbe(conf, yarn).run();
      for (var socket : RecordingSocketFactory.SOCKETS) {
        new ReplyDecoder(socket).decode();
      }
      JsonMapper.shared().writeValue(Path.of(args[0]), ReplyLog.REPLIES);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
    // Hadoop's client leaves non-daemon threads running.
    System.exit(0);
  }
}
