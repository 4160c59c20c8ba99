//! Keeps the shim in `LD_PRELOAD` when a process starts a program with an environment of its own.

use core::ffi::{CStr, c_char, c_int};
use core::mem::MaybeUninit;
use core::ptr;

use crate::attach::get_path;
use crate::sys::{Pointer, declare_next, environ};

type Path = *const c_char;
type Strings = *const *const c_char;

const PREFIX: &[u8] = b"LD_PRELOAD=";
/// Limits of the copy, which is on the stack. A larger environment is passed on unchanged.
const MAX_VARIABLE_COUNT: usize = 1024;
const MAX_PRELOAD_SIZE: usize = 1024;

declare_next! {
    fn execve(path: Path, arguments: Strings, variables: Strings);
    fn execvpe(file: Path, arguments: Strings, variables: Strings);
    fn fexecve(fd: c_int, arguments: Strings, variables: Strings);
    fn posix_spawn(pid: Pointer, path: Path, actions: Pointer, options: Pointer, arguments: Strings, variables: Strings);
    fn posix_spawnp(pid: Pointer, file: Path, actions: Pointer, options: Pointer, arguments: Strings, variables: Strings);
}

/// Calls `start` with `variables`, or with a copy whose `LD_PRELOAD` names the shim first.
unsafe fn with_shim(variables: Strings, start: impl FnOnce(Strings) -> c_int) -> c_int {
    let Some(shim) = get_path() else { return start(variables) };
    let entries = (0..)
        .map_while(|index| variables.as_ref().map(|_| *variables.add(index)))
        .take_while(|entry| !entry.is_null());
    let get_preload = |entry| CStr::from_ptr(entry).to_bytes().strip_prefix(PREFIX);
    let libraries = entries.clone().filter_map(get_preload).last().unwrap_or_default();
    // This also recognizes the shim of a nested `mrsim`.
    let has_shim = libraries.split(|byte| b": ".contains(byte)).any(|it| it.starts_with(b"/proc/"));
    let separator: &[u8] = if libraries.is_empty() { b"" } else { b":" };
    let text = [PREFIX, shim.to_bytes(), separator, libraries, b"\0"].into_iter().flatten();
    if has_shim
        || text.clone().count() > MAX_PRELOAD_SIZE
        || entries.clone().count() + 2 > MAX_VARIABLE_COUNT
    {
        return start(variables);
    }
    let mut preload = [MaybeUninit::uninit(); MAX_PRELOAD_SIZE];
    preload.iter_mut().zip(text).for_each(|(target, byte)| _ = target.write(*byte));
    let mut copy = [MaybeUninit::uninit(); MAX_VARIABLE_COUNT];
    let others = entries.filter(|entry| get_preload(*entry).is_none());
    let entries = others.chain([preload.as_ptr().cast(), ptr::null()]);
    copy.iter_mut().zip(entries).for_each(|(target, entry)| _ = target.write(entry));
    start(copy.as_ptr().cast())
}

/// Defines functions whose last parameter is the environment.
macro_rules! define_start {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type,)* variables: Strings) -> c_int {
            with_shim(variables, |variables| next::$name($($argument,)* variables))
        }
    )*};
}

define_start! {
    fn execve(path: Path, arguments: Strings);
    fn execvpe(file: Path, arguments: Strings);
    fn fexecve(fd: c_int, arguments: Strings);
    fn posix_spawn(pid: Pointer, path: Path, actions: Pointer, options: Pointer, arguments: Strings);
    fn posix_spawnp(pid: Pointer, file: Path, actions: Pointer, options: Pointer, arguments: Strings);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: Path, arguments: Strings) -> c_int {
    execve(path, arguments, environ)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(file: Path, arguments: Strings) -> c_int {
    execvpe(file, arguments, environ)
}
