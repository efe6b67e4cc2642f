use std::{
    env, fs,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use tempfile::TempDir;

use super::*;
use crate::{
    model::{
        FALLBACK_MODEL,
        gguf::{GgmlType, Header},
    },
    testing::fixture,
};

pub fn choice(name: impl AsRef<Path>, quant: Option<&str>, engine: EngineKind) -> ModelChoice {
    ModelChoice { name: name.as_ref().to_str().unwrap().to_owned(), quant: quant.map(str::to_owned), engine }
}

pub fn loading(cache: &Path) -> LoadContext<'static> {
    LoadContext { cache: cache.to_owned(), progress: &|_| {}, cancelled: &|| false }
}

pub fn load(choice: &ModelChoice, loading: &LoadContext) -> Result<ModelFiles, ModelError> {
    let cache = hf_hub::Cache::new(loading.cache.join("hub"));
    resolve_with(choice, &Hub { endpoint: String::new(), cache, token: None, offline: true }, loading)
}

pub fn pair(files: ModelFiles) -> [PathBuf; 2] {
    let Weights::Gguf { decoder, projector } = files.weights else { panic!("not GGUF") };
    [decoder, projector]
}

/// A copy of a fixture that a test may damage, with its own cache folder.
struct ModelCopy {
    model: TempDir,
    cache: TempDir,
}

impl ModelCopy {
    fn new(name: &str) -> Self {
        let model = TempDir::new().unwrap();
        for file in list(&fixture(name)).unwrap() {
            fs::copy(fixture(name).join(&file), model.path().join(file)).unwrap();
        }
        Self { model, cache: TempDir::new().unwrap() }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.model.path().join(name)
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.file(name)).unwrap();
        assert!(text.contains(old), "{name} lacks {old}");
        fs::write(self.file(name), text.replace(old, new)).unwrap();
    }

    fn load_with(&self, loading: &LoadContext) -> Result<ModelFiles, ModelError> {
        load(&choice(self.model.path(), None, EngineKind::Llama), loading)
    }

    fn load(&self) -> Result<ModelFiles, ModelError> {
        self.load_with(&loading(self.cache.path()))
    }

    fn imports(&self) -> Vec<String> {
        let imports = self.cache.path().join("imports");
        list(&imports.join(&list(&imports).unwrap()[0])).unwrap()
    }
}

#[test]
fn both_engines_learn_the_same_facts() {
    for name in ["lfm2-plain", "lfm2-norm"] {
        let cache = TempDir::new().unwrap();
        let [llama, mlx] = [EngineKind::Llama, EngineKind::Mlx]
            .map(|engine| load(&choice(fixture(name), None, engine), &loading(cache.path())).unwrap());
        assert_eq!(Facts { identity: mlx.facts.identity, ..llama.facts.clone() }, mlx.facts);
        // Three conv layers keep two rows of 128; one layer attends, with two KV heads of 32.
        assert_eq!((mlx.facts.recurrent_bytes, mlx.facts.attention_bytes_per_token), (3072, 256));

        let Weights::Safetensors { vocabulary, .. } = mlx.weights else { panic!("not safetensors") };
        let (vocabulary, decoder) =
            (Header::open(&vocabulary).unwrap(), Header::open(&pair(llama)[0]).unwrap());
        assert_eq!(vocabulary.tensors, []);
        assert_eq!(vocabulary.values["tokenizer.ggml.tokens"], decoder.values["tokenizer.ggml.tokens"]);
    }
}

#[test]
fn quant_sets_the_type_of_the_matrices() {
    let cache = TempDir::new().unwrap();
    let load = |quant| load(&choice(fixture("lfm2-plain"), quant, EngineKind::Llama), &loading(cache.path()));
    for (quant, text, tower) in [
        (None, GgmlType::Q8_0, GgmlType::F16),
        (Some("f16"), GgmlType::F16, GgmlType::F16),
        (Some("F32"), GgmlType::F32, GgmlType::F32),
    ] {
        let [decoder, projector] = pair(load(quant).unwrap()).map(|path| Header::open(&path).unwrap());
        assert_eq!(decoder.tensor("blk.0.ffn_up.weight").unwrap().kind, text);
        assert_eq!(projector.tensor("v.blk.0.ffn_up.weight").unwrap().kind, tower);
    }
    assert!(load(Some("Q4_K_M")).unwrap_err().to_string().contains("Q8_0, F16 or F32"));
}

#[test]
fn an_import_is_kept_until_the_checkpoint_changes() {
    let model = ModelCopy::new("lfm2-plain");
    let first = model.load().unwrap().facts;
    let idle = LoadContext { progress: &|step| panic!("{step:?}"), ..loading(model.cache.path()) };
    assert_eq!(model.load_with(&idle).unwrap().facts, first);

    model.edit("chat_template.jinja", "assistant", "model");
    let second = model.load().unwrap().facts;
    assert_ne!(second.identity, first.identity);
    assert!(second.chat_template.contains("model"));
    assert_eq!(model.imports().len(), 3, "a pair and the lock");
}

#[test]
fn an_interrupted_import_leaves_nothing_in_use() {
    let model = ModelCopy::new("lfm2-plain");
    let polls = AtomicUsize::new(0);
    let cancelled = || polls.fetch_add(1, Ordering::Relaxed) > 5;
    let outcome = model.load_with(&LoadContext { cancelled: &cancelled, ..loading(model.cache.path()) });
    assert!(matches!(outcome, Err(ModelError::Unavailable(_))));
    assert_eq!(model.imports(), ["lock"]);

    // Add the temporary file that `kill -9` would leave, and truncate the finished import.
    let [decoder, _] = pair(model.load().unwrap());
    let whole = fs::read(&decoder).unwrap();
    fs::write(decoder.with_file_name(".tmp1a2b3c"), &whole[..1000]).unwrap();
    fs::write(&decoder, &whole[..whole.len() / 2]).unwrap();
    model.load().unwrap();
    assert!(fs::read(&decoder).unwrap() == whole);
    assert_eq!(model.imports().len(), 3);
}

#[test]
fn loads_at_the_same_time_share_one_import() {
    let model = ModelCopy::new("lfm2-norm");
    let loads =
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| model.load())).map(|it| it.join().unwrap()));
    let [a, b, c] = loads.map(|files| files.unwrap().facts.identity);
    assert_eq!([a, a], [b, c]);
}

#[test]
fn files_saved_on_windows_give_the_same_model() {
    let model = ModelCopy::new("lfm2-plain");
    let clean = pair(model.load().unwrap()).map(|path| fs::read(path).unwrap());
    for name in ["config.json", "chat_template.jinja"] {
        let text = format!("\u{feff}{}", fs::read_to_string(model.file(name)).unwrap().replace('\n', "\r\n"));
        fs::write(model.file(name), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
            .unwrap();
    }
    assert!(pair(model.load().unwrap()).map(|path| fs::read(path).unwrap()) == clean);
}

#[test]
fn a_spoilt_model_is_refused_with_its_cause() {
    const SHARD: &str = "model-00002-of-00002.safetensors";
    fn halve(path: PathBuf) {
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    let refused = |name, spoil: fn(&ModelCopy), expected| {
        let model = ModelCopy::new(name);
        spoil(&model);
        let Err(ModelError::Unusable(error)) = model.load() else { panic!("not refused: {expected}") };
        assert!(error.contains(expected), "{error}");
    };
    refused("lfm2-norm", |it| halve(it.file(SHARD)), "cut off");
    refused("lfm2-norm", |it| fs::remove_file(it.file(SHARD)).unwrap(), "copy every shard");
    refused("lfm2-norm", |it| fs::remove_file(it.file("tokenizer.json")).unwrap(), "tokenizer.json");
    refused("lfm2-norm", |it| fs::remove_file(it.file("chat_template.jinja")).unwrap(), "no chat template");
    refused("lfm2-norm", |it| halve(it.file("config.json")), "config.json");
    refused("lfm2-norm", |it| it.edit("config.json", "lfm2_vl", "llava"), "\"llava\" is not supported");
    refused("lfm2-norm", |it| it.edit("config.json", "_size\": 80", "_size\": 96"), "config.json implies");
    refused(
        "lfm2-norm",
        |it| it.edit("config.json", "\"dtype\"", "\"quantization\": {\"bits\": 4}, \"x\""),
        "--engine mlx",
    );
    refused("qwen35", |it| halve(it.file("decoder.gguf")), "cut off");
    refused("qwen35", |it| halve(it.file("mmproj.gguf")), "cut off");
    refused("qwen35", |it| fs::remove_file(it.file("mmproj.gguf")).unwrap(), "no projector");
}

#[test]
fn a_decoders_file_stands_for_its_pair() {
    let cache = TempDir::new().unwrap();
    let load = |name| load(&choice(fixture(name), None, EngineKind::Llama), &loading(cache.path()));
    assert_eq!(pair(load("qwen35/decoder.gguf").unwrap()), pair(load("qwen35").unwrap()));
    assert!(load("qwen35/mmproj.gguf").unwrap_err().to_string().contains("this is the projector"));
    assert!(load("qwen35/absent.gguf").unwrap_err().to_string().contains("no such folder or file"));
}

#[test]
fn an_engine_that_nobody_chose_gives_way_to_one_that_runs_the_model() {
    let cache = TempDir::new().unwrap();
    let (lfm2, gguf, smolvlm) = (fixture("lfm2-plain"), fixture("qwen35"), PathBuf::from(FALLBACK_MODEL));
    for (model, runs_on_mlx) in
        [(&lfm2, true), (&gguf.join("decoder.gguf"), false), (&gguf, false), (&smolvlm, false)]
    {
        // The real model's import is slow, so it is shared with the other tests.
        let cache = if *model == smolvlm { paths::cache_dir().unwrap() } else { cache.path().to_owned() };
        let load = |engine| resolve_with(&choice(model, None, engine), &Hub::from_env(), &loading(&cache));
        let weights = load(EngineKind::PreferMlx).unwrap().weights;
        assert_eq!(matches!(weights, Weights::Safetensors { .. }), runs_on_mlx, "{model:?}");
        let refusal = load(EngineKind::Mlx).err().map(|error| error.to_string().contains("--engine llama"));
        assert_eq!(refusal, (!runs_on_mlx).then_some(true), "{model:?}");
    }
}

#[test]
fn a_publishers_name_leads_to_the_files_for_the_engine() {
    for (name, quant, engine, expected) in [
        ("LiquidAI/LFM2.5-VL-3B", Some("Q4_0"), EngineKind::Llama, "LiquidAI/LFM2.5-VL-3B-GGUF"),
        ("LiquidAI/LFM2.5-VL-3B", None, EngineKind::Mlx, "LiquidAI/LFM2.5-VL-3B"),
        ("LiquidAI/LFM2.5-VL-3B", Some("4bit"), EngineKind::Mlx, "LiquidAI/LFM2.5-VL-3B-MLX-4bit"),
        ("LiquidAI/LFM2.5-VL-3B", Some("Q8_0"), EngineKind::Mlx, "LiquidAI/LFM2.5-VL-3B-MLX-8bit"),
        ("LiquidAI/LFM2.5-VL-3B", Some("eight"), EngineKind::Mlx, "LiquidAI/LFM2.5-VL-3B-MLX-eight"),
        ("LiquidAI/LFM2.5-VL-3B-GGUF", None, EngineKind::Llama, "LiquidAI/LFM2.5-VL-3B-GGUF"),
        ("LiquidAI/LFM2.5-VL-3B", Some("4bit"), EngineKind::PreferMlx, "LiquidAI/LFM2.5-VL-3B-MLX-4bit"),
        ("someone/LFM2.5-VL-3B", None, EngineKind::Llama, "someone/LFM2.5-VL-3B"),
    ] {
        assert_eq!(repository(&choice(name, quant, engine)), expected);
    }
}

/// Imports a model for `make compare-import`, which then compares it with llama.cpp's conversion.
#[test]
#[ignore = "imports $MODEL into the folder $INTO"]
fn import_for_comparison() {
    let into = PathBuf::from(env::var_os("INTO").unwrap());
    let choice = choice(env::var_os("MODEL").unwrap(), None, EngineKind::Llama);
    let [decoder, projector] = pair(resolve_with(&choice, &Hub::from_env(), &loading(&into)).unwrap());
    fs::rename(decoder, into.join("decoder.gguf")).unwrap();
    fs::rename(projector, into.join("mmproj.gguf")).unwrap();
}
