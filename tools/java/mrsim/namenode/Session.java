package mrsim.namenode;

import static mrsim.namenode.ResultFormat.joinWords;

import java.io.PrintWriter;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import mrsim.recorder.Polling;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.protocol.ClientProtocol;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.UserGroupInformation;

/** The cluster, a client for each user, and the file that each call is recorded in. */
final class Session {
  /** Each user's name and groups. The first is the superuser. */
  static final String[][] USERS = {
    {"hdfs", "supergroup"}, {"ann", "staff"}, {"bob", "staff", "ops"}, {"cy", "ops"},
  };

  interface Action {
    void run() throws Exception;
  }

  final MiniDFSCluster cluster;

  /** The user who makes the next call. */
  String user;

  private final PrintWriter out;
  private final Map<String, DFSClient> clients = new LinkedHashMap<>();

  Session(MiniDFSCluster cluster, PrintWriter out) throws Exception {
    this.cluster = cluster;
    this.out = out;
    PrivilegedExceptionAction<DFSClient> connect =
        () -> new DFSClient(cluster.getURI(), cluster.getConfiguration(0));
    for (String[] names : USERS) {
      String[] groups = Arrays.copyOfRange(names, 1, names.length);
      clients.put(
          names[0], UserGroupInformation.createUserForTesting(names[0], groups).doAs(connect));
    }
  }

  /** The class without its package and the first line, with nothing that differs between runs. */
  private String formatError(Exception error) {
    String name =
        error instanceof RemoteException remote
            ? remote.getClassName()
            : error.getClass().getName();
    String text = String.valueOf(error.getMessage()).lines().findFirst().orElse("");
    for (Map.Entry<String, DFSClient> client : clients.entrySet()) {
      text = text.replace(client.getValue().getClientName(), "@" + client.getKey());
    }
    text = text.replaceAll("inode \\d+", "inode N").replaceAll("(BP-\\S+:)?blk_\\d+_\\d+", "blk_N");
    return name.substring(name.lastIndexOf('.') + 1) + ": " + text;
  }

  String recordVoidCall(Action action, Object... call) {
    return recordCall(
        () -> {
          action.run();
          return "ok";
        },
        call);
  }

  String recordCall(Callable<Object> query, Object... call) {
    String result;
    try {
      result = query.call().toString();
    } catch (Exception error) {
      result = formatError(error);
    }
    out.print(user + " " + joinWords(call) + " => " + result + "\n");
    return result;
  }

  DFSClient getClient() {
    return clients.get(user);
  }

  ClientProtocol getNameNode() {
    return getClient().getNamenode();
  }

  /** Block recovery starts with the DataNode's next heartbeat. */
  void waitUntilClosed(String path) throws Exception {
    cluster.triggerHeartbeats();
    Polling.waitUntil(path + " is closed", () -> cluster.getNameNodeRpc().isFileClosed(path));
  }
}
