import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Waits for an hour in each way that Java offers, and prints how long each took by its own clock. */
public final class Waits {
  private static final int HOUR_MS = 3_600_000;

  private Waits() {}

  public static void main(String[] arguments) throws Exception {
    measure("sleep", () -> {
      Thread.sleep(HOUR_MS);
      return null;
    });
    measure("monitor", () -> {
      synchronized (Waits.class) {
        Waits.class.wait(HOUR_MS);
      }
      return null;
    });
    measure("latch", () -> new CountDownLatch(1).await(1, TimeUnit.HOURS));
    measure("park until", () -> {
      long deadline = System.currentTimeMillis() + HOUR_MS;
      while (System.currentTimeMillis() < deadline) {
        LockSupport.parkUntil(deadline);
      }
      return null;
    });
    measure("scheduler", () -> {
      var scheduler = Executors.newScheduledThreadPool(1);
      scheduler.schedule(System::gc, 1, TimeUnit.HOURS).get(2, TimeUnit.HOURS);
      return scheduler.shutdownNow();
    });
    measure("selector", () -> {
      try (var selector = Selector.open()) {
        return selector.select(HOUR_MS);
      }
    });
    measure("socket", Waits::readUntilTimeout);
    measure("empty environment", () -> {
      var builder = new ProcessBuilder("/bin/sleep", "3600");
      builder.environment().clear();
      return builder.start().waitFor(2, TimeUnit.HOURS);
    });
  }

  private static int readUntilTimeout() throws IOException {
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        var client = new Socket(server.getInetAddress(), server.getLocalPort());
        var peer = server.accept()) {
      client.setSoTimeout(HOUR_MS);
      return client.getInputStream().read() + peer.getPort();
    } catch (SocketTimeoutException expected) {
      return 0;
    }
  }

  private static void measure(String name, Callable<?> wait) throws Exception {
    long start = System.nanoTime();
    long wallStart = System.currentTimeMillis();
    wait.call();
    double seconds = (System.nanoTime() - start) / 1e9;
    System.out.println(name + ": " + seconds + " " + (System.currentTimeMillis() - wallStart) / 1e3);
  }
}
