use super::*;

#[test]
fn a_name_and_a_typed_adder_reach_the_same_counter() {
    let mut counters = Counters::default();
    counters.add_file_system("hdfs", FileSystemCounter::BytesReadEc, 1);
    counters.add("FileSystemCounters", "HDFS_BYTES_READ_EC", 2).unwrap();
    counters.add_input_bytes(4);
    counters.add(counter_group::FILE_INPUT, "BYTES_READ", 8).unwrap();
    assert_eq!(counters.get(counter_group::FILE_SYSTEM, "HDFS_BYTES_READ_EC"), Some(3));
    assert_eq!(counters.get(counter_group::FILE_INPUT, "BYTES_READ"), Some(12));
    assert_eq!(counters.len(), 2);
}

#[test]
fn peaks_keep_the_largest_value() {
    for &counter in TaskCounter::VARIANTS {
        let mut counters = Counters::default();
        counters.add_task(counter, 5);
        counters.add_task(counter, 3);
        let expected = if counter.name().ends_with("_MAX") { 5 } else { 8 };
        assert_eq!(counters.task(counter), Some(expected), "{counter:?}");
    }
}

#[test]
fn limits_count_shuffle_errors_but_not_framework_counters() {
    let mut counters = Counters::with_limits(CounterLimits { counters: 2, ..Default::default() });
    counters.add_task(TaskCounter::SpilledRecords, 1);
    counters.add_shuffle_error(ShuffleError::BadId, 0);
    counters.add("mine", "a", 1).unwrap();
    counters.add("mine", "a", 1).unwrap();
    assert_eq!(counters.add("mine", "b", 1).unwrap_err().message(), "Too many counters: 3 max=2");
}

#[test]
fn a_long_name_is_truncated_at_a_character_boundary() {
    assert_eq!(truncate_name("abcd", 4), "abcd");
    assert_eq!(truncate_name("abcde", 4), "abc");
    assert_eq!(truncate_name("ééééé", 4), "ééé");
    assert_eq!(truncate_name("ab😀c", 4), "ab");
    assert_eq!(truncate_name("a", 0), "");
}
