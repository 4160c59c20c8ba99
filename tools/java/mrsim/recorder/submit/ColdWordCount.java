package mrsim.recorder.submit;

import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.RegexMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/**
 * A two-line word count on the real LocalJobRunner. Arguments: an empty directory, [poll interval
 * in ms].
 */
public final class ColdWordCount {
  private ColdWordCount() {}

  public static void main(String[] args) throws Exception {
    java.nio.file.Path directory = java.nio.file.Path.of(args[0]).toAbsolutePath();
    Files.writeString(directory.resolve("in.txt"), "a b a\nc b a\n");
    Configuration conf = new Configuration();
    conf.set("mapreduce.framework.name", "local");
    conf.set("fs.defaultFS", "file:///");
    conf.set("hadoop.tmp.dir", directory + "/tmp");
    conf.set("mapreduce.jobtracker.staging.root.dir", directory + "/staging");
    conf.set(RegexMapper.PATTERN, "\\S+");
    if (args.length > 1) {
      conf.set("mapreduce.client.progressmonitor.pollinterval", args[1]);
    }
    Job job = Job.getInstance(conf, "wordcount");
    job.setMapperClass(RegexMapper.class);
    job.setReducerClass(LongSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    FileInputFormat.addInputPath(job, new Path(directory + "/in.txt"));
    FileOutputFormat.setOutputPath(job, new Path(directory + "/out"));
    boolean ok =
        job.waitForCompletion(true)
            && Files.readString(directory.resolve("out/part-r-00000")).equals("a\t3\nb\t2\nc\t1\n");
    System.out.println(ok ? "word count correct" : "word count FAILED");
    System.exit(ok ? 0 : 1);
  }
}
