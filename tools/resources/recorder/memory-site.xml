<?xml version="1.0"?>
<!-- Sends both the hdfs: and the file: scheme to the submit recorder's in-memory disks. -->
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://sim:8020</value></property>
  <property><name>fs.hdfs.impl</name><value>mrsim.recorder.submit.MemoryFileSystem</value></property>
  <property><name>fs.file.impl</name><value>mrsim.recorder.submit.MemoryLocalFileSystem</value></property>
  <property><name>fs.AbstractFileSystem.hdfs.impl</name><value>mrsim.recorder.submit.MemoryFileSystem$ContextView</value></property>
  <property><name>fs.AbstractFileSystem.file.impl</name><value>mrsim.recorder.submit.MemoryFileSystem$ContextView</value></property>
</configuration>
