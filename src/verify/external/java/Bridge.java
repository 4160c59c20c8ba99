// Runs inside users' JVMs, so it must compile with --release 17.
package mrsim.verify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static mrsim.verify.Values.convertArray;
import static mrsim.verify.Values.convertNullable;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.QueueInfo;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.authorize.AccessControlList;

/** Puts an unmodified ClientProtocolProvider behind mrsim's runner protocol. */
public final class Bridge {
  private static final int PROTOCOL = 1;

  private final Path classes;
  private final List<ClientProtocol> runners = new ArrayList<>();
  private final List<Configuration> confs = new ArrayList<>();
  private ClientProtocolProvider provider;

  private Bridge(Path classes) {
    this.classes = classes;
  }

  /** Handles requests until standard input ends. The argument is the directory of these classes. */
  public static void main(String[] args) throws IOException {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream replies = System.out;
    // The provider may use the standard streams, so redirect them away from the protocol.
    System.setOut(System.err);
    System.setIn(new ByteArrayInputStream(new byte[0]));
    Bridge bridge = new Bridge(Paths.get(args[0]));
    for (String line; (line = requests.readLine()) != null; ) {
      Map<?, ?> request = Json.read(line);
      Map<String, Object> reply = Json.object("id", request.get("id"));
      try {
        reply.put("result", bridge.handleRequest((String) request.get("method"), (Map<?, ?>) request.get("params")));
      } catch (Throwable thrown) {
        thrown.printStackTrace();
        reply.put("error", Values.encodeError(thrown));
      }
      replies.write((Json.write(reply) + "\n").getBytes(UTF_8));
      replies.flush();
    }
    // The provider's threads would keep the JVM alive.
    System.exit(0);
  }

  private Object handleRequest(String method, Map<?, ?> params) throws Exception {
    switch (method) {
      case "hello":
        provider = chooseProvider(params);
        return Json.object(
            "protocol", PROTOCOL,
            "name", provider.getClass().getName(),
            "job_conf", WordCount.buildJobJar(classes));
      case "create":
        return create((String) params.get("address"), Values.toConf(params.get("conf")));
      default:
        int runner = getInt(params, "runner");
        if (method.equals("submit_job")) {
          // Hadoop's client stages a job in the very object that the runner was made with, and
          // YARNRunner reads the job from there.
          Values.apply(params.get("conf"), confs.get(runner));
        }
        return callRunner(runners.get(runner), method, params);
    }
  }

  /** The provider that was named; else the first that accepts; else the only one not Hadoop's. */
  private static ClientProtocolProvider chooseProvider(Map<?, ?> params) throws Exception {
    String named = (String) params.get("provider");
    if (named != null) {
      try {
        return Class.forName(named).asSubclass(ClientProtocolProvider.class).getConstructor().newInstance();
      } catch (ReflectiveOperationException | ClassCastException cause) {
        throw new IOException("cannot make a provider of the class " + named + ": " + cause, cause);
      }
    }
    List<String> results = new ArrayList<>();
    List<ClientProtocolProvider> thirdParty = new ArrayList<>();
    for (ClientProtocolProvider candidate : ServiceLoader.load(ClientProtocolProvider.class)) {
      String name = candidate.getClass().getName();
      try {
        if (candidate.create(Values.toConf(params.get("conf"))) != null) {
          return candidate;
        }
        results.add(name + " declines");
      } catch (Exception | LinkageError thrown) {
        results.add(name + " throws " + thrown);
      }
      if (!name.startsWith("org.apache.hadoop.mapred.")) {
        thirdParty.add(candidate);
      }
    }
    if (thirdParty.size() == 1) {
      return thirdParty.get(0);
    }
    throw new IOException(
        "no provider on the class path takes the framework `" + params.get("framework") + "`: " + results);
  }

  private Object create(String address, Configuration conf) throws IOException {
    Map<String, String> before = Values.toMap(conf);
    InetSocketAddress socket = address == null ? null : NetUtils.createSocketAddr(address);
    ClientProtocol runner = socket == null ? provider.create(conf) : provider.create(socket, conf);
    Map<String, String> after = Values.toMap(conf);
    Map<String, String> changes = new TreeMap<>(after);
    changes.entrySet().removeAll(before.entrySet());
    before.keySet().stream().filter(key -> !after.containsKey(key)).forEach(key -> changes.put(key, null));
    if (runner != null) {
      runners.add(runner);
      confs.add(conf);
    }
    return Json.object("runner", runner == null ? null : runners.size() - 1, "conf", changes);
  }

  private static int getInt(Map<?, ?> params, String key) {
    return ((Long) params.get(key)).intValue();
  }

  private static Object callRunner(ClientProtocol runner, String method, Map<?, ?> params) throws Exception {
    JobID job = JobID.forName((String) params.get("job"));
    TaskAttemptID attempt = TaskAttemptID.forName((String) params.get("attempt"));
    String queue = (String) params.get("queue");
    switch (method) {
      case "system_dir":
        return runner.getSystemDir();
      case "staging_dir":
        return runner.getStagingAreaDir();
      case "new_job_id":
        return runner.getNewJobID();
      case "queue_admins":
        return convertNullable(runner.getQueueAdmins(queue), AccessControlList::getAclString);
      case "submit_job":
        String dir = (String) params.get("dir");
        return convertNullable(runner.submitJob(job, dir, Values.toCredentials(params.get("credentials"))), Values::encodeStatus);
      case "job_status":
        return convertNullable(runner.getJobStatus(job), Values::encodeStatus);
      case "kill_job":
        runner.killJob(job);
        return null;
      case "task_events":
        return convertArray(runner.getTaskCompletionEvents(job, getInt(params, "from"), getInt(params, "max")), Values::encodeEvent);
      case "task_diagnostics":
        return convertArray(runner.getTaskDiagnostics(attempt), String::valueOf);
      case "task_reports":
        TaskType kind = "map".equals(params.get("kind")) ? TaskType.MAP : TaskType.REDUCE;
        return convertArray(runner.getTaskReports(job, kind), Values::encodeReport);
      case "counters":
        return convertNullable(runner.getJobCounters(job), Values::encodeCounters);
      case "kill_task":
        return runner.killTask(attempt, (Boolean) params.get("fail"));
      case "set_priority":
        runner.setJobPriority(job, params.get("priority").toString());
        return null;
      case "all_jobs":
        return convertArray(runner.getAllJobs(), Values::encodeStatus);
      case "queues":
        return convertArray(runner.getQueues(), QueueInfo::getQueueName);
      case "queue":
        return convertNullable(runner.getQueue(queue), QueueInfo::getQueueName);
      case "metrics":
        return convertNullable(runner.getClusterMetrics(), Values::encodeMetrics);
      case "delegation_token":
        return convertNullable(runner.getDelegationToken(new Text((String) params.get("renewer"))), Values::encodeToken);
      case "renew_token":
        return runner.renewDelegationToken(Values.toToken(params.get("token")));
      case "cancel_token":
        runner.cancelDelegationToken(Values.toToken(params.get("token")));
        return null;
      default:
        throw new UnsupportedOperationException(method);
    }
  }
}
