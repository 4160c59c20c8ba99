package mrsim.fidelity;

import java.net.InetSocketAddress;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.v2.api.HSClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetDelegationTokenRequest;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/** Executes a transcript's token calls, on the most recently issued delegation token. */
final class TokenCalls {
  private Token<?> token;

  Object execute(Configuration conf, List<String> words) throws Exception {
    switch (words.get(0)) {
      case "issue" -> {
        token = issueToken(conf, words.get(1), words.get(2).equals("-") ? "" : words.get(2));
        return token.decodeIdentifier();
      }
      case "renew" -> {
        return token.renew(conf);
      }
      case "cancel" -> token.cancel(conf);
      case "use" -> authenticate(conf);
      default -> throw new AssertionError("unknown operation " + words.get(0));
    }
    return "ok";
  }

  private static Token<?> issueToken(Configuration conf, String server, String renewer)
      throws Exception {
    return switch (server) {
      case "hdfs" -> FileSystem.get(conf).getDelegationToken(renewer);
      case "rm" -> issueResourceManagerToken(conf, renewer);
      case "history" -> issueHistoryToken(conf, renewer);
      default -> throw new AssertionError("unknown server " + server);
    };
  }

  private static Token<?> issueResourceManagerToken(Configuration conf, String renewer)
      throws Exception {
    try (YarnClient yarn = YarnCalls.startClient(conf)) {
      return ConverterUtils.convertFromYarn(
          yarn.getRMDelegationToken(new Text(renewer)),
          NetUtils.createSocketAddr(conf.get("yarn.resourcemanager.address")));
    }
  }

  private static Token<?> issueHistoryToken(Configuration conf, String renewer) throws Exception {
    InetSocketAddress address = NetUtils.createSocketAddr(conf.get("mapreduce.jobhistory.address"));
    HSClientProtocol history =
        (HSClientProtocol) YarnRPC.create(conf).getProxy(HSClientProtocol.class, address, conf);
    GetDelegationTokenRequest request = Records.newRecord(GetDelegationTokenRequest.class);
    request.setRenewer(renewer);
    return ConverterUtils.convertFromYarn(
        history.getDelegationToken(request).getDelegationToken(), address);
  }

  /** Presents the token to the NameNode on a new connection, as a task does. */
  private void authenticate(Configuration conf) throws Exception {
    UserGroupInformation holder =
        UserGroupInformation.createRemoteUser(UserGroupInformation.getCurrentUser().getUserName());
    holder.addToken(token);
    PrivilegedExceptionAction<Object> getStatus =
        () -> {
          try (FileSystem fs = FileSystem.newInstance(conf)) {
            return fs.getFileStatus(new Path("/data"));
          }
        };
    holder.doAs(getStatus);
  }
}
