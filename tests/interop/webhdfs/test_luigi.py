"""Luigi against WebHDFS."""

import os
from urllib.parse import urlsplit

from luigi.contrib.hdfs.webhdfs_client import WebHdfsClient
from luigi.contrib.webhdfs import WebHdfsTarget


def test_a_luigi_target_exists_once_it_is_written():
    url = urlsplit(os.environ["MRSIM_WEBHDFS_URL"])
    client = WebHdfsClient(url.hostname, url.port, os.environ["HADOOP_USER_NAME"])
    target = WebHdfsTarget("/luigi/out.txt", client)
    assert not target.exists()
    client.mkdir("/luigi")
    with target.open("w") as output:
        output.write("done\n")
    assert target.exists()
    client.move("/luigi/out.txt", "/luigi/moved/out.txt")
    assert client.listdir("/luigi/moved") == ["out.txt"]
    client.remove("/luigi", skip_trash=True)
    assert not client.exists("/luigi")
