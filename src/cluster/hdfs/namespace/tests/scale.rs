use super::*;

#[test]
fn a_clone_of_a_huge_directory_is_changed_and_listed_by_page() {
    let (mut base, caller) = (create_hdfs(), alice());
    for index in 0..20_000 {
        base.put(create_sparse_entry(&format!("/d/{index:05}"), 1)).unwrap();
    }
    let mut fs = base.clone();
    fs.delete(&caller, &parse_path("/d/10001"), false, NOW).unwrap();
    fs.create(&caller, &parse_path("/d/10002x"), FILE, NOW).unwrap();

    let page = |fs: &Namespace| {
        let page = fs.list_page(&caller, &parse_path("/d"), "10000", 2, false).unwrap().unwrap();
        let names = page.entries.iter().map(|inode| inode.status.path.name());
        (names.collect::<Vec<_>>().join(" "), page.remaining)
    };
    assert_eq!(page(&fs), ("10002 10002x".into(), 9997));
    assert_eq!(page(&base), ("10001 10002".into(), 9997));

    fs.delete(&caller, &parse_path("/d/10002"), false, NOW).unwrap();
    assert_eq!(page(&fs), ("10002x 10003".into(), 9996));
    fs.create(&caller, &parse_path("/d/10000x"), FILE, NOW).unwrap();
    assert_eq!(page(&fs), ("10000x 10002x".into(), 9997));
}

#[test]
fn a_deep_tree_is_traversed_without_recursion() {
    let (mut fs, caller, deep) = (create_hdfs(), alice(), "/d".repeat(998));
    fs.set_quota(&parse_path("/"), Some(u64::MAX), None).unwrap();
    fs.put(create_entry("/top", None)).unwrap();
    for _ in 0..30 {
        fs.put(create_entry(&format!("/new{deep}"), None)).unwrap();
        assert_eq!(
            fs.rename(&caller, &parse_path("/top"), &parse_path(&format!("/new{deep}")), NOW),
            Ok(true)
        );
        assert_eq!(fs.rename(&caller, &parse_path("/new"), &parse_path("/top"), NOW), Ok(true));
    }
    let on_a_small_stack = std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
        assert_eq!(
            fs.get_content_summary(&caller, &parse_path("/top")).unwrap().directory_count,
            1 + 30 * 999
        );
        assert_eq!(fs.clone().delete(&caller, &parse_path("/top"), true, NOW), Ok(true));
        fs.audit_quotas()
    });
    assert_eq!(on_a_small_stack.unwrap().join().unwrap(), Ok(()));
}

#[test]
fn slots_of_deleted_files_are_reused() {
    let (mut fs, caller) = (create_hdfs(), alice());
    for _ in 0..100 {
        fs.create(&caller, &parse_path("/a/b/f"), FILE, NOW).unwrap();
        fs.delete(&caller, &parse_path("/a"), true, NOW).unwrap();
    }
    fs.create(&caller, &parse_path("/a/b/f"), FILE, NOW).unwrap();
    assert!(fs.tree.is_live(NodeId(3)) && !fs.tree.is_live(NodeId(4)));
}
