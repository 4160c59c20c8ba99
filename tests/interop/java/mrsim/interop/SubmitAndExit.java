package mrsim.interop;

import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Submits a job, prints its id and does not wait. Usage: {@code SubmitAndExit NAME IN OUT}. */
public final class SubmitAndExit extends Configured implements Tool {
  @Override
  public int run(String[] args) throws Exception {
    try (Job job = Job.getInstance(getConf(), args[0])) {
      job.setJarByClass(SubmitAndExit.class);
      FileInputFormat.addInputPath(job, new Path(args[1]));
      FileOutputFormat.setOutputPath(job, new Path(args[2]));
      job.submit();
      System.out.println(job.getJobID());
    }
    return 0;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new SubmitAndExit(), args));
  }
}
