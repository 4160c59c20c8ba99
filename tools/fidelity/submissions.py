"""Random submit scenarios: unusual names, globs, split sizes, cache files, settings and faults."""
# ruff: noqa: SIM905

import random
from collections.abc import Callable

from processes import Json

NAMES = [
    *"a b B ab a!b a,b a%20b a%b a#b a?b a* [a] a{b a}b a\\b part-0 part-1 part-10".split(),
    *"_SUCCESS .x x.gz x.GZ y.bz2 z.zst w.lz4 q.snappy d.deflate t.tgz u.lzo 数据 é 😀".split(),
    *"a+b a$b a^b a-b a] (a) a|b a'b a\"b a;b=c x.gz.txt gz data 1 a&<b>".split(),
    *("a b", "a\u00a0b", "\uff5e"),
]
PLAIN_DIRS = ["d1", "d2", "e"]
UNUSUAL_DIRS = ["_t", ".h", "my set", "数据", "a,b", "d.gz", "d[1]"]
PLAIN_GLOBS = """
    * ?* ? ?? a* *b [a-z]* [!a]* [^a-c]* {a,b} {part-*,a*,d1} */* d?/* {d1,d2}/* {a,d1/a,d2/*} */a
    */*/* *.gz
""".split()
UNUSUAL_GLOBS = r"""
    part-[0-9] part-? part-{0,1,10} {} {,a} a{,b} [a {a a\* \[a\] a\{b a}b a\\b _* .* */_SUCCESS
    {d1/{a,b},e} {d1/a,d1/a} []a] [a-]* [z-a] [?]x a[*] \w* \d d1/../* */.. ./a d1/ d1/. {a/,b} a/*
    a/b *[!0-9] x.{gz,GZ} {{a,b},{B,ab}} [数]* 😀 \a a\ a\q [[]a] a[,]b {a[,]b} a:b *:* a\_b
""".split()
UNUSUAL_RESOURCES = ["x.txt", "词典.txt", "a b", "a%b", "a,b", "a+b", "a[1]", "*", "_h", "é", "a:b"]
ESCAPES = str.maketrans({"%": "%25", " ": "%20", "[": "%5B", "]": "%5D", ",": "%2C"})
HDFS = "hdfs://sim:8020"
INPUT = "mapreduce.input.fileinputformat"

# The probability that each key is set, and its possible values.
type Settings = dict[str, tuple[float, list[object]]]
SETTINGS: Settings = {
    f"{INPUT}.input.dir.recursive": (0.3, ["true", "TRUE", "false", "x"]),
    f"{INPUT}.input.dir.nonrecursive.ignore.subdirs": (0.15, ["true"]),
    "mapred.input.dir.recursive": (0.03, ["true"]),
    "mapred.job.queue.name": (0.03, ["batch"]),
    "mapreduce.am.max-attempts": (0.02, [4]),
    "mapreduce.client.genericoptionsparser.used": (0.2, ["true"]),
    "mapreduce.client.libjars.wildcard": (0.2, ["false", "true"]),
    "mapreduce.client.submit.file.replication": (0.1, [1, 1, 2, 5, 5, "x"]),
    "mapreduce.job.cache.limit.max-resources": (0.08, [1, 2, 5, 20]),
    "mapreduce.job.cache.limit.max-resources-mb": (0.06, [1, 2, 9]),
    "mapreduce.job.cache.limit.max-single-resource-mb": (0.06, [1, 2]),
    "mapreduce.job.encrypted-intermediate-data": (0.05, ["true"]),
    "mapreduce.job.max.map": (0.08, [0, 1, 3, 10, -2]),
    "mapreduce.job.max.split.locations": (0.1, [0, 1, 2]),
    "mapreduce.job.queuename": (0.1, ["etl", "root.a.b", "", "${user.name}"]),
    "mapreduce.job.token.tracking.ids.enabled": (0.02, ["true"]),
    "mapreduce.job.working.dir": (0.02, ["/wd"]),
    "mapreduce.shuffle-key-length": (0.02, [128, 7]),
    "yarn.app.mapreduce.am.staging-dir": (
        0.08,
        ["/stage", "/user", f"{HDFS}/stage", "/my stage", "stage", "/s/${user.name}/"],
    ),
}
CLUSTER_SETTINGS: Settings = {
    "mapreduce.framework.name": (0.95, [*["yarn"] * 16, "local", "local", "YARN"]),
    "dfs.replication": (0.02, [2]),
    "fs.permissions.umask-mode": (0.12, ["077", "027", "000", "002"]),
}
FRAMEWORKS = [
    *"/apps/mr.tar.gz /apps/mr.tar.gz#mr hdfs:///apps/mr.tar.gz /apps/m%20r.tgz#a%20b".split(),
    *"/apps/no.tgz file:///opt/job/wc.jar#x /apps/ mr.tgz #x".split(),
    *(f"{HDFS}/apps/mr.tar.gz#mr", "/apps/m r.tgz"),
]
JARS = [
    *["/opt/job/wc.jar"] * 12,
    *"file:/opt/job/wc.jar file:///opt/job/wc.jar wc.jar /opt/job /opt/no.jar".split(),
    *(f"{HDFS}/apps/j.jar", "/opt/job/my app.jar"),
]


class Disk(dict[str, Json]):
    def add(self, path: str, **fields: object) -> None:
        self[path] = {"path": path, **fields}

    def list_entries(self) -> list[Json]:
        """Omits the entries whose ancestor is a file."""
        files = tuple(f"{path}/" for path, entry in self.items() if "dir" not in entry)
        return [entry for path, entry in self.items() if not path.startswith(files)]


class Generator(random.Random):
    def generate_scenario(self) -> Json:
        self.user = self.choice(["alice", "alice", "bob", "etl_7"])
        self.unusual_rate = self.choice([0, 0, 0.1, 0.3])
        self.block_size = self.choice([1 << 27, 1 << 26, 1000, 512, 4096])
        self.input_root = self.choice(["/data/in", f"/user/{self.user}/in", "/w/my set", "/w/数据"])
        self.hdfs, self.local = Disk(), Disk()
        self.add_tree(self.input_root, self.choice([0, 1, 2]))
        self.inputs = list(self.hdfs)
        jobs = [self.generate_job() for _ in range(self.choice([1, 1, 1, 1, 2, 3]))]
        self.add_staging()
        return {
            "user": self.user,
            "conf": self.generate_settings(CLUSTER_SETTINGS)
            | self.generate_settings(self.get_job_settings(), 0.5),
            "files": self.hdfs.list_entries(),
            "local_files": self.local.list_entries(),
            "jobs": jobs,
        }

    def draw_bool(self, probability: float) -> bool:
        return self.random() < probability

    def sample_up_to(self, items: list[str], max_count: int) -> list[str]:
        return self.sample(items, self.randint(0, max_count))

    def generate_settings(self, table: Settings, scale: float = 1) -> Json:
        chosen = (
            key for key, (probability, _) in table.items() if self.draw_bool(probability * scale)
        )
        return {key: str(self.choice(table[key][1])) for key in chosen}

    def get_job_settings(self) -> Settings:
        block = self.block_size
        return SETTINGS | {
            f"{INPUT}.split.minsize": (0.15, [block // 3, block * 3 // 2, hex(block * 2), 0, -5]),
            f"{INPUT}.split.maxsize": (0.2, [block // 3, block * 2 // 3, block * 2, block, "64m"]),
        }

    def add_tree(self, path: str, depth: int) -> None:
        self.hdfs.add(path, dir=True)
        for name in self.sample_up_to(NAMES, 6) + self.sample_up_to(["a", "b", "part-0"], 2):
            self.add_input(f"{path}/{name}")
        for name in (
            self.sample_up_to(PLAIN_DIRS, 2) + self.sample_up_to(UNUSUAL_DIRS, 1) if depth else []
        ):
            self.add_tree(f"{path}/{name}", depth - 1)

    def add_input(self, path: str) -> None:
        block, slop = self.block_size, int(self.block_size * 1.1)
        sizes = [0, 1, block, block + 1, slop, slop + 1, 2 * block, self.randrange(5 * block)]
        self.hdfs.add(path, size=self.choice(sizes), block_size=block)
        if self.draw_bool(0.8):
            hosts = ["h1", "h2", "h3", "h4", "h5"]
            self.hdfs[path]["hosts"] = [
                self.sample_up_to(hosts, 3) for _ in range(self.randint(1, 3))
            ]

    def add_staging(self) -> None:
        staging = f"/tmp/hadoop-yarn/staging/{self.user}/.staging"
        if self.draw_bool(0.15):
            mode = self.choice(["700", "755", "777", "1777", "500"])
            owner = self.choice([*[self.user] * 4, self.user.upper(), "mallory"])
            self.hdfs.add(staging, dir=True, mode=mode, owner=owner)
            if self.draw_bool(0.2):
                self.hdfs.add(f"{staging}/job_1700000000000_0001", dir=True)
        elif self.draw_bool(0.01):
            self.hdfs.add(self.choice([staging, "/tmp"]), size=3, mode="700")

    def generate_job(self) -> Json:
        fields: dict[str, tuple[float, Callable[[], object]]] = {
            "name": (0.9, lambda: self.choice(["wordcount", "", "a b", "词"])),
            "inputs": (
                0.97,
                lambda: [self.generate_input() for _ in range(self.choice([1, 1, 1, 2, 3]))],
            ),
            "output": (0.97, self.generate_output),
            "reduces": (0.7, lambda: self.choice([0, 1, 3])),
            "jar": (0.85, self.generate_jar),
            "files": (0.35, lambda: self.generate_resources("txt")),
            "libjars": (0.35, lambda: self.generate_resources("jar")),
            "archives": (0.35, lambda: self.generate_resources("zip")),
            "reservation": (0.05, lambda: f"reservation_1700000000000_{self.randrange(20000):04}"),
            "conf": (1, self.generate_job_conf),
        }
        return {
            field: generate()
            for field, (probability, generate) in fields.items()
            if self.draw_bool(probability)
        }

    def generate_input(self) -> str:
        noise = "".join(self.choices(r"ab*?[]{},!^-/\d1", k=self.randint(1, 6)))
        globs = [self.choice(PLAIN_GLOBS), self.choice(UNUSUAL_GLOBS), noise]
        unrelated = self.choice(["/nope", "/", "/*", ".", "/data/in/", "in/../in", "/{data,w}/*"])
        paths = [
            self.input_root,
            self.choice(self.inputs),
            *(f"{self.input_root}/{it}" for it in globs),
            unrelated,
        ]
        (path,) = self.choices(paths, [45, 15, 23, 10, 5, 2])
        if self.draw_bool(0.5):
            path = path.removeprefix(f"/user/{self.user}/")
        return self.choice([*[""] * 6, HDFS, "hdfs:"]) * path.startswith("/") + path

    def generate_output(self) -> str:
        existing = self.choice(self.inputs)
        unusual = ["out", f"{HDFS}/o/p", "/o/a b", "/o/x/..", "/o/a,b", "file:/tmp/o", "/o/#x"]
        return self.choice(
            [*["/data/out"] * 12, *unusual, self.input_root, existing, f"{existing}/x"]
        )

    def generate_jar(self) -> str:
        for path in ("/opt/job/wc.jar", f"/home/{self.user}/wc.jar", "/opt/job/my app.jar"):
            self.local.add(path, size=1024)
        if self.draw_bool(0.5):
            self.hdfs.add("/apps/j.jar", size=5)
        return self.choice(JARS)

    def generate_job_conf(self) -> Json:
        conf = self.generate_settings(self.get_job_settings(), 0.5)
        if self.draw_bool(0.08):
            conf["mapreduce.application.framework.path"] = self.choice(FRAMEWORKS)
            for path in ("/apps/mr.tar.gz", "/apps/m r.tgz", f"/user/{self.user}/mr.tgz"):
                self.hdfs.add(path, size=77)
        for key in ("cache.files", "cache.archives", "log4j-properties-file"):
            if self.draw_bool(0.03):
                conf[f"mapreduce.job.{key}"] = self.generate_resource("c.txt")
        return conf

    def generate_resources(self, extension: str) -> list[str]:
        numbers = (self.choice([number, number, 0]) for number in range(self.randint(1, 3)))
        return [self.generate_resource(f"r{number}.{extension}") for number in numbers]

    def generate_resource(self, name: str) -> str:
        """Returns the URI of a file or directory, which usually exists on one of the disks."""
        name = self.choice(UNUSUAL_RESOURCES) if self.draw_bool(self.unusual_rate) else name
        directory = self.choice(["/opt/r", "/opt/r", "/opt/s", "/opt/r/deep"])
        path, is_remote = f"{directory}/{name}", self.draw_bool(0.2)
        disk = self.hdfs if is_remote else self.local
        if self.draw_bool(0.12):
            disk.add(path, dir=True)
            for child in self.sample_up_to(["x.ini", "sub/y", "sub/z", name, ".h", "a b"], 3):
                disk.add(f"{path}/{child}", size=self.randrange(1 << 20))
        elif self.draw_bool(0.97):
            disk.add(
                path,
                size=self.choice([0, 100, 1 << 20, (1 << 20) + 1, self.randrange(1 << 21)]),
                mode=self.choice(["644"] * 6 + ["600", "640", "755", "604"]),
                mtime=self.randrange(1_600_000_000_000, 1_700_000_000_000),
            )
        if self.draw_bool(0.1):
            disk.add(directory, dir=True, mode=self.choice(["700", "711", "750", "754"]))
        schemes = (
            [*[HDFS] * 5, "hdfs:", "hdfs://"] if is_remote else [*[""] * 5, "file://", "file:"]
        )
        return self.choice(schemes) + self.vary_spelling(path)

    def vary_spelling(self, path: str) -> str:
        if self.draw_bool(0.8):
            path = path.translate(ESCAPES)
        if self.draw_bool(self.unusual_rate / 2):
            unnormalised = (path.replace("/opt/", it) for it in ("/opt/./", "/opt/x/../", "/opt//"))
            path = self.choice([f"{path}/", f"{path}?q", *unnormalised])
        if self.draw_bool(0.2):
            links = (
                ["", "a%20b", "é", "a/b", "a#b"] if self.draw_bool(self.unusual_rate) else "pqrst"
            )
            path += f"#{self.choice(links)}"
        return path

    def generate_fault(self, calls: list[Json]) -> Json:
        """Returns a fault on one of the calls that the scenario made."""
        index = self.randrange(len(calls)) if self.draw_bool(0.7) else len(calls) - 1
        name, path = calls[index]["call"], calls[index].get("path")
        kinds = ["error", "lose-reply", *["null"] * (name == "runner.submit_job")]
        fault = {"on": name, "do": self.choice(kinds)}
        if self.draw_bool(0.6):
            fault["nth"] = sum(call["call"] == name for call in calls[: index + 1])
        elif path and self.draw_bool(0.75):
            directory, _, file = path.rpartition("/")
            fault["path"] = self.choice([path, f"**/{file}", f"{directory}/*"])
        return fault
