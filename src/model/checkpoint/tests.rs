use std::fs;

use serde_json::{Value, json};

use super::{config::Quantisation, *};
use crate::{
    model::{ImageFacts, Lfm2Images},
    picture::Filter,
    testing::{fixture, published_models},
};

fn listing(folder: &Path) -> Vec<StoredTensor> {
    let stored = |line: &str| {
        let [name, dtype, shape] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let shape = shape.split(',').map(|side| side.parse().unwrap()).collect();
        StoredTensor {
            name: name.into(),
            dtype: serde_json::from_value(json!(dtype)).unwrap(),
            shape,
            shard: 0,
            offset: 0,
        }
    };
    fs::read_to_string(folder.join("tensors.tsv")).unwrap().lines().map(stored).collect()
}

fn tiny() -> (Value, Vec<StoredTensor>) {
    let folder = fixture("lfm2-plain");
    (
        json::read(&folder.join("config.json")).unwrap(),
        shard::list(&folder.join("model.safetensors"), 0).unwrap(),
    )
}

fn resolve(config: &Value) -> anyhow::Result<CheckpointConfig> {
    CheckpointConfig::resolve(config, &Value::Null, &Value::Null)
}

#[test]
#[cfg_attr(not(has = "models"), ignore = "needs published models' small files in ../shared/models")]
fn published_configs_resolve_to_their_real_sizes() {
    let models = published_models();
    let small = (1024, 4608, vec![2, 5, 8, 10, 12, 14], 65_536, (768, 3072, 12, 12));
    let medium = (2048, 8192, vec![2, 5, 8, 10, 12, 14], 65_536, (1152, 4304, 27, 16));
    let large = (2048, 10_752, vec![2, 5, 9, 13, 17, 21, 24, 27], 128_000, (1152, 4304, 27, 16));
    let defaults = Lfm2Images::defaults(32);
    let first = Lfm2Images { filter: Filter::Bicubic, thumbnail: false, ..defaults };
    let bicubic = Lfm2Images { filter: Filter::Bicubic, min_tiles: 1, ..defaults };
    for (name, sizes, projection, images) in [
        ("LFM2-VL-450M", &small, (Some(2560), true), &first),
        ("LFM2.5-VL-450M", &small, (Some(2048), false), &defaults),
        ("LFM2.5-VL-1.6B", &medium, (Some(2048), false), &defaults),
        ("LFM2.5-VL-3B", &large, (Some(2048), false), &bicubic),
        ("LFM2.5-VL-3B-MLX-4bit", &large, (Some(2048), false), &bicubic),
    ] {
        let config = CheckpointConfig::read(&models.join(name)).unwrap();
        let CheckpointConfig { decoder: text, tower, projector, .. } = &config;
        let attending = (0..text.layers.len()).filter(|&at| text.layers[at] == Layer::Attention).collect();
        let tower_sizes = (tower.width, tower.mlp_width, tower.layers, tower.heads);
        assert_eq!(&(text.width, text.mlp_width, attending, text.vocabulary, tower_sizes), sizes, "{name}");
        assert_eq!((text.kv_heads, text.head_size, text.conv_kernel, text.tied), (8, 64, 3, true), "{name}");
        assert_eq!((text.norm_eps, text.rope_base, tower.norm_eps), (1e-5, 1e6, 1e-6), "{name}");
        assert_eq!((projector.hidden, projector.norm), projection, "{name}");
        assert_eq!(config.images, ImageFacts::Lfm2(images.clone()), "{name}");
        assert_eq!(
            config.quantisation,
            name.ends_with("4bit").then_some(Quantisation { bits: 4, group: 64 })
        );
    }
    let smol = CheckpointConfig::read(&models.join("SmolVLM-256M-Instruct")).unwrap();
    assert_eq!(smol.images, ImageFacts::Idefics3 { tile: 512, tile_tokens: 64, longest_edge: 2048 });
}

#[test]
#[cfg_attr(not(has = "models"), ignore = "needs published models' small files in ../shared/models")]
fn every_published_tensor_has_its_place() {
    let models = published_models();
    let folders = fs::read_dir(&models).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|folder| folder.join("tensors.tsv").exists()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        // This conversion has only a tensor list, so it borrows the original's config.
        let original = folder.to_str().unwrap().strip_suffix("-MLX-8bit").map(Path::new);
        let mut config = CheckpointConfig::read(original.unwrap_or(&folder)).unwrap();
        config.quantisation = config.quantisation.or(original.map(|_| Quantisation { bits: 8, group: 64 }));
        let stored = listing(&folder);
        let count = stored.len();
        assert_eq!(config.match_tensors(stored).unwrap().len(), count, "{}", folder.display());
    }
}

#[test]
fn unused_tensors_are_skipped_and_unknown_ones_refused() {
    let (config, stored) = tiny();
    let config = resolve(&config).unwrap();
    let with = |name: &str| {
        let extra = StoredTensor { name: name.into(), ..stored[0].clone() };
        config
            .match_tensors(stored.iter().cloned().chain([extra]).collect())
            .map(|tensors| tensors.len())
            .ok()
    };
    for name in ["multi_modal_projector.layer_norm.weight", "lm_head.weight", "vision_tower.head.probe"] {
        assert_eq!(with(name), Some(stored.len()), "{name}");
    }
    for name in ["model.language_model.layers.0.conv.conv.bias", "audio.weight", &stored[1].name] {
        assert_eq!(with(name), None, "{name}");
    }
}

#[test]
fn a_tower_saved_without_its_inner_name_is_the_same() {
    let (config, mut stored) = tiny();
    let config = resolve(&config).unwrap();
    let names = |stored| config.match_tensors(stored).unwrap().into_keys().collect::<Vec<_>>();
    let published = names(stored.clone());
    stored.iter_mut().for_each(|tensor| tensor.name = tensor.name.replace("vision_model.", ""));
    assert_eq!(names(stored), published);
}

#[test]
fn older_spellings_are_understood() {
    let (mut config, stored) = tiny();
    let current = resolve(&config).unwrap();
    config["model_type"] = json!("lfm2-vl");
    config["text_config"]["layer_types"] = Value::Null;
    config["text_config"]["full_attn_idxs"] = json!([2]);
    assert_eq!(resolve(&config).unwrap(), current);

    config["vision_feature_layer"] = json!(-2);
    let shallower = resolve(&config).unwrap();
    assert_eq!(shallower.tower.layers, 2);
    assert_eq!(shallower.match_tensors(stored.clone()).unwrap().len(), stored.len() - 16);
}

#[test]
fn no_value_of_any_setting_causes_a_panic() {
    let (clean, stored) = tiny();
    let mut refusals = 0;
    for object in ["", "/text_config", "/vision_config"] {
        for key in clean.pointer(object).unwrap().as_object().unwrap().keys() {
            for value in
                [json!(0), json!(-1), json!(u32::MAX), json!(1e300), json!("x"), json!([]), Value::Null]
            {
                let mut config = clean.clone();
                config.pointer_mut(object).unwrap()[key] = value;
                refusals +=
                    usize::from(resolve(&config).and_then(|it| it.match_tensors(stored.clone())).is_err());
            }
        }
    }
    assert!(refusals > 100, "{refusals}");
}
