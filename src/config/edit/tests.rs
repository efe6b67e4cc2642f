use std::os::unix::fs::{PermissionsExt, symlink};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tempfile::{TempDir, tempdir};

use super::*;

const FILE: &str = r#"# My HUD
max_tokens = 8

# Bottom left
[[watch]] # the red one
  name = 'health'
  rect = [ 1, 2, 30, 40 ]   # measured twice
  # Not too often
  every = "2s" # or 1s
  ask = "What number is shown?"
  image_tokens = 64

[[watch]]
name = "ammo"
ask = """
How many?"""

[cache]
answers = "1MB"
# The end"#;

fn file(contents: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("config.toml");
    fs::write(&path, contents).unwrap();
    (folder, path)
}

type Edit = Box<dyn FnOnce(&mut Draft) -> Result<(), EditError>>;

fn apply(path: &Path, edit: Edit) -> Result<Config, EditError> {
    let mut draft = Draft::open(Some(path))?;
    edit(&mut draft)?;
    draft.save()
}

fn edited(text: &str, edit: Edit) -> Result<String, EditError> {
    let (_folder, path) = file(text);
    let saved = apply(&path, edit);
    let now = fs::read_to_string(path).unwrap();
    assert!(saved.is_ok() || now == text);
    saved.map(|_| now)
}

fn change(name: &'static str, keys: Keys) -> Edit {
    Box::new(move |draft| draft.set_watch(Some(name), keys))
}

fn new_watch(name: &str, ask: &str) -> Edit {
    let keys = vec![("name", Some(name.into())), ("rect", None), ("ask", Some(ask.into()))];
    Box::new(|draft| draft.set_watch(None, keys))
}

fn removal(name: &'static str) -> Edit {
    Box::new(|draft| draft.remove_watch(name))
}

const NEW: &str = "[[watch]]\nname = \"new\"\nask = \"Why?\"\n";

#[test]
fn the_comments_in_an_array_stay() {
    let text = |rect: &str| format!("{NEW}{rect}\n");
    let old = text("rect = [\n  1, # left\n  2,\n  30, 40, # size\n] # end");
    let set = |rect| edited(&old, change("new", vec![("rect", rect)])).unwrap();
    assert_eq!(
        set(Some(Value::from_iter([5_i64, 6, 7, 8]))),
        text("rect = [\n  5, # left\n  6,\n  7, 8, # size\n] # end")
    );
    assert_eq!(set(Some("auto".into())), text("# left\n# size\nrect = \"auto\" # end"));
    assert_eq!(set(None), text("# left\n# size\n# end"));
}

#[test]
fn a_schema_that_is_a_table_can_be_dropped() {
    for schema in [
        "[watch.schema]\ntype = 'object'\n[watch.schema.properties.a]\ntype = 'integer'\n",
        "schema.type = 'integer'\n",
    ] {
        assert_eq!(edited(&format!("{NEW}{schema}"), change("new", vec![("schema", None)])).unwrap(), NEW);
    }
}

#[test]
fn triggers_and_mirrors_follow_their_watch() {
    let of = |name: &str| {
        format!(
            "[[trigger]]\nwatch = \"{name}\"\nrun = ['a']\n[[mirror]]\nwatch = \"{name}\"\nfile = 'FILE'\n"
        )
    };
    let other = NEW.replace("new", "other") + &of("other").replace("FILE", "b");
    let text = |name| {
        format!(
            "{}{}{other}[[trigger]]\nwatch = \"{name}\"\nnotify = true\n",
            NEW.replace("new", name),
            of(name)
        )
    };
    assert_eq!(
        edited(&text("new"), change("new", vec![("name", Some("newer".into()))])).unwrap(),
        text("newer")
    );
    assert_eq!(edited(&text("new"), removal("new")).unwrap(), other);
}

#[test]
fn a_change_keeps_every_other_byte_with_either_line_end() {
    let expected = FILE
        .replace("[ 1, 2, 30, 40 ]", "[ 5, 6, 7, 8 ]")
        .replace("  every = \"2s\" ", "")
        .replace("= 64\n", "= 64\n  type = \"integer\"\n");
    for end in ["\n", "\r\n"] {
        let rect = Value::from_iter([5_i64, 6, 7, 8]);
        let keys =
            vec![("rect", Some(rect)), ("every", None), ("type", Some("integer".into())), ("window", None)];
        assert_eq!(
            edited(&FILE.replace('\n', end), change("health", keys)).unwrap(),
            expected.replace('\n', end)
        );
    }
}

#[test]
fn new_tables_go_at_the_end() {
    assert_eq!(edited("", new_watch("new", "Why?")).unwrap(), NEW);
    assert_eq!(edited(FILE, new_watch("new", "Why?")).unwrap(), format!("{FILE}\n\n{NEW}"));
    let with_crlf = edited("# a\r\n", new_watch("new", "Why?")).unwrap();
    assert_eq!(with_crlf, format!("# a\n\n{NEW}").replace('\n', "\r\n"));
}

#[test]
fn removing_a_watch_keeps_its_comments() {
    let remove = |name| edited(FILE, removal(name)).unwrap();
    assert_eq!(
        remove("ammo"),
        FILE.replace("[[watch]]\nname = \"ammo\"\nask = \"\"\"\nHow many?\"\"\"\n\n", "")
    );
    let comments =
        "# Bottom left\n# the red one\n# measured twice\n  # Not too often\n# or 1s\n\n[[watch]]\nname";
    assert!(remove("health").contains(comments), "{}", remove("health"));
}

#[test]
fn tables_below_a_watch_go_with_it_and_get_none_of_its_keys() {
    let text =
        "[[watch]]\na.b = 1\na.c = 2\n[web]\n[watch.d.e]\nf = 3\n[[watch.g]]\nh = 4\n[[watch]]\ni = 5\n";
    assert_eq!(splice::remove(text, Place("watch", 0)).unwrap(), "[web]\n[[watch]]\ni = 5\n");
    let set = splice::set(text, Place("watch", 0), "j", Some(6_i64.into())).unwrap();
    assert_eq!(set, text.replace("[web]", "j = 6\n[web]"));
}

#[test]
fn any_question_is_read_back_as_it_was_typed() {
    let pieces = ["\"", "\"\"\"", "'", "'''", "\\", "\n", "#", "[[watch]]", " = ", "é", "\u{1b}", "\0", "\t"];
    let mut random = StdRng::seed_from_u64(7);
    for round in 0..200 {
        let middle: String =
            (0..random.random_range(0..8)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let ask = format!("a{middle}z");
        let (_folder, path) = file(FILE.replace('\n', ["\n", "\r\n"][round % 2]));
        let added = apply(&path, new_watch("new", &ask)).unwrap().watches;
        let changed = apply(&path, change("ammo", vec![("ask", Some(ask.as_str().into()))]));
        assert_eq!((added.len(), &added[2].question.text), (3, &ask));
        assert_eq!(changed.unwrap().watches[1].question.text, ask);
    }
}

#[test]
fn what_cannot_be_saved_is_named_and_leaves_the_file_alone() {
    let cases = [
        ("[[watch]\n", new_watch("a", "b"), "config.toml:1: "),
        ("evrey = 1\n", new_watch("a", "b"), "mend the file first"),
        (FILE, new_watch("ammo", "b"), "`name`: an earlier watch is also named"),
        (FILE, change("ammo", vec![("every", Some("soon".into()))]), "`every`: \"soon\" is not a time"),
        (FILE, change("armour", Vec::new()), "no watch named \"armour\""),
        ("watch = [{ name = 'a', ask = 'b' }]", change("a", Vec::new()), "under a [[watch]] line"),
    ];
    for (text, edit, cause) in cases {
        let error = edited(text, edit).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_encoding_stays() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let (_folder, path) = file(encode("\u{feff}# é\n"));
        apply(&path, new_watch("new", "Why?")).unwrap();
        assert_eq!(fs::read(path).unwrap(), encode(&format!("\u{feff}# é\n\n{NEW}")));
    }
}

#[test]
fn a_link_and_the_mode_stay_and_a_read_only_file_is_refused() {
    let (folder, path) = file("");
    let link = folder.path().join("link.toml");
    symlink("config.toml", &link).unwrap();
    let save = |mode, name| {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        apply(&link, new_watch(name, "Why?"))
    };
    save(0o640, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(save(0o444, "other").unwrap_err().to_string().contains("read-only"));
    assert_eq!(fs::read_to_string(&path).unwrap(), NEW);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
