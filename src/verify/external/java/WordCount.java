// Runs inside users' JVMs, so it must compile with --release 17.
package mrsim.verify;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** The map of the kit's jobs: it counts words, throws, or waits to be killed. */
public final class WordCount extends Mapper<LongWritable, Text, Text, IntWritable> {
  /** Hadoop makes one for each attempt. */
  public WordCount() {}

  @Override
  protected void map(LongWritable offset, Text line, Context out)
      throws IOException, InterruptedException {
    String intent = out.getConfiguration().get("mrsim.verify.intent");
    if ("fail".equals(intent)) {
      throw new IOException("This job is meant to fail");
    }
    while ("wait".equals(intent)) {
      out.progress();
      Thread.sleep(100);
    }
    for (String word : line.toString().split(" ")) {
      out.write(new Text(word), new IntWritable(1));
    }
  }

  /** Packs the job's jar, and gives the settings that make a job use it. */
  static Map<String, Object> buildJobJar(Path classes) throws IOException {
    String entry = WordCount.class.getName().replace('.', '/') + ".class";
    Path jar = classes.resolveSibling("wordcount.jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry(entry));
      Files.copy(classes.resolve(entry), out);
    }
    return Json.object(
        "mapreduce.job.jar", "file:" + jar,
        "mapreduce.job.map.class", WordCount.class.getName(),
        "mapreduce.job.reduce.class", IntSumReducer.class.getName(),
        "mapreduce.job.output.key.class", Text.class.getName(),
        "mapreduce.job.output.value.class", IntWritable.class.getName());
  }
}
