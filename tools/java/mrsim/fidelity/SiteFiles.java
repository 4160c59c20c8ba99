package mrsim.fidelity;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;

/** Loads a client's configuration from a directory that is not on the class path. */
public final class SiteFiles {
  private SiteFiles() {}

  public static Configuration load(String directory) {
    Configuration conf = new JobConf();
    for (String name : List.of("core", "hdfs", "yarn", "mapred")) {
      conf.addResource(new Path(directory, name + "-site.xml"));
    }
    return conf;
  }
}
