//! The GGUF keys of a projector's image settings. Those under `glanced` have no equivalent in llama.cpp.

pub const FILTER: &str = "clip.vision.image_resize_algo";
pub const LONGEST_EDGE: &str = "clip.vision.preproc_image_size";
pub const MAX_TILES: &str = "clip.vision.preproc_max_tiles";
pub const MAX_TOKENS: &str = "glanced.vision.max_tokens";
pub const MERGE: &str = "clip.vision.projector.scale_factor";
pub const MIN_TILES: &str = "clip.vision.preproc_min_tiles";
pub const MIN_TOKENS: &str = "glanced.vision.min_tokens";
pub const THUMBNAIL: &str = "glanced.vision.thumbnail";
pub const TILE: &str = "clip.vision.preproc_tile_size";
pub const TOLERANCE: &str = "clip.vision.preproc_max_pixels_tolerance";
