//! The counters that Hadoop itself keeps, in the order in which it prints them.

/// Declares a group's counters, each with the text that Hadoop prints for it.
macro_rules! counters {
    ($(#[$doc:meta])* $group:ident { $($counter:ident = $display:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantArray, strum::EnumCount)]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        pub enum $group {
            $(#[doc = concat!("`", $display, "`")] $counter,)*
        }

        impl $group {
            /// The name of the Java constant.
            pub fn name(self) -> &'static str {
                self.into()
            }

            /// The text that Hadoop prints for it.
            pub fn display_name(self) -> &'static str {
                match self {
                    $(Self::$counter => $display,)*
                }
            }
        }
    };
}

counters! {
    /// What is counted for each filesystem scheme.
    FileSystemCounter {
        BytesRead = "Number of bytes read",
        BytesWritten = "Number of bytes written",
        ReadOps = "Number of read operations",
        LargeReadOps = "Number of large read operations",
        WriteOps = "Number of write operations",
        BytesReadEc = "Number of bytes read erasure-coded",
    }
}

counters! {
    /// What the application master counts.
    JobCounter {
        NumFailedMaps = "Failed map tasks",
        NumFailedReduces = "Failed reduce tasks",
        NumKilledMaps = "Killed map tasks",
        NumKilledReduces = "Killed reduce tasks",
        TotalLaunchedMaps = "Launched map tasks",
        TotalLaunchedReduces = "Launched reduce tasks",
        OtherLocalMaps = "Other local map tasks",
        DataLocalMaps = "Data-local map tasks",
        RackLocalMaps = "Rack-local map tasks",
        SlotsMillisMaps = "Total time spent by all maps in occupied slots (ms)",
        SlotsMillisReduces = "Total time spent by all reduces in occupied slots (ms)",
        FallowSlotsMillisMaps = "Total time spent by all maps waiting after reserving slots (ms)",
        FallowSlotsMillisReduces = "Total time spent by all reduces waiting after reserving slots (ms)",
        TotalLaunchedUbertasks = "TOTAL_LAUNCHED_UBERTASKS",
        NumUberSubmaps = "NUM_UBER_SUBMAPS",
        NumUberSubreduces = "NUM_UBER_SUBREDUCES",
        NumFailedUbertasks = "NUM_FAILED_UBERTASKS",
        TasksReqPreempt = "Tasks that have been asked to preempt",
        Checkpoints = "Number of checkpoints reported",
        CheckpointBytes = "Total amount of bytes in checkpoints",
        CheckpointTime = "Total time spent checkpointing (ms)",
        MillisMaps = "Total time spent by all map tasks (ms)",
        MillisReduces = "Total time spent by all reduce tasks (ms)",
        VcoresMillisMaps = "Total vcore-milliseconds taken by all map tasks",
        VcoresMillisReduces = "Total vcore-milliseconds taken by all reduce tasks",
        MbMillisMaps = "Total megabyte-milliseconds taken by all map tasks",
        MbMillisReduces = "Total megabyte-milliseconds taken by all reduce tasks",
    }
}

counters! {
    /// What tasks count.
    TaskCounter {
        MapInputRecords = "Map input records",
        MapOutputRecords = "Map output records",
        MapSkippedRecords = "Map skipped records",
        MapOutputBytes = "Map output bytes",
        MapOutputMaterializedBytes = "Map output materialized bytes",
        SplitRawBytes = "Input split bytes",
        CombineInputRecords = "Combine input records",
        CombineOutputRecords = "Combine output records",
        ReduceInputGroups = "Reduce input groups",
        ReduceShuffleBytes = "Reduce shuffle bytes",
        ReduceInputRecords = "Reduce input records",
        ReduceOutputRecords = "Reduce output records",
        ReduceSkippedGroups = "Reduce skipped groups",
        ReduceSkippedRecords = "Reduce skipped records",
        SpilledRecords = "Spilled Records",
        ShuffledMaps = "Shuffled Maps ",
        FailedShuffle = "Failed Shuffles",
        MergedMapOutputs = "Merged Map outputs",
        GcTimeMillis = "GC time elapsed (ms)",
        CpuMilliseconds = "CPU time spent (ms)",
        PhysicalMemoryBytes = "Physical memory (bytes) snapshot",
        VirtualMemoryBytes = "Virtual memory (bytes) snapshot",
        CommittedHeapBytes = "Total committed heap usage (bytes)",
        MapPhysicalMemoryBytesMax = "Peak Map Physical memory (bytes)",
        MapVirtualMemoryBytesMax = "Peak Map Virtual memory (bytes)",
        ReducePhysicalMemoryBytesMax = "Peak Reduce Physical memory (bytes)",
        ReduceVirtualMemoryBytesMax = "Peak Reduce Virtual memory (bytes)",
    }
}

counters! {
    /// Why a reduce could not fetch a map's output.
    ShuffleError {
        BadId = "BAD_ID",
        Connection = "CONNECTION",
        IoError = "IO_ERROR",
        WrongLength = "WRONG_LENGTH",
        WrongMap = "WRONG_MAP",
        WrongReduce = "WRONG_REDUCE",
    }
}

impl TaskCounter {
    /// Whether it keeps the largest value given to it, not the sum.
    pub(crate) fn is_peak(self) -> bool {
        self >= Self::MapPhysicalMemoryBytesMax
    }
}

/// The internal names of the built-in groups.
pub mod counter_group {
    /// Holds `<SCHEME>_<name>` for each [`FileSystemCounter`](super::FileSystemCounter).
    pub const FILE_SYSTEM: &str = "org.apache.hadoop.mapreduce.FileSystemCounter";
    /// Holds each [`JobCounter`](super::JobCounter).
    pub const JOB: &str = "org.apache.hadoop.mapreduce.JobCounter";
    /// Holds each [`TaskCounter`](super::TaskCounter).
    pub const TASK: &str = "org.apache.hadoop.mapreduce.TaskCounter";
    /// Holds each [`ShuffleError`](super::ShuffleError).
    pub const SHUFFLE_ERRORS: &str = "Shuffle Errors";
    /// Holds `BYTES_READ`.
    pub const FILE_INPUT: &str = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter";
    /// Holds `BYTES_WRITTEN`.
    pub const FILE_OUTPUT: &str = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter";
}

/// The group that Hadoop 1 knew by `name`, or `name` itself.
pub(super) fn current_group_name(name: &str) -> &str {
    match name {
        "FileSystemCounters" => counter_group::FILE_SYSTEM,
        "org.apache.hadoop.mapred.JobInProgress$Counter" => counter_group::JOB,
        "org.apache.hadoop.mapred.Task$Counter" => counter_group::TASK,
        _ => name,
    }
}

/// What Hadoop prints for a group.
pub(super) fn group_display_name(name: &str) -> Option<&'static str> {
    Some(match name {
        counter_group::FILE_SYSTEM => "File System Counters",
        counter_group::JOB => "Job Counters ",
        counter_group::TASK => "Map-Reduce Framework",
        counter_group::FILE_INPUT => "File Input Format Counters ",
        counter_group::FILE_OUTPUT => "File Output Format Counters ",
        _ => return None,
    })
}
