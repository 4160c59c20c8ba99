package mrsim.presence;

import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Proxy;
import java.net.Socket;
import java.util.List;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.hadoop.net.StandardSocketFactory;

/** Records the bytes of every IPC and DataTransfer connection that Hadoop's client opens. */
public final class RecordingSocketFactory extends StandardSocketFactory {
  static final List<RecordingSocket> SOCKETS = new CopyOnWriteArrayList<>();

  /** The step that received bytes are attributed to, or empty between steps. */
  static volatile String currentStep = "";

  /** Hadoop calls this constructor by reflection. */
  public RecordingSocketFactory() {}

  @Override
  public Socket createSocket() {
    var socket = new RecordingSocket();
    SOCKETS.add(socket);
    return socket;
  }

  static final class RecordingSocket extends Socket {
    final ByteArrayOutputStream sent = new ByteArrayOutputStream();
    final ByteArrayOutputStream received = new ByteArrayOutputStream();
    final NavigableMap<Integer, String> stepByReceivedOffset = new ConcurrentSkipListMap<>();

    RecordingSocket() {
      super(Proxy.NO_PROXY);
    }

    @Override
    public InputStream getInputStream() throws IOException {
      return new FilterInputStream(super.getInputStream()) {
        @Override
        public int read() throws IOException {
          byte[] buffer = new byte[1];
          return read(buffer, 0, 1) < 0 ? -1 : buffer[0] & 0xff;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
          int count = in.read(buffer, offset, length);
          if (count > 0) {
            stepByReceivedOffset.put(received.size(), currentStep);
            received.write(buffer, offset, count);
          }
          return count;
        }
      };
    }

    @Override
    public OutputStream getOutputStream() throws IOException {
      return new FilterOutputStream(super.getOutputStream()) {
        @Override
        public void write(int value) throws IOException {
          write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] buffer, int offset, int length) throws IOException {
          sent.write(buffer, offset, length);
          out.write(buffer, offset, length);
        }
      };
    }
  }
}
