use super::*;

#[test]
fn later_entries_update_directories_and_replace_files() {
    let mut fs = create_hdfs();
    fs.put(create_sparse_entry("/a/b/old", 1)).unwrap();
    fs.put(Entry {
        mode: Some(Mode(0o700)),
        group: Some("ops".into()),
        ..create_entry("/a", None)
    })
    .unwrap();
    fs.put(Entry { owner: "bob".into(), ..create_entry("/a", None) }).unwrap();
    fs.put(create_sparse_entry("/a/b", 7)).unwrap();

    assert_eq!(fs.paths(), ["/a", "/a/b"]);
    let directory = fs.find_status(&parse_path("/a")).unwrap();
    assert_eq!((directory.mode, directory.owner.as_str()), (Mode(0o700), "bob"));
    let file = fs.find_status(&parse_path("/a/b")).unwrap();
    assert_eq!((file.size, file.mode, file.group.as_str()), (7, Mode(0o644), "ops"));
}

#[test]
fn invalid_entries_are_rejected() {
    let mut fs = create_hdfs();
    fs.put(create_sparse_entry("/f", 1)).unwrap();
    let expected = "ParentNotDirectoryException: not a directory: /f";
    assert_eq!(format_error(fs.put(create_sparse_entry("/f/x/y", 1))), expected);
    assert_eq!(format_error(fs.put(create_entry("/f", None))), expected);
    assert!(format_error(fs.put(create_sparse_entry("/", 1))).contains("cannot be a file"));
    assert!(
        format_error(fs.put(Entry { block_size: 0, ..create_sparse_entry("/g", 1) }))
            .contains("block size")
    );
    assert_eq!(fs.paths(), ["/f"]);
}

#[test]
fn paths_are_in_utf8_order_and_walk_is_in_listing_order() {
    let mut fs = create_hdfs();
    for path in ["/a/z", "/a!", "/\u{1F600}", "/\u{FF5E}"] {
        fs.put(create_sparse_entry(path, 0)).unwrap();
    }
    assert_eq!(fs.paths(), ["/a", "/a!", "/a/z", "/\u{FF5E}", "/\u{1F600}"]);
    let walked: Vec<Path> = fs.walk(&parse_path("/")).map(|status| status.path).collect();
    let as_listed = ["/\u{FF5E}", "/\u{1F600}", "/a", "/a/z", "/a!"];
    assert_eq!(walked, as_listed.map(|path| parse_path(&format!("hdfs://sim:8020{path}"))));
}

#[test]
fn statuses_have_qualified_paths() {
    let mut fs = create_hdfs();
    fs.put(create_entry("/a", None)).unwrap();
    let linked = parse_path("hdfs://sim:8020/a").with_fragment(Some("link"));
    for given in
        [parse_path("/a"), parse_path("hdfs://sim/a"), parse_path("hdfs://sim:8020/a/b/.."), linked]
    {
        assert_eq!(
            fs.status(&alice(), &given).unwrap().unwrap().path,
            parse_path("hdfs://sim:8020/a")
        );
    }
    assert_eq!(fs.find_status(&parse_path("/")).unwrap().path, parse_path("hdfs://sim:8020/"));
}

#[test]
fn new_files_get_the_default_hosts() {
    let mut fs = create_hdfs();
    fs.set_default_hosts(["n1".into(), "n2".into()].into());
    fs.create(&alice(), &parse_path("/f"), FILE, NOW).unwrap();
    let hosts = fs.get_block_hosts(&alice(), &parse_path("/f")).unwrap();
    assert_eq!(**hosts.of_block(5).unwrap(), ["n1", "n2"]);
    assert_eq!(fs.list(&alice(), &parse_path("/"), true).unwrap()[0].hosts, Some(hosts));
    assert_eq!(fs.list(&alice(), &parse_path("/"), false).unwrap()[0].hosts, None);
}

#[test]
fn a_small_upload_is_charged_a_whole_block() {
    let mut fs = create_hdfs();
    fs.set_quota(&parse_path("/"), None, Some(MIB + MIB / 8)).unwrap();
    let id = fs
        .create(&alice(), &parse_path("/f"), NewFile { block_size: 128 * MIB, ..FILE }, NOW)
        .unwrap();
    assert_eq!(
        format_error(fs.close(&alice(), &parse_path("/f"), id, create_content("x"), NOW)),
        "DSQuotaExceededException: The DiskSpace quota of / is exceeded: quota = 1179648 B = \
         1.13 MB but diskspace consumed = 402653184 B = 384 MB"
    );
    // A retry must not pass the empty file off as written.
    let again = format_error(fs.close(&alice(), &parse_path("/f"), id, create_content("x"), NOW));
    assert!(
        again.starts_with("LeaseExpiredException: File is not open for writing: /f"),
        "{again}"
    );
}

#[test]
fn a_size_that_rounds_to_1024_takes_the_next_unit() {
    let mut fs = create_hdfs();
    fs.set_quota(&parse_path("/"), None, Some(MIB - 1)).unwrap();
    let id = fs.create(&alice(), &parse_path("/f"), FILE, NOW).unwrap();
    let message = format_error(fs.close(&alice(), &parse_path("/f"), id, create_content("x"), NOW));
    assert!(message.contains("quota = 1048575 B = 1.00 MB"), "{message}");
}

#[test]
fn audit_detects_wrong_quota_usage() {
    let mut fs = create_hdfs();
    fs.put(create_sparse_entry("/q/f", 10)).unwrap();
    fs.set_quota(&parse_path("/q"), Some(5), None).unwrap();
    assert_eq!(fs.audit_quotas(), Ok(()));
    fs.charge(fs.tree.find("/q").deepest, Usage::ONE_NAME);
    let found = "/q is charged for 3 names and 30 bytes, but holds 2 names and 30 bytes";
    assert_eq!(fs.audit_quotas(), Err(found.into()));
}

#[test]
fn safe_mode_rejects_writes_with_the_namenodes_message() {
    let mut fs = create_hdfs();
    fs.set_safe_mode(true);
    assert_eq!(
        format_error(fs.create(&alice(), &parse_path("/f"), FILE, NOW)),
        "SafeModeException: Cannot create file/f. Name node is in safe mode.\nIt was turned on \
         manually. Use \"hdfs dfsadmin -safemode leave\" to turn safe mode off. NamenodeHostName:sim"
    );
    assert!(fs.list(&alice(), &parse_path("/"), false).is_ok());
}

#[test]
fn paths_are_limited_in_depth_and_length() {
    let mut fs = create_hdfs();
    let mut mkdirs = |path: String| fs.mkdir(&alice(), &parse_path(&path), Mode(0o755), true, NOW);
    let too_long = "IOException: mkdirs: Pathname too long.  Limit 8000 characters, 1000 levels.";
    assert_eq!(mkdirs("/a".repeat(1000)), Ok(true));
    assert_eq!(format_error(mkdirs("/a".repeat(1001))), too_long);
    assert_eq!(mkdirs("/ééééééééé".repeat(800)), Ok(true));
    assert_eq!(format_error(mkdirs("/ééééééééé".repeat(800) + "x")), too_long);
    assert!(format_error(mkdirs("/../a".into())).starts_with("InvalidPathException"));
    assert!(format_error(mkdirs("/.snapshot".into())).contains("is a reserved name"));
}

#[test]
fn a_cached_path_still_has_its_permissions_checked() {
    let (mut fs, caller, file) = (create_hdfs(), &alice(), &parse_path("/a/b/f"));
    fs.mkdir(caller, &parse_path("/a/b"), Mode(0o700), true, NOW).unwrap();
    fs.create(caller, file, FILE, NOW).unwrap();
    assert!(
        format_error(fs.status(&create_caller("bob"), file))
            .contains("access=EXECUTE, inode=\"/a\"")
    );
    assert_eq!(fs.status(caller, &parse_path("/a/b/ff")), Ok(None));
    for closed in ["/", "/a", "/a/b"] {
        let mut fs = fs.clone();
        fs.set_permission(caller, &parse_path(closed), Mode(0o600)).unwrap();
        assert!(format_error(fs.status(caller, file)).contains(&format!("inode=\"{closed}\"")));
    }
    fs.put(Entry { owner: "bob".into(), ..create_entry("/a", None) }).unwrap();
    assert!(format_error(fs.status(caller, file)).contains("access=EXECUTE"));
}

#[test]
fn the_root_cannot_be_moved() {
    let mut fs = create_hdfs();
    fs.put(create_entry("/a", None)).unwrap();
    for to in ["/", "/a", "/b"] {
        assert_eq!(fs.rename(&alice(), &parse_path("/"), &parse_path(to), NOW), Ok(false));
    }
}

#[test]
fn bare_rules_enforce_nothing() {
    let (mut fs, bob) = (create_namespace("hdfs://sim:8020/", Rules::Bare), create_caller("bob"));
    fs.put(Entry { mode: Some(Mode(0o400)), ..create_entry("/d", None) }).unwrap();
    fs.set_quota(&parse_path("/d"), Some(1), Some(0)).unwrap();
    fs.set_safe_mode(true);
    let id =
        fs.create(&bob, &parse_path("/d/x:y/f"), NewFile { block_size: 1, ..FILE }, NOW).unwrap();
    fs.close(&bob, &parse_path("/d/x:y/f"), id, Content::Sparse(MIB), Timestamp(5)).unwrap();

    let directory = fs.find_status(&parse_path("/d/x:y")).unwrap();
    assert_eq!((directory.mode, directory.owner.as_str()), (Mode(0o700), "bob"));
    assert_eq!(fs.find_status(&parse_path("/d/x:y/f")).unwrap().size, MIB);
    assert_eq!(fs.status(&bob, &parse_path("/d/x:y/f/g")), Ok(None));
    assert_eq!(fs.delete(&bob, &parse_path("/"), false, NOW), Ok(false));
    assert_eq!(fs.delete(&bob, &parse_path("/d"), true, NOW), Ok(true));
    assert_eq!(fs.close(&bob, &parse_path("/d/x:y/f"), id, create_content("late"), NOW), Ok(()));
}

#[test]
fn bare_rules_have_their_own_error_messages() {
    let (mut local, mut fs) = (
        create_namespace("file:/", Rules::Bare),
        create_namespace("hdfs://sim:8020/", Rules::Bare),
    );
    let (caller, file) = (&alice(), &parse_path("/d/f"));
    fs.put(create_sparse_entry("/d/f", 1)).unwrap();
    let errors = [
        format_error(fs.mkdir(caller, file, Mode(0o755), true, NOW)),
        format_error(fs.create(caller, &parse_path("/d/f/g/h"), FILE, NOW)),
        format_error(fs.create(caller, file, FILE, NOW)),
        format_error(fs.delete(caller, &parse_path("/d"), false, NOW)),
        format_error(fs.get_block_hosts(caller, &parse_path("/d"))),
        format_error(fs.list(caller, &parse_path("hdfs://sim:8020/x"), false)),
        format_error(local.set_permission(caller, &parse_path("file:/x"), Mode(0))),
    ];
    let expected = [
        "ParentNotDirectoryException: not a directory: /d/f",
        "ParentNotDirectoryException: not a directory: /d/f",
        "FileAlreadyExistsException: /d/f",
        "PathIsNotEmptyDirectoryException: `/d': Directory is not empty",
        "FileNotFoundException: not a file: /d",
        "FileNotFoundException: File does not exist: hdfs://sim:8020/x",
        "FileNotFoundException: File file:/x does not exist",
    ];
    assert_eq!(errors, expected);
}

#[test]
fn the_local_disk_has_hadoops_messages_and_one_replica() {
    let (mut fs, caller, file) =
        (create_namespace("file:/", Rules::Local), &create_caller("bob"), &parse_path("file:/d/f"));
    fs.create(caller, file, FILE, NOW).unwrap();
    assert_eq!(fs.set_replication(caller, file, 10), Ok(true));
    assert_eq!(fs.find_status(file).unwrap().replication, 1);
    let errors = [
        format_error(fs.create(caller, file, FILE, NOW)),
        format_error(fs.create(caller, &parse_path("file:/d"), OVERWRITE, NOW)),
        format_error(fs.mkdir(caller, file, Mode(0o755), true, NOW)),
        format_error(fs.mkdir(caller, &parse_path("file:/d/f/g"), Mode(0o755), true, NOW)),
        format_error(fs.delete(caller, &parse_path("file:/d"), false, NOW)),
        format_error(fs.read_content(caller, &parse_path("file:/x"))),
    ];
    let expected = [
        "FileAlreadyExistsException: File already exists: file:/d/f",
        "FileNotFoundException: /d (Is a directory)",
        "FileAlreadyExistsException: Destination exists and is not a directory: /d/f",
        "ParentNotDirectoryException: Parent path is not a directory: file:/d/f",
        "IOException: Directory /d is not empty",
        "FileNotFoundException: File file:/x does not exist",
    ];
    assert_eq!(errors, expected);
}

#[test]
fn a_local_rename_replaces_files_and_makes_parents() {
    let mut fs = create_namespace("file:/", Rules::Local);
    for (path, size) in [("/a", 1), ("/b", 2), ("/d/x", 3)] {
        fs.put(create_sparse_entry(path, size)).unwrap();
    }
    for (from, to) in [("/a", "/b"), ("/b", "/d"), ("/d", "/new/e")] {
        assert_eq!(fs.rename(&alice(), &parse_path(from), &parse_path(to), NOW), Ok(true));
    }
    assert_eq!(fs.paths(), ["/new", "/new/e", "/new/e/b", "/new/e/x"]);
    assert_eq!(fs.find_status(&parse_path("/new/e/b")).unwrap().size, 1);
}
