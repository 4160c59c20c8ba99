package mrsim.recorder;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;

/** A provider that replaces all others, so that no recorder can connect to YARN. */
public abstract class ExclusiveProvider extends ClientProtocolProvider {
  protected ExclusiveProvider() {}

  public final void install() throws ReflectiveOperationException {
    Field providers = Cluster.class.getDeclaredField("frameworkLoader");
    providers.setAccessible(true);
    providers.set(null, List.of(this));
  }

  protected static ClientProtocol createProxy(InvocationHandler handler) {
    Class<?>[] types = {ClientProtocol.class};
    return (ClientProtocol) Proxy.newProxyInstance(types[0].getClassLoader(), types, handler);
  }

  @Override
  public ClientProtocol create(InetSocketAddress address, Configuration conf) {
    return null;
  }

  @Override
  public void close(ClientProtocol client) {}
}
