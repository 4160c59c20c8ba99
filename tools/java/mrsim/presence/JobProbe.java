package mrsim.presence;

import static mrsim.presence.ReplyLog.recordGets;
import static mrsim.presence.ReplyLog.recordHttp;
import static mrsim.presence.ReplyLog.recordRpc;
import static org.apache.hadoop.yarn.util.Records.newRecord;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import mrsim.fidelity.ScriptedMapper;
import mrsim.fidelity.SiteFiles;
import mrsim.recorder.Polling;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.v2.api.HSClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.MRClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.FailTaskAttemptRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetCountersRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetDelegationTokenRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetDiagnosticsRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetJobReportRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetTaskAttemptCompletionEventsRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetTaskAttemptReportRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetTaskReportRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetTaskReportsRequest;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.KillJobRequest;
import org.apache.hadoop.mapreduce.v2.api.records.JobId;
import org.apache.hadoop.mapreduce.v2.api.records.TaskAttemptId;
import org.apache.hadoop.mapreduce.v2.api.records.TaskAttemptState;
import org.apache.hadoop.mapreduce.v2.api.records.TaskType;
import org.apache.hadoop.mapreduce.v2.util.MRBuilderUtils;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** The steps for the RPC and REST APIs of an application master and the history server. */
final class JobProbe {
  private final Configuration conf;
  private final YarnProbe yarn;
  private final InetSocketAddress historyAddress;
  private final MRClientProtocol history;
  private final String historyUrl = System.getenv("MRSIM_HISTORY_URL") + "/ws/v1/history/";

  JobProbe(Configuration conf, YarnProbe yarn) {
    this.conf = conf;
    this.yarn = yarn;
    historyAddress = NetUtils.createSocketAddr(conf.get("mapreduce.jobhistory.address"));
    history = connect(HSClientProtocol.class, historyAddress);
  }

  void run() throws Exception {
    recordGets("empty history", historyUrl, "info", "mapreduce/jobs");
    recordGets("error: history", historyUrl, "mapreduce/jobs/job_1_0001");
    recordRpc(
        "history token",
        () -> {
          var request = newRecord(GetDelegationTokenRequest.class);
          request.setRenewer("hdfs");
          var token =
              ConverterUtils.convertFromYarn(
                  history.getDelegationToken(request).getDelegationToken(), historyAddress);
          token.renew(conf);
          token.cancel(conf);
        });
    probeEndedJob("killed", probeRunningJob(submit("running", Set.of("map_time"))));
    Job succeeded = submit("succeeded", Set.of());
    Job failed = submit("failed", Set.of("ends"));
    probeEndedJob("succeeded", succeeded);
    probeEndedJob("failed", failed);
    recordGets("history", historyUrl, "mapreduce/jobs");
  }

  /** Submits a job with one map and one reduce. mrsim has its behavior under the same name. */
  private Job submit(String name, Set<String> behaviorKeys) throws Exception {
    // The master must not inherit the recording socket factory through job.xml.
    Job job = Job.getInstance(SiteFiles.load(System.getenv("HADOOP_CONF_DIR")), name);
    job.setJarByClass(ScriptedMapper.class);
    ScriptedMapper.configure(job, behaviorKeys);
    job.setSpeculativeExecution(false);
    job.setMaxMapAttempts(name.equals("failed") ? 1 : 4);
    FileInputFormat.addInputPath(job, new Path("/data/in"));
    FileOutputFormat.setOutputPath(job, new Path("/data/presence", name));
    job.submit();
    return job;
  }

  /** Probes a job whose map never ends, and then kills it. */
  private Job probeRunningJob(Job job) throws Exception {
    JobId id = TypeConverter.toYarn(job.getJobID());
    var report = yarn.waitForState(id.getAppId(), YarnApplicationState.RUNNING);
    var master =
        connect(
            MRClientProtocol.class,
            NetUtils.createSocketAddrForHost(report.getHost(), report.getRpcPort()));
    String url = System.getenv("MRSIM_RM_URL") + "/proxy/" + id.getAppId() + "/ws/v1/mapreduce/";
    waitForRunningAttempt(id, master, 0);
    yarn.probeCluster("busy");
    yarn.probeApplication("running", id.getAppId());
    yarn.probeAttempt("running", id.getAppId());
    yarn.probeMasterContainer(id.getAppId());
    recordGets("master", url, "info", "jobs");
    probeJob("running", id, master, url);
    probeTask("running", id, TaskType.MAP, master, url);

    recordRpc(
        "fail attempt",
        () -> {
          var request = newRecord(FailTaskAttemptRequest.class);
          request.setTaskAttemptId(createAttemptId(id, TaskType.MAP, 0));
          master.failTaskAttempt(request);
        });
    waitForRunningAttempt(id, master, 1);
    probeJob("retrying", id, master, url);
    probeTask("retrying", id, TaskType.MAP, master, url);
    TaskAttemptId second = createAttemptId(id, TaskType.MAP, 1);
    String stateUrl =
        "%sjobs/%s/tasks/%s/attempts/%s/state".formatted(url, id, second.getTaskId(), second);
    recordHttp("master GET attempt state", "GET", stateUrl, "");
    recordHttp("master kill attempt", "PUT", stateUrl, "{\"state\":\"KILLED\"}");
    waitForRunningAttempt(id, master, 2);
    recordRpc(
        "kill job",
        () -> {
          var request = newRecord(KillJobRequest.class);
          request.setJobId(id);
          master.killJob(request);
        });
    return job;
  }

  private void waitForRunningAttempt(JobId job, MRClientProtocol master, int number)
      throws Exception {
    TaskAttemptId attempt = createAttemptId(job, TaskType.MAP, number);
    var request = newRecord(GetTaskReportsRequest.class);
    request.setJobId(job);
    request.setTaskType(TaskType.MAP);
    Polling.waitUntil(
        attempt + " is running",
        () ->
            master.getTaskReports(request).getTaskReportList().stream()
                    .anyMatch(task -> task.getRunningAttemptsList().contains(attempt))
                && getAttemptState(master, attempt) == TaskAttemptState.RUNNING);
  }

  private void probeEndedJob(String state, Job job) throws Exception {
    JobId id = TypeConverter.toYarn(job.getJobID());
    yarn.waitForEnd(id.getAppId());
    yarn.probeApplication(state, id.getAppId());
    yarn.probeAttempt(state, id.getAppId());
    String url = historyUrl + "mapreduce/";
    probeJob(state, id, history, url);
    probeTask(state, id, TaskType.MAP, history, url);
    if (state.equals("succeeded")) {
      probeTask(state, id, TaskType.REDUCE, history, url);
    }
  }

  private void probeJob(String state, JobId id, MRClientProtocol server, String url)
      throws Exception {
    recordRpc(
        state + " job",
        () -> {
          var report = newRecord(GetJobReportRequest.class);
          report.setJobId(id);
          server.getJobReport(report);
          var counters = newRecord(GetCountersRequest.class);
          counters.setJobId(id);
          server.getCounters(counters);
          var events = newRecord(GetTaskAttemptCompletionEventsRequest.class);
          events.setJobId(id);
          events.setMaxEvents(10);
          server.getTaskAttemptCompletionEvents(events);
        });
    for (TaskType type : List.of(TaskType.MAP, TaskType.REDUCE)) {
      var request = newRecord(GetTaskReportsRequest.class);
      request.setJobId(id);
      request.setTaskType(type);
      recordRpc(state + " job, " + type + " tasks", () -> server.getTaskReports(request));
    }
    recordGets(
        state + " job", url + "jobs/" + id, "", "/jobattempts", "/counters", "/conf", "/tasks");
  }

  /** Probes the first task of this type, and its first attempt. */
  private void probeTask(String state, JobId id, TaskType type, MRClientProtocol server, String url)
      throws Exception {
    String step = state + " job, " + type + " task";
    TaskAttemptId attempt = createAttemptId(id, type, 0);
    recordRpc(
        step,
        () -> {
          var report = newRecord(GetTaskReportRequest.class);
          report.setTaskId(attempt.getTaskId());
          server.getTaskReport(report);
          getAttemptState(server, attempt);
          var diagnostics = newRecord(GetDiagnosticsRequest.class);
          diagnostics.setTaskAttemptId(attempt);
          server.getDiagnostics(diagnostics);
        });
    String taskUrl = url + "jobs/" + id + "/tasks/" + attempt.getTaskId();
    recordGets(step, taskUrl, "", "/attempts");
    recordHttp(step + " GET /attempts/ID", "GET", taskUrl + "/attempts/" + attempt, "");
  }

  private static TaskAttemptState getAttemptState(MRClientProtocol server, TaskAttemptId attempt)
      throws Exception {
    var request = newRecord(GetTaskAttemptReportRequest.class);
    request.setTaskAttemptId(attempt);
    return server.getTaskAttemptReport(request).getTaskAttemptReport().getTaskAttemptState();
  }

  private static TaskAttemptId createAttemptId(JobId job, TaskType type, int number) {
    return MRBuilderUtils.newTaskAttemptId(MRBuilderUtils.newTaskId(job, 0, type), number);
  }

  private MRClientProtocol connect(
      Class<? extends MRClientProtocol> protocol, InetSocketAddress address) {
    return protocol.cast(YarnRPC.create(conf).getProxy(protocol, address, conf));
  }
}
