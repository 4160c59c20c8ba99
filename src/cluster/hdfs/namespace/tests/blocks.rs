use super::*;

/// An open file `/f` with blocks of four bytes.
fn create_open_file() -> (Namespace, Caller, Path, u64) {
    let mut fs = create_hdfs();
    fs.limits_mut().min_block_size = 1;
    let id =
        fs.create(&alice(), &parse_path("/f"), NewFile { block_size: 4, ..FILE }, NOW).unwrap();
    (fs, alice(), parse_path("/f"), id)
}

#[test]
fn a_packet_is_readable_before_it_is_reported() {
    let (mut fs, caller, path, id) = create_open_file();
    let block = fs.add_block(&caller, &path, id, None).unwrap().id;
    fs.write_block(block, 0, "ab".into()).unwrap();
    fs.write_block(block, 0, "abc".into()).unwrap();

    assert_eq!((fs.find_status(&path).unwrap().size, fs.get_visible_length(block)), (0, Ok(3)));
    assert_eq!(collect_bytes(fs.read_block(block, 1, 2)), b"bc");
    fs.fsync(&caller, &path, id, Some(2)).unwrap();
    assert_eq!(fs.find_status(&path).unwrap().size, 2);
    fs.complete(&caller, &path, id, NOW).unwrap();
    assert_eq!(fs.find_status(&path).unwrap().size, 3);
    assert_eq!(fs.complete(&caller, &path, id, NOW), Ok(()));
}

#[test]
fn packets_and_reads_stay_inside_their_block() {
    let (mut fs, caller, path, id) = create_open_file();
    let block = fs.add_block(&caller, &path, id, None).unwrap().id;
    assert!(format_error(fs.write_block(block, 1, "a".into())).contains("out-of-sequence"));
    assert!(format_error(fs.write_block(block, 0, "abcde".into())).contains("cannot grow past"));
    fs.write_block(block, 0, "ab".into()).unwrap();
    assert!(format_error(fs.read_block(block, 1, 2)).contains("don't match block"));
    assert!(format_error(fs.read_block(block, u64::MAX, 2)).contains("don't match block"));
    fs.add_block(&caller, &path, id, Some(block)).unwrap();
    assert!(format_error(fs.write_block(block, 2, "c".into())).contains("non-RBW"));
}

#[test]
fn add_block_is_idempotent() {
    let (mut fs, caller, path, id) = create_open_file();
    let first = fs.add_block(&caller, &path, id, None).unwrap();
    assert_eq!(fs.add_block(&caller, &path, id, None), Ok(first));
    fs.write_block(first.id, 0, "abcd".into()).unwrap();
    let second = fs.add_block(&caller, &path, id, Some(first.id)).unwrap();
    assert_eq!(fs.add_block(&caller, &path, id, Some(first.id)), Ok(second));
    assert!(
        format_error(fs.add_block(&caller, &path, id, None)).contains("does not match actual last")
    );

    fs.abandon_block(&caller, &path, id, second.id).unwrap();
    assert_eq!(
        fs.get_block_locations(&caller, &path, 0, 9, NOW).unwrap().last.unwrap().id,
        first.id
    );
}

#[test]
fn only_the_writer_may_rebuild_a_pipeline() {
    let (mut fs, caller, path, id) = create_open_file();
    let block = fs.add_block(&caller, &path, id, None).unwrap();
    assert_eq!(fs.get_block_under_construction(&caller, block.id), Ok(block));
    assert!(
        format_error(fs.get_block_under_construction(&create_caller("bob"), block.id))
            .contains("Lease mismatch")
    );
    fs.write_block(block.id, 0, "a".into()).unwrap();
    fs.complete(&caller, &path, id, NOW).unwrap();
    assert!(
        format_error(fs.get_block_under_construction(&caller, block.id)).contains("is COMPLETE")
    );
}

#[test]
fn a_stream_that_lost_its_lease_is_fenced() {
    let (mut fs, caller, path, id) = create_open_file();
    let old = fs.add_block(&caller, &path, id, None).unwrap().id;
    fs.write_block(old, 0, "a".into()).unwrap();
    fs.recover_lease(&caller, &path, NOW).unwrap();
    let close =
        |fs: &mut Namespace, last| fs.complete_with_last_block(&caller, &path, id, Some(last), NOW);
    assert!(format_error(close(&mut fs, old)).starts_with("LeaseExpiredException"));

    let new = fs.append(&caller, &path, false, NOW).unwrap().last.unwrap().id;
    assert!(format_error(close(&mut fs, old)).contains("mismatching GS"));
    assert!(format_error(fs.add_block(&caller, &path, id, Some(old))).contains("does not match"));
    assert!(format_error(fs.write_block(old, 1, "x".into())).contains("non-RBW"));
    fs.write_block(new, 1, "b".into()).unwrap();
    assert_eq!([close(&mut fs, new), close(&mut fs, new)], [Ok(()), Ok(())]);

    assert!(format_error(close(&mut fs, old)).starts_with("LeaseExpiredException"));
    assert_eq!(collect_bytes(fs.read_block(old, 0, 2)), b"ab");
}

#[test]
fn ids_are_stable_across_rename_and_invalid_after_delete() {
    let (mut fs, caller, path, id) = create_open_file();
    fs.write(&caller, &path, id, "abcdef".into()).unwrap();
    let block = fs.get_block_locations(&caller, &path, 0, 9, NOW).unwrap().last.unwrap().id;
    fs.rename(&caller, &path, &parse_path("/g"), NOW).unwrap();
    fs.complete(&caller, &path, id, NOW).unwrap();
    assert_eq!(fs.get_inode(&caller, &parse_path("/g"), false).unwrap().unwrap().id, id);
    assert_eq!(collect_bytes(fs.read_block(block, 0, 2)), b"ef");

    let next =
        fs.create(&caller, &parse_path("/g"), NewFile { block_size: 4, ..OVERWRITE }, NOW).unwrap();
    fs.write(&caller, &parse_path("/g"), next, "123456".into()).unwrap();
    assert_ne!(next, id);
    assert!(format_error(fs.get_visible_length(block)).starts_with("ReplicaNotFoundException"));
    assert!(
        format_error(fs.get_visible_length(BlockId { id: u64::MAX, stamp: 0 }))
            .contains("not found")
    );
}

#[test]
fn a_huge_sparse_file_stays_sparse_on_append_and_read() {
    let (mut fs, caller, path, size) = (create_hdfs(), alice(), parse_path("/f"), (1 << 50) + 1);
    fs.put(create_sparse_entry("/f", size)).unwrap();
    let id = fs.append(&caller, &path, false, NOW).unwrap().file_id;
    fs.write(&caller, &path, id, "end".into()).unwrap();
    fs.complete(&caller, &path, id, NOW).unwrap();

    assert_eq!(fs.stored_bytes(), 3);
    assert_eq!(collect_bytes(fs.read(&caller, &path, size - 2..u64::MAX)), b"\0\0end");
    assert_eq!(fs.read(&caller, &path, 0..size).unwrap().next().unwrap().len(), 1 << 16);
    assert!(format_error(fs.read_content(&caller, &path)).contains("too large to read whole"));
    assert!(
        format_error(fs.get_block_locations(&caller, &path, 0, size, NOW))
            .contains("too many blocks")
    );
    assert_eq!(fs.get_block_locations(&caller, &path, size, 1, NOW).unwrap().blocks[0].len, 4);
}

#[test]
fn the_largest_sizes_do_not_overflow() {
    let (mut fs, caller) = (create_hdfs(), alice());
    fs.set_quota(&parse_path("/"), None, Some(u64::MAX)).unwrap();
    for path in ["/a", "/b"] {
        fs.put(Entry { block_size: u64::MAX - 1, ..create_sparse_entry(path, u64::MAX) }).unwrap();
    }
    assert_eq!(fs.get_content_summary(&caller, &parse_path("/")).unwrap().size, i64::MAX as u64);
    assert!(
        format_error(fs.set_replication(&caller, &parse_path("/a"), 512)).starts_with("DSQuota")
    );
    fs.set_quota(&parse_path("/"), None, None).unwrap();
    let id = fs.append(&caller, &parse_path("/a"), false, NOW).unwrap().file_id;
    assert!(
        format_error(fs.write(&caller, &parse_path("/a"), id, "x".into())).contains("cannot grow")
    );
}

#[test]
fn cached_content_is_invalidated_by_writes() {
    let (mut fs, caller, path, id) = create_open_file();
    for (more, all) in [("abcde", "abcde"), ("f", "abcdef")] {
        fs.write(&caller, &path, id, more.into()).unwrap();
        assert_eq!(fs.content(&path).unwrap().to_bytes().unwrap(), all);
    }
}

#[test]
fn concat_preserves_block_lengths_and_quota_usage() {
    let mut fs = create_hdfs();
    fs.put(create_entry("/d/a", Some(create_content("abc")))).unwrap();
    fs.put(Entry { replication: 1, ..create_sparse_entry("/d/b", MIB + 1) }).unwrap();
    fs.put(create_entry("/d/c", Some(create_content("de")))).unwrap();
    let sources = [parse_path("/d/b"), parse_path("/d/c")];
    let concat = |fs: &mut Namespace, sources: &[Path]| {
        fs.concat(&alice(), &parse_path("/d/a"), sources, NOW)
    };
    fs.set_quota(&parse_path("/d"), None, Some(2 * MIB)).unwrap();
    assert!(format_error(concat(&mut fs, &sources)).starts_with("DSQuotaExceededException"));
    fs.set_quota(&parse_path("/d"), None, Some(4 * MIB)).unwrap();
    assert!(
        format_error(concat(&mut fs, &[parse_path("/d/b"), parse_path("/d/b")]))
            .ends_with("are the same")
    );
    assert!(
        format_error(concat(&mut fs, &[parse_path("/d/a")]))
            .contains("is the same with the target")
    );

    concat(&mut fs, &sources).unwrap();
    let blocks =
        fs.get_block_locations(&alice(), &parse_path("/d/a"), 0, u64::MAX, NOW).unwrap().blocks;
    assert_eq!(Vec::from_iter(blocks.iter().map(|block| block.len)), [3, MIB, 1, 2]);
    assert_eq!(collect_bytes(fs.read(&alice(), &parse_path("/d/a"), MIB + 3..u64::MAX)), b"\0de");
    assert_eq!(fs.paths(), ["/d", "/d/a"]);
    assert_eq!((fs.stored_bytes(), fs.audit_quotas()), (5, Ok(())));
}
