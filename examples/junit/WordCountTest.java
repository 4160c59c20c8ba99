import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Hadoop's unmodified client against the simulated cluster. */
class WordCountTest {
  @RegisterExtension static final MrsimExtension CLUSTER = new MrsimExtension();

  private Job job;

  @BeforeEach
  void defineJob() throws Exception {
    CLUSTER.control("POST", "/files", Map.of("path", "/in/words", "content", "a b\nc\n"));
    job = Job.getInstance(CLUSTER.configuration(), "wordcount");
    FileInputFormat.addInputPath(job, new Path("/in"));
    FileOutputFormat.setOutputPath(job, new Path("/out"));
  }

  @Test
  void theJobSucceedsAndCountsItsInput() throws Exception {
    assertTrue(job.waitForCompletion(true));
    assertEquals(2, job.getCounters().findCounter(TaskCounter.MAP_INPUT_RECORDS).getValue());
    assertEquals(List.of(), CLUSTER.violations(true));
  }

  @Test
  void aFailingJobIsReported() throws Exception {
    CLUSTER.control("POST", "/next-job", Map.of("ends", "failed"));
    assertFalse(job.waitForCompletion(false));
    assertEquals(List.of(), CLUSTER.violations(false));
  }

  @Test
  void lostReportsMakeTheClientDeleteTheStagingOfALiveJob() throws Exception {
    CLUSTER.control("POST", "/faults", Map.of("on", "rm.report", "from", 1, "do", "drop"));
    assertThrows(IOException.class, job::submit);
    assertEquals(List.of("live-staging", "no-orphan"), CLUSTER.violations(false));
  }
}
