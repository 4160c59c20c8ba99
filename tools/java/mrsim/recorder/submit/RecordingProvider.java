package mrsim.recorder.submit;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Random;
import mrsim.recorder.ExclusiveProvider;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.LocalClientProtocolProvider;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobPriority;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.v2.util.MRApps;
import org.apache.hadoop.security.authorize.AccessControlList;

/**
 * The only provider that Cluster sees. For "yarn" it mocks YARN; otherwise the real local provider
 * decides, and its runner handles every call but submitJob. No job is ever run.
 */
final class RecordingProvider extends ExclusiveProvider {
  @Override
  public ClientProtocol create(Configuration conf) throws IOException {
    boolean isYarn = "yarn".equals(conf.get("mapreduce.framework.name"));
    ClientProtocol local = isYarn ? null : new LocalClientProtocolProvider().create(conf);
    if (!isYarn && local == null) {
      return null;
    }
    if (local != null) {
      makeIdsDeterministic(local, MockEnvironment.current.localRunnerCount++ == 0);
    }
    return createProxy((_, method, args) -> handleCall(conf, local, method, args));
  }

  private static Object handleCall(
      Configuration conf, ClientProtocol local, Method method, Object[] args) throws Exception {
    MockEnvironment environment = MockEnvironment.current;
    return switch (method.getName()) {
      case "getSystemDir" ->
          recordRunnerCall("runner.system_dir", local, method, args, () -> "jobSubmitDir");
      case "getStagingAreaDir" ->
          recordRunnerCall(
              "runner.staging_dir",
              local,
              method,
              args,
              () -> MRApps.getStagingAreaDir(conf, environment.user).toString());
      case "getNewJobID" ->
          recordRunnerCall(
              "runner.new_job_id",
              local,
              method,
              args,
              () -> new JobID("1700000000000", ++environment.yarnJobCount));
      case "getQueueAdmins" ->
          recordRunnerCall(
              "runner.queue_admins", local, method, args, () -> new AccessControlList("*"));
      case "submitJob" -> submit(environment, (JobID) args[0], new Path((String) args[1]));
      default -> throw new AssertionError("unexpected runner call " + method.getName());
    };
  }

  private static Object recordRunnerCall(
      String call,
      ClientProtocol local,
      Method method,
      Object[] args,
      MockEnvironment.Operation<Object> yarnMock)
      throws IOException {
    return MockEnvironment.current.recordCall(
        call,
        null,
        false,
        () -> {
          try {
            return local == null ? yarnMock.run() : method.invoke(local, args);
          } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
          }
        });
  }

  private static JobStatus submit(MockEnvironment environment, JobID id, Path directory)
      throws Exception {
    Disk disk =
        "file".equals(directory.toUri().getScheme()) ? environment.local : environment.cluster;
    String home = directory.isAbsolute() ? "" : "/user/" + environment.user + "/";
    if (environment.isRecording) {
      JobDirectory.decode(
          disk.find(home + directory.toUri().getPath()),
          environment.confBeforeSubmit,
          environment.jobResult);
    }
    return environment.recordCall(
        "runner.submit_job",
        null,
        false,
        () -> {
          environment.jobResult.put("accepted", true);
          String url =
              id.getJtIdentifier().startsWith("local")
                  ? "http://localhost:8080/"
                  : "http://rm.sim:8088/proxy/"
                      + id.toString().replace("job_", "application_")
                      + "/";
          return new JobStatus(
              id,
              0,
              0,
              0,
              0,
              JobStatus.State.PREP,
              JobPriority.DEFAULT,
              environment.user,
              "",
              directory + "/job.xml",
              url);
        });
  }

  /**
   * LocalJobRunner puts a random number in job ids and the staging path, and counts jobs per JVM.
   */
  @SuppressWarnings("serial")
  private static void makeIdsDeterministic(ClientProtocol runner, boolean firstOfScenario) {
    try {
      Field counter = runner.getClass().getDeclaredField("jobid");
      counter.setAccessible(true);
      if (firstOfScenario) {
        counter.setInt(null, 0);
      }
      Field rand = runner.getClass().getDeclaredField("rand");
      rand.setAccessible(true);
      rand.set(
          runner,
          new Random() {
            @Override
            public int nextInt(int bound) {
              return 1_700_000_000;
            }
          });
    } catch (ReflectiveOperationException error) {
      throw new AssertionError(error);
    }
  }
}
