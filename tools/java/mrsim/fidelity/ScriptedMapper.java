package mrsim.fidelity;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;

/** Implements a scenario's {@code behavior} for a map task on a real cluster. */
public final class ScriptedMapper extends Mapper<LongWritable, Text, LongWritable, Text> {
  private static final String BEHAVIOR_KEY = "scripted.behavior";

  /** The master of application attempt N numbers task attempts from 1000 * (N - 1). */
  private static final int SECOND_MASTER_FIRST_ATTEMPT = 1000;

  /** Two tasks with this many counters exceed the default limit of 120. */
  private static final int COUNTERS_PER_TASK = 70;

  public static void configure(Job job, Collection<String> behaviorKeys) {
    Configuration conf = job.getConfiguration();
    job.setMapperClass(ScriptedMapper.class);
    conf.setStrings(BEHAVIOR_KEY, behaviorKeys.toArray(String[]::new));
    if (behaviorKeys.contains("master_failures")) {
      conf.set("yarn.app.mapreduce.am.command-opts", "-XX:+NoSuchOption");
    }
  }

  @Override
  protected void setup(Context context) throws InterruptedException {
    Configuration conf = context.getConfiguration();
    List<String> behavior = List.of(conf.getTrimmedStrings(BEHAVIOR_KEY));
    if (behavior.contains("ends")) {
      throw new RuntimeException("simulated task failure");
    }
    if (behavior.contains("map_time")
        && context.getTaskAttemptID().getId() < SECOND_MASTER_FIRST_ATTEMPT) {
      TimeUnit.MINUTES.sleep(10);
    }
    if (behavior.contains("counter_per_task")) {
      for (int i = 0; i < COUNTERS_PER_TASK; i++) {
        context.getCounter("Own", context.getTaskAttemptID().getTaskID() + "-" + i).increment(1);
      }
    }
  }
}
