use std::env;

use super::*;

pub fn choice(name: impl AsRef<Path>, quant: Option<&str>, engine: EngineKind) -> ModelChoice {
    ModelChoice { name: name.as_ref().to_str().unwrap().to_owned(), quant: quant.map(str::to_owned), engine }
}

pub fn task(cache: &Path) -> Task<'static> {
    Task { cache: cache.to_owned(), progress: &|_| {}, cancelled: &|| false }
}

/// The first half of `make compare-import`.
#[test]
#[ignore = "imports $MODEL into the folder $INTO"]
fn import_for_comparison() {
    let into = PathBuf::from(env::var_os("INTO").unwrap());
    let choice = choice(env::var_os("MODEL").unwrap(), None, EngineKind::Llama);
    let files = resolve_with(&choice, &Hub::from_env(), &task(&into)).unwrap();
    let Weights::Gguf { decoder, projector } = files.weights else { panic!("not imported") };
    fs::rename(decoder, into.join("decoder.gguf")).unwrap();
    fs::rename(projector, into.join("projector.gguf")).unwrap();
}
