//! The rules of the source tree: no module uses one above it, and no files form an import cycle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// The top-level modules, from the top. Each may use only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["grpc", "http", "service", "client"],
    &["wire"],
    &["daemon"],
    &["config"],
    &["sink", "watch"],
    &["events"],
    &["read"],
    &["infer", "ocr"],
    &["engine"],
    &["model", "capture"],
    &["spec", "draw", "secret"],
    &["value", "picture", "os"],
    &["proto", "digest", "limits", "retry_after"],
];

/// A path from the crate's root, such as `["read", "model"]`.
type Name = Vec<String>;

/// The paths that each file names, and whether it only re-exports them.
struct Tree(BTreeMap<Name, Vec<(Name, bool)>>);

impl Tree {
    fn read() -> Self {
        let mut sources = BTreeMap::new();
        collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
        let paths = |(module, text): (&Name, &String)| {
            let in_crate = |(path, is_export): (Name, bool)| {
                let mut base = module.clone();
                let skipped =
                    path.iter().take_while(|part| ["crate", "super", "self"].contains(&part.as_str()));
                let skipped = skipped.inspect(|part| match part.as_str() {
                    "crate" => base.clear(),
                    "super" => drop(base.pop()),
                    _ => {}
                });
                let skipped = skipped.count();
                let whole = [&base[..], &path[skipped..]].concat();
                (skipped > 0 || sources.contains_key(&whole[..=base.len()])).then_some((whole, is_export))
            };
            (module.clone(), paths_in(text).into_iter().filter_map(in_crate).collect())
        };
        Self(sources.iter().map(paths).collect())
    }

    /// The file that defines what a path names.
    fn origin(&self, path: &[String]) -> Name {
        let length = (0..=path.len()).rfind(|&length| self.0.contains_key(&path[..length])).unwrap_or(0);
        let (module, item) = (&path[..length], path.get(length));
        let imports = self.0.get(module).into_iter().flatten().map(|(import, _)| import);
        match imports.filter(|import| *import != path).find(|import| item.is_some() && import.last() == item)
        {
            Some(import)
                if import.len() != length + 2
                    || self.0.contains_key(&import[..=length])
                    || !import.starts_with(module) =>
            {
                self.origin(import)
            }
            _ => module.to_vec(),
        }
    }

    fn dependencies(&self) -> BTreeMap<&Name, BTreeSet<Name>> {
        let used = |module: &Name| {
            let paths = self.0[module].iter().filter(|(_, is_export)| !is_export);
            paths.map(|(path, _)| self.origin(path)).filter(|it| it != module && !it.is_empty()).collect()
        };
        self.0.keys().map(|module| (module, used(module))).collect()
    }
}

/// Reads the product's files, without their tests.
fn collect(folder: &Path, parent: &[String], sources: &mut BTreeMap<Name, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let name = [parent, &[stem.to_owned()]].concat();
        if ["tests", "testing", "fuzz", "lib", "main"].contains(&stem) {
            continue;
        } else if path.is_dir() {
            collect(&path, &name, sources);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            sources.insert(
                name,
                lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" "),
            );
        }
    }
}

/// Every path with two parts or more. Braces after `::` are expanded.
fn paths_in(text: &str) -> Vec<(Name, bool)> {
    let (mut found, mut rest, mut is_export) = (Vec::new(), text, false);
    while let Some(next) = rest.chars().next() {
        if next.is_alphabetic() {
            is_export |= rest.starts_with("pub use ");
            let paths = parse_tree(&mut rest, Vec::new());
            found.extend(paths.into_iter().filter(|path| path.len() > 1).map(|path| (path, is_export)));
        } else {
            is_export &= next != ';';
            rest = &rest[next.len_utf8()..];
        }
    }
    found
}

fn parse_tree(rest: &mut &str, mut path: Name) -> Vec<Name> {
    if let Some(inside) = rest.strip_prefix('{') {
        *rest = inside;
        let mut paths = Vec::new();
        loop {
            *rest = rest.trim_start_matches([' ', ',', '*']);
            if !rest.starts_with(char::is_alphabetic) {
                *rest = rest.strip_prefix('}').unwrap_or(rest);
                return paths;
            }
            paths.extend(parse_tree(rest, path.clone()));
        }
    }
    let (word, after) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
    path.extend((!word.is_empty() && (word != "self" || path.is_empty())).then(|| word.to_owned()));
    *rest = after.strip_prefix("::").unwrap_or(after);
    if rest.len() < after.len() { parse_tree(rest, path) } else { vec![path] }
}

#[test]
fn no_module_uses_one_above_it() {
    let row = |name: &Name| LAYERS.iter().position(|row| row.contains(&&*name[0])).expect(&name[0]);
    let (tree, mut upward) = (Tree::read(), Vec::new());
    for (user, used) in tree.dependencies() {
        let wrong = used.into_iter().filter(|used| used[0] != user[0] && row(used) <= row(user));
        upward.extend(wrong.map(|used| format!("{} uses {}", user.join("::"), used.join("::"))));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_form_an_import_cycle() {
    let tree = Tree::read();
    let graph = tree.dependencies();
    assert!(graph[&vec!["watch".to_owned()]].contains(&vec!["events".to_owned(), "bus".to_owned()]));
    let reaches = |from: &Name, to: &Name| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(next) = open.pop() {
            open.extend(graph[next].iter().filter(|it| seen.insert(*it)));
        }
        seen.contains(to)
    };
    let edges = graph.iter().flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
    let cyclic = edges.filter(|(user, used)| reaches(used, user));
    let cyclic: Vec<_> =
        cyclic.map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::"))).collect();
    assert!(cyclic.is_empty(), "{cyclic:#?}");
}
