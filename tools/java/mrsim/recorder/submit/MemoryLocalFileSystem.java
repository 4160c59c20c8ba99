package mrsim.recorder.submit;

import java.io.IOException;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** Hadoop casts file: to LocalFileSystem. This one skips the .crc layer and stays in memory. */
public final class MemoryLocalFileSystem extends LocalFileSystem {
  public MemoryLocalFileSystem() {
    super(new MemoryFileSystem(true));
  }

  @Override
  public FSDataInputStream open(Path file, int bufferSize) throws IOException {
    return fs.open(file, bufferSize);
  }

  @Override
  public boolean delete(Path file, boolean recursive) throws IOException {
    return fs.delete(file, recursive);
  }

  @Override
  public FileStatus[] listStatus(Path file) throws IOException {
    return fs.listStatus(file);
  }

  @Override
  public RemoteIterator<LocatedFileStatus> listLocatedStatus(Path file) throws IOException {
    return fs.listLocatedStatus(file);
  }

  @Override
  public void setPermission(Path file, FsPermission mode) throws IOException {
    fs.setPermission(file, mode);
  }

  @Override
  public boolean setReplication(Path file, short replication) throws IOException {
    return fs.setReplication(file, replication);
  }

  @Override
  public FSDataOutputStream create(
      Path file,
      FsPermission mode,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    return fs.create(file, mode, overwrite, bufferSize, replication, blockSize, progress);
  }
}
