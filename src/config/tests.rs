use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{error::ConfigError, *};
use crate::{model::EngineKind, picture::Rect, spec::Target, value::Kind};

const FULL: &str = r##"engine = "LLaMA"
quant = "q4_k_m"
exclude = ["Vault"]

[cache]
answers = "1.5 mb"
features = 4096

[[watch]]
name = "santé"
window = "Freedoom"
rect = [96, 410, 120, 44]
every = "500MS"
ask = """Which mode?
One word."""
type = "Choice"
choices = ["DEG", "RAD"]
text_color = "#FF0a00"
ignore = [[0, 0, 8, 44]]
"##;

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(text, Path::new("/etc/g.toml")).map_err(|error| error.to_string())
}

#[test]
fn values_resolve_in_any_letter_case() {
    let config = parse(FULL).unwrap();
    assert_eq!(config.infer.model.engine, EngineKind::Llama);
    assert_eq!(config.infer.model.quant.as_deref(), Some("Q4_K_M"));
    assert_eq!((config.infer.budgets.answers, config.infer.budgets.features), (3 << 19, 4096));
    let watch = &config.watches[0];
    assert_eq!(watch.target, Target::Window("Freedoom".into()));
    assert_eq!(watch.rect, Some(Rect { x: 96, y: 410, width: 120, height: 44 }));
    assert_eq!(watch.every, Duration::from_millis(500));
    assert_eq!(watch.question.kind, Kind::Choice(vec!["DEG".into(), "RAD".into()]));
    assert_eq!(watch.text_color, Some([255, 10, 0]));
}

#[test]
fn an_empty_file_has_no_watches_and_no_file_describes_the_screen() {
    assert_eq!(parse("").unwrap().watches, []);
    let [watch] = &Config::default().watches[..] else { panic!("not one watch") };
    assert_eq!((&watch.target, watch.every.as_secs(), watch.detail.tiles), (&Target::MainDisplay, 10, false));
    assert!(matches!(Config::load(Some(Path::new("/no/such.toml"))), Err(ConfigError::Unreadable { .. })));
}

#[test]
fn an_exclude_entry_with_nothing_visible_in_it_is_refused() {
    for entry in ["", " ", "\u{200b}"] {
        let error = parse(&format!("exclude = ['a', '{entry}']")).unwrap_err();
        assert!(error.contains("`exclude`: an empty name"), "{error}");
    }
}

#[test]
fn files_from_windows_editors_read_like_clean_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("g.toml");
    let load = |bytes: Vec<u8>| {
        fs::write(&path, bytes).unwrap();
        Config::load(Some(&path))
    };
    let clean = load(FULL.into()).unwrap();
    let marked = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    assert_eq!(load(marked.clone().into()).unwrap(), clean);
    assert_eq!(load(marked.encode_utf16().flat_map(u16::to_le_bytes).collect()).unwrap(), clean);
    assert_eq!(load(marked.encode_utf16().flat_map(u16::to_be_bytes).collect()).unwrap(), clean);
    let latin = encoding_rs::WINDOWS_1252.encode(FULL).0;
    assert!(matches!(load(latin.into()), Err(ConfigError::Encoding { .. })));
}

#[test]
fn a_model_folder_is_found_from_the_config_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("models/mine")).unwrap();
    let model = |name: &str| {
        let config = Config::parse(&format!("model = {name:?}"), &folder.path().join("g.toml"));
        PathBuf::from(config.unwrap().infer.model.name)
    };
    assert_eq!(model("models/mine"), folder.path().join("models/mine"));
    assert_eq!(model("./missing"), folder.path().join("missing"));
    assert_eq!(model("owner/name"), Path::new("owner/name"));
    assert_eq!(model("~/m"), std::env::home_dir().unwrap().join("m"));
}

#[test]
fn an_error_names_the_file_line_and_key() {
    let first = "[[watch]]\nname = \"a\"\nask = \"?\"\n";
    for (rest, expected) in [
        ("evrey = \"1s\"", "4: `evrey`: no such key here; did you mean `every`?"),
        ("Rect = [0, 0, 1, 1]", "4: `Rect`: no such key here; did you mean `rect`?"),
        ("[[watches]]", "4: `watches`: no such key here; did you mean `watch`?"),
        ("every = \"0s\"", "4: `every`: must be from 1ms"),
        ("gate = \"exakt\"", "4: `gate`: \"exakt\" is unknown"),
        ("settle = \"25h\"", "4: `settle`: must be from 0ms to 24h"),
        ("every = 5", "4: `every`: invalid type"),
        ("rect = [1, 2, 0, 4]", "4: `rect`: [1, 2, 0, 4] is empty"),
        ("rect = 'automatic'", "4: `rect`: invalid value"),
        ("rect = 'auto'\ntype = 'boolean'", "4: `rect`: \"auto\" finds only a written"),
        ("rect = 'auto'\nignore = [[0, 0, 2, 2]]", "5: `ignore`: needs a fixed `rect`"),
        ("focus = 'changes'\ntask = 'read'", "4: `focus`: \"changes\" goes only with"),
        ("rect = [1, 2, 3]", "4: `rect`: needs [x, y, width, height]"),
        ("rect = [1, 2,\n\"3\", 4]", "5: `rect`: invalid type"),
        ("rect = [50, 50, 9, 9]\nignore = [[50, 50, 2, 2]]", "5: `ignore`: [50, 50, 2, 2] lies outside"),
        ("rect = [50, 50, 9, 9]\nignore = [[0, 0, 9, 9]]", "5: `ignore`: [0, 0, 9, 9] covers all"),
        ("type = \"intger\"", "4: `type`: \"intger\" is unknown; did you mean `integer`?"),
        ("type = \"choice\"", "1: `choices`: type = \"choice\" needs a list"),
        ("choices = [\"a\"]", "4: `choices`: goes only with type"),
        ("min = 0", "4: `min`: goes only with type = \"integer\", \"number\" or \"duration\""),
        ("type = \"number\"\nmin = 2\nmax = 1.5", "6: `max`: 1.5 is below `min`, 2"),
        ("type = \"number\"\nmin = nan", "5: `min`: must be a finite number"),
        ("pattern = \"(\"", "4: `pattern`: is not a regular expression"),
        ("type = \"json\"", "1: `schema`: type = \"json\" needs one"),
        ("schema = { type = \"float\" }", "4: `schema`: an answer cannot be held to it"),
        ("min_confidence = 80", "4: `min_confidence`: must be from 0 to 1"),
        ("window = \"w\"\ndisplay = 1", "5: `display`: a watch has a `window` or a `display`"),
        ("display = 0", "4: `display`: displays count from 1"),
        ("display = true", "4: `display`: expected a display's number"),
        ("text_color = \"red\"", "4: `text_color`: \"red\" is not a colour"),
        ("max_tokens = 0", "4: `max_tokens`: must be from 1"),
        ("[[watch]]\nask = \"?\"\nname = \"a\"", "6: `name`: an earlier watch is also named"),
        ("[[watch]]\nname = \"b\"", "4: `ask`: every watch needs a question"),
        ("[cache]\nanswers = \"lots\"", "5: `answers`: \"lots\" is not a size"),
        ("[[trigger]]\nwatch = \"b\"", "5: `watch`: needs the name of a [[watch]]"),
        ("[[trigger]]\nwatch = \"a\"", "4: `run`: every trigger needs a program"),
        ("[[trigger]]\nwatch = \"a\"\npost = \"file:///x\"", "6: `post`: needs a URL"),
        ("[[trigger]]\nwatch = \"a\"\nrun = [\"x\"]\nbelow = 1", "7: `below`: needs a watch with type"),
        ("[[trigger]]\nwatch = \"a\"\nrun = [\"x\"]\nmatches = \"(\"", "7: `matches`: regex parse error"),
        ("[[trigger]]\nwatch = \"a\"\nrun = [\"x\"]\nhold = \"3\"", "7: `hold`: \"3\" is not a time"),
        ("[[mirror]]\nwatch = \"a\"\nfile = \"./g.toml\"", "6: `file`: names this config file"),
        ("[history]\nkeep = \"6M\"", "5: `keep`: `M` could be minutes or months"),
        ("[history]\nkeep = \"0d\"", "5: `keep`: must be more than zero"),
        ("\nwindow = Freedoom", "5: `window`"),
    ] {
        let error = parse(&format!("{first}{rest}")).unwrap_err();
        assert!(error.starts_with(&format!("/etc/g.toml:{expected}")), "{rest}: {error}");
    }
}

#[test]
fn the_examples_in_the_manual_are_valid() {
    let read = |page| fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let page = ["config", "history", "triggers"].map(read).concat();
    let examples: Vec<_> =
        page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        parse(example).unwrap();
    }
}
