package mrsim.interop;

import java.io.StringReader;
import java.util.Properties;
import java.util.Timer;
import java.util.TimerTask;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/**
 * Does with Hadoop's client what a scenario's launcher does with ours. Each argument is one job, in
 * the format of a properties file; keys that start with {@code conf.} go into its configuration.
 */
public final class ScenarioLauncher {
  private static final String CONF_PREFIX = "conf.";

  private ScenarioLauncher() {}

  public static void main(String[] arguments) throws Exception {
    boolean succeeded = true;
    for (String text : arguments) {
      Properties spec = new Properties();
      spec.load(new StringReader(text));
      succeeded &= launch(spec);
    }
    System.exit(succeeded ? 0 : 1);
  }

  private static boolean launch(Properties spec) throws Exception {
    Thread.sleep(Long.parseLong(spec.getProperty("start_ms")));
    Job job = define(spec);
    if (spec.containsKey("deploy")) {
      FileSystem.get(job.getConfiguration()).create(new Path(spec.getProperty("deploy"))).close();
    }
    // Hadoop's client fetches tokens by itself only under Kerberos.
    if (Boolean.parseBoolean(spec.getProperty("fetches_tokens"))) {
      FileSystem.get(job.getConfiguration()).addDelegationTokens("yarn", job.getCredentials());
    }
    job.submit();
    if (spec.containsKey("abandon_after_ms")) {
      interruptAfter(Long.parseLong(spec.getProperty("abandon_after_ms")));
    }
    if (spec.containsKey("action")) {
      Thread.sleep(Long.parseLong(spec.getProperty("action_after_ms")));
      switch (spec.getProperty("action")) {
        case "kill-job" -> job.killJob();
        case "look-up" -> job = new Cluster(job.getConfiguration()).getJob(job.getJobID());
        default -> throw new IllegalArgumentException("unknown action in " + spec);
      }
    }
    String wait = spec.getProperty("wait");
    return wait.equals("none") || job.waitForCompletion(wait.equals("verbose"));
  }

  private static Job define(Properties spec) throws Exception {
    Configuration conf = new Configuration();
    Job job = Job.getInstance(conf, spec.getProperty("name"));
    for (String key : spec.stringPropertyNames()) {
      if (key.startsWith(CONF_PREFIX)) {
        job.getConfiguration().set(key.substring(CONF_PREFIX.length()), spec.getProperty(key));
      }
    }
    if (spec.getProperty("jar", "").startsWith("hdfs:")) {
      job.setJar(spec.getProperty("jar"));
    } else if (spec.containsKey("jar")) {
      job.setJarByClass(ScenarioLauncher.class);
    }
    job.getConfiguration().set(FileInputFormat.INPUT_DIR, spec.getProperty("input"));
    job.getConfiguration().set(FileOutputFormat.OUTDIR, spec.getProperty("output"));
    return job;
  }

  private static void interruptAfter(long delayMs) {
    Thread launcher = Thread.currentThread();
    TimerTask interrupt =
        new TimerTask() {
          @Override
          public void run() {
            launcher.interrupt();
          }
        };
    new Timer(true).schedule(interrupt, delayMs);
  }
}
