//! The dependencies between the files of `src/`, as docs/architecture.md describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// A top-level module may import only from itself and from the modules before it.
const MODULE_ORDER: &str = "serde_support html hadoop units protocol trace fault ports client remote \
    cluster check scenario engine process sim explore report serve verify strategy cli";

/// The segments of a path, such as `["cluster", "hdfs"]`.
type Segments = Vec<String>;
/// For each module, the modules that define the items that it uses.
type ImportGraph = BTreeMap<Segments, BTreeSet<Segments>>;

#[derive(Default)]
struct Module {
    /// The paths that it imports or spells out, without re-exports.
    used_paths: Vec<Segments>,
    /// The path behind each name that it imports or re-exports.
    aliases: BTreeMap<String, Segments>,
}

fn split_path(path: &str) -> Segments {
    path.split("::")
        .map(str::trim)
        .filter(|it| !it.is_empty() && *it != "self")
        .map(Into::into)
        .collect()
}

/// Expands `a::{b, c::{d, e}}` into its paths.
fn expand_use_tree(tree: &str) -> Vec<String> {
    let Some((prefix, group)) = tree.split_once('{') else { return vec![tree.trim().into()] };
    let mut depth = 0;
    let items = group.trim_end().strip_suffix('}').unwrap().split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    let paths = items.filter(|item| !item.trim().is_empty()).flat_map(expand_use_tree);
    paths.map(|path| format!("{}{path}", prefix.trim())).collect()
}

fn parse_modules(sources: &[(String, String)]) -> BTreeMap<Segments, Module> {
    let ignored = Regex::new(r"//.*|pub\(in [^)]*\)|(?s:#\[cfg\(test\)\]\nmod \w+ \{.*)").unwrap();
    let use_item = Regex::new(r"(?m)^\s*(pub(?:\(\w+\))? )?use ([^;]+);").unwrap();
    let inline_path = Regex::new(r"\b(?:crate|super)(?:::\w+)+").unwrap();
    let parse = |(name, source): &(String, String)| {
        let (source, mut module) = (ignored.replace_all(source, ""), Module::default());
        for item in use_item.captures_iter(&source) {
            for import in expand_use_tree(&item[2]) {
                let (path, alias) = import.split_once(" as ").unwrap_or((&import, ""));
                let path = split_path(path);
                let alias = if alias.is_empty() { path.last().unwrap() } else { alias };
                module.aliases.insert(alias.into(), path.clone());
                module.used_paths.extend(item.get(1).is_none().then_some(path));
            }
        }
        let code = use_item.replace_all(&source, "");
        module.used_paths.extend(inline_path.find_iter(&code).map(|it| split_path(it.as_str())));
        (split_path(name), module)
    };
    sources.iter().map(parse).collect()
}

/// The module that defines `path` as seen from `scope`; `None` for an item of another crate.
fn resolve_path(
    modules: &BTreeMap<Segments, Module>,
    mut scope: Segments,
    path: &[String],
) -> Option<Segments> {
    for (index, segment) in path.iter().enumerate() {
        let child = [&scope[..], &path[index..=index]].concat();
        match segment.as_str() {
            "crate" | "mrsim" => scope.clear(),
            "super" => drop(scope.pop()),
            _ if modules.contains_key(&child) => scope = child,
            _ if index == 0 => return None,
            _ => {
                let Some(alias) = modules[&scope].aliases.get(segment) else { break };
                return resolve_path(modules, scope, &[&alias[..], &path[index + 1..]].concat());
            }
        }
    }
    Some(scope)
}

fn build_import_graph(sources: &[(String, String)]) -> ImportGraph {
    let modules = parse_modules(sources);
    let list_imports = |(name, module): (&Segments, &Module)| {
        let targets =
            module.used_paths.iter().filter_map(|path| resolve_path(&modules, name.clone(), path));
        (name.clone(), targets.filter(|target| target != name).collect())
    };
    modules.iter().map(list_imports).collect()
}

/// Appends the module path and text of each Rust file in `directory`, other than test code.
fn read_sources(directory: &Path, module: &str, sources: &mut Vec<(String, String)>) {
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = match path.file_stem().unwrap().to_str().unwrap() {
            "tests" | "testing" | "manual" | "main" => continue,
            "mod" | "lib" => module.to_owned(),
            stem => format!("{module}::{stem}"),
        };
        if path.is_dir() {
            read_sources(&path, &name, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
}

fn load_crate_graph() -> ImportGraph {
    let mut sources = Vec::new();
    read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut sources);
    build_import_graph(&sources)
}

fn find_upward_imports(graph: &ImportGraph) -> Vec<String> {
    let get_rank = |module: &Segments| {
        let name = module.first()?;
        Some(
            MODULE_ORDER
                .split(' ')
                .position(|it| it == name)
                .unwrap_or_else(|| panic!("add `{name}` to MODULE_ORDER")),
        )
    };
    let imports = graph.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    let upward = imports.filter(|(from, to)| get_rank(from) < get_rank(to));
    upward.map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect()
}

/// The modules that lie on a cycle, or between two cycles.
fn find_cyclic_modules(mut graph: ImportGraph) -> Vec<String> {
    loop {
        let remaining: BTreeSet<_> = graph.keys().cloned().collect();
        let imported: BTreeSet<_> = graph.values().flatten().cloned().collect();
        graph.retain(|name, targets| imported.contains(name) && !targets.is_disjoint(&remaining));
        if graph.len() == remaining.len() {
            return graph.keys().map(|name| name.join("::")).collect();
        }
    }
}

#[test]
fn modules_import_only_from_earlier_modules() {
    assert_eq!(find_upward_imports(&load_crate_graph()), [""; 0]);
}

#[test]
fn files_have_no_import_cycle() {
    assert_eq!(find_cyclic_modules(load_crate_graph()), [""; 0]);
}

#[test]
fn a_cycle_and_an_upward_import_are_found_through_reexports() {
    let sources = [
        ("", "pub use engine::Run;"),
        ("engine", "mod run;\npub use run::Run;"),
        ("engine::run", "use std::fmt;\nuse crate::{hadoop::{Text}, trace::Event};"),
        ("hadoop", "pub struct Text;"),
        ("trace", "pub struct Event(crate::Run);"),
    ];
    let graph = build_import_graph(&sources.map(|(name, text)| (name.into(), text.into())));
    assert_eq!(find_upward_imports(&graph), ["trace -> engine::run"]);
    assert_eq!(find_cyclic_modules(graph), ["engine::run", "trace"]);
}
