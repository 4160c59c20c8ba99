package mrsim.interop;

import java.io.IOException;
import java.net.InetSocketAddress;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;

/** A provider with seeded bugs: it accepts an unset name, caches its first runner, and may exit. */
public final class CachingProvider extends ClientProtocolProvider {
  private ClientProtocol runner;

  @Override
  public ClientProtocol create(Configuration conf) throws IOException {
    System.out.println("A provider may print to standard output");
    if (!conf.get("mapreduce.framework.name", "caching").equals("caching")) {
      return null;
    }
    if (runner == null) {
      runner = new LocalJobRunner(conf);
    }
    return runner;
  }

  @Override
  public ClientProtocol create(InetSocketAddress address, Configuration conf) {
    if (conf.get("mapreduce.framework.name").equals("caching")) {
      System.exit(3);
    }
    return null;
  }

  @Override
  public void close(ClientProtocol closed) {}
}
