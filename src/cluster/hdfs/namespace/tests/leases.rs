use std::time::Duration;

use super::*;

/// `/f` has three bytes from alice, who still holds it open. Anyone may write to it.
fn create_open_file() -> (Namespace, Path, u64) {
    let (mut fs, path) = (create_hdfs(), parse_path("/f"));
    let id = fs.create(&alice(), &path, NewFile { mode: Mode(0o666), ..FILE }, NOW).unwrap();
    fs.write(&alice(), &path, id, "abc".into()).unwrap();
    (fs, path, id)
}

fn get_time_after(seconds: u64) -> Timestamp {
    NOW + Duration::from_secs(seconds)
}

#[test]
fn a_lease_can_be_recovered_after_the_soft_limit() {
    let (mut fs, path, _) = create_open_file();
    fs.renew_lease(&alice(), get_time_after(30)).unwrap();
    let mut take = |now| fs.append(&create_caller("bob"), &path, false, now);
    assert!(format_error(take(get_time_after(90))).starts_with("AlreadyBeingCreatedException"));
    assert!(format_error(take(get_time_after(91))).starts_with("RecoveryInProgressException"));
    assert_eq!(take(get_time_after(91)).unwrap().last.unwrap().len, 3);
}

#[test]
fn the_hard_limit_closes_files_but_not_in_safe_mode() {
    let (mut fs, path, id) = create_open_file();
    fs.create(&create_caller("alice"), &parse_path("/g"), FILE, NOW).unwrap();
    fs.create(&Caller { client: 9, ..alice() }, &parse_path("/later"), FILE, get_time_after(10))
        .unwrap();
    let expiry = fs.get_next_lease_expiry().unwrap();
    assert_eq!(expiry, get_time_after(1200) + Duration::from_millis(1));

    fs.expire_leases(get_time_after(1200));
    fs.set_safe_mode(true);
    fs.expire_leases(expiry);
    assert_eq!(fs.is_closed(&alice(), &path), Ok(false));

    fs.set_safe_mode(false);
    fs.expire_leases(expiry);
    let closed =
        ["/f", "/g", "/later"].map(|path| fs.is_closed(&alice(), &parse_path(path)).unwrap());
    assert_eq!(closed, [true, true, false]);
    assert_eq!(fs.find_status(&path).unwrap().size, 3);
    assert!(format_error(fs.write(&alice(), &path, id, "d".into())).starts_with("LeaseExpired"));
}

#[test]
fn overwriting_a_file_ends_its_lease() {
    let (mut fs, path, id) = create_open_file();
    let next = fs.create(&Caller { client: 9, ..alice() }, &path, OVERWRITE, NOW).unwrap();
    assert_eq!(
        format_error(fs.close(&alice(), &path, id, create_content("x"), NOW)),
        "FileNotFoundException: File does not exist: /f (inode 16386) Holder \
         DFSClient_NONMAPREDUCE_5_1 does not have any open files."
    );
    for _ in 0..2 {
        fs.close(&Caller { client: 9, ..alice() }, &path, next, create_content("y"), NOW).unwrap();
    }
    assert_eq!((fs.get_next_lease_expiry(), fs.stored_bytes()), (None, 1));
}
