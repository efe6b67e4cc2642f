//! Qwen's vision tower and projector, through mtmd.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    path::Path,
    ptr::{self, NonNull},
    rc::Rc,
    slice,
    sync::Arc,
};

use llama_cpp_sys_2 as sys;
use tokio_util::sync::CancellationToken;

use crate::{
    engine::{
        EngineError, Features,
        llama::{backend, model::Model},
    },
    limits,
    model::ModelError,
    picture::Picture,
};

/// How often a run checks for cancellation. This is about one layer of the tower.
const NODES_BETWEEN_CHECKS: u32 = 32;

pub struct Mtmd {
    raw: NonNull<sys::mtmd_context>,
    /// The side of the square of pixels that one image token covers.
    token_side: u32,
    interrupt: Rc<Interrupt>,
    model: Arc<Model>,
}

#[derive(Default)]
struct Interrupt {
    cancel: RefCell<CancellationToken>,
    nodes: Cell<u32>,
}

impl Mtmd {
    pub fn load(path: &Path, model: Arc<Model>, token_side: u32, threads: i32) -> Result<Self, ModelError> {
        let on_gpu = backend::gpu().is_some();
        let interrupt = Rc::<Interrupt>::default();
        // SAFETY: this only fills in a struct.
        let mut params = unsafe { sys::mtmd_context_params_default() };
        params.use_gpu = on_gpu;
        params.n_threads = threads;
        params.flash_attn_type = backend::flash_attention();
        params.print_timings = false;
        params.warmup = false;
        // mtmd always preprocesses. These bounds make it leave our views as they are.
        params.image_min_tokens = 1;
        params.image_max_tokens = limits::IMAGE_TOKENS.most as i32;
        // Only a CPU run can be cancelled. A GPU finishes a view sooner than it could be stopped.
        if !on_gpu {
            params.cb_eval = Some(eval_callback);
            params.cb_eval_user_data = Rc::as_ptr(&interrupt).cast_mut().cast();
        }
        let file = backend::c_path(path)?;
        // SAFETY: the tower keeps the model and the interrupt alive. The call returns null on failure.
        let raw = unsafe { sys::mtmd_init_from_file(file.as_ptr(), model.as_ptr(), params) };
        let raw = NonNull::new(raw).ok_or_else(|| backend::unloadable(path))?;
        Ok(Self { raw, token_side: token_side.max(1), interrupt, model })
    }

    pub fn encode(
        &mut self,
        view: &Picture,
        cancel: &CancellationToken,
    ) -> Result<Option<Features>, EngineError> {
        let grid = (view.width() / self.token_side, view.height() / self.token_side);
        let tokens = grid.0 as usize * grid.1 as usize;
        let chunks = self.preprocess(view)?;
        let chunk = chunks.first_image().filter(|&(_, length)| length == tokens && tokens > 0);
        let (chunk, _) = chunk.ok_or_else(|| EngineError(format!("the tower cannot take a {view:?}")))?;
        self.interrupt.cancel.replace(cancel.clone());
        // A pause keeps ggml from fusing two nodes, so for equal results every run must pause at the same
        // ones.
        self.interrupt.nodes.set(0);
        // SAFETY: the chunk came from this context, and `chunks` keeps it alive.
        let code = unsafe { sys::mtmd_encode_chunk(self.raw.as_ptr(), chunk) };
        // An interrupted run reports success, and leaves garbage.
        if cancel.is_cancelled() {
            return Ok(None);
        }
        if code != 0 {
            return Err(EngineError(format!("encoding failed: {}", backend::take_error())));
        }
        // SAFETY: mtmd.h gives this length for the output of the chunk that was just encoded.
        let rows = unsafe {
            slice::from_raw_parts(
                sys::mtmd_get_output_embd(self.raw.as_ptr()),
                tokens * self.model.input_width(),
            )
        };
        Ok(Some(Features { grid, rows: rows.to_vec() }))
    }

    fn preprocess(&self, view: &Picture) -> Result<Chunks, EngineError> {
        // SAFETY: a picture holds three bytes a pixel, which the bitmap copies. The bitmap is freed
        // only after the one call that reads it.
        unsafe {
            let chunks = Chunks(sys::mtmd_input_chunks_init());
            let bitmap = sys::mtmd_bitmap_init(view.width(), view.height(), view.rgb().as_ptr());
            let part = sys::mtmd_input_part { text: ptr::null(), bitmap };
            let code =
                sys::mtmd_tokenize_from_parts(self.raw.as_ptr(), chunks.0, &ptr::from_ref(&part), 1, false);
            sys::mtmd_bitmap_free(bitmap);
            if code != 0 {
                return Err(EngineError(format!("preprocessing failed: {}", backend::take_error())));
            }
            Ok(chunks)
        }
    }
}

impl Drop for Mtmd {
    fn drop(&mut self) {
        // SAFETY: it was made in `load`, and nothing else points to it.
        unsafe { sys::mtmd_free(self.raw.as_ptr()) }
    }
}

/// ggml calls this with `asking` to learn whether to pause after a node, then at a pause whether to go on.
unsafe extern "C" fn eval_callback(_: *mut sys::ggml_tensor, asking: bool, interrupt: *mut c_void) -> bool {
    // SAFETY: this is the tower's `Interrupt`, and ggml calls back on the thread that called it.
    let interrupt = unsafe { &*interrupt.cast::<Interrupt>() };
    if asking {
        interrupt.nodes.set(interrupt.nodes.get() + 1);
        return interrupt.nodes.get().is_multiple_of(NODES_BETWEEN_CHECKS);
    }
    !interrupt.cancel.borrow().is_cancelled()
}

struct Chunks(*mut sys::mtmd_input_chunks);

impl Chunks {
    /// Returns the image's chunk and its token count, skipping the text chunks that mtmd puts round it.
    fn first_image(&self) -> Option<(*const sys::mtmd_input_chunk, usize)> {
        // SAFETY: the list is alive, and each index is below its size.
        unsafe {
            (0..sys::mtmd_input_chunks_size(self.0))
                .map(|index| sys::mtmd_input_chunks_get(self.0, index))
                .find(|&chunk| sys::mtmd_input_chunk_get_type(chunk) == sys::MTMD_INPUT_CHUNK_TYPE_IMAGE)
                .map(|chunk| (chunk, sys::mtmd_input_chunk_get_n_tokens(chunk)))
        }
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        // SAFETY: it was made by `mtmd_input_chunks_init`, and nothing else points to it.
        unsafe { sys::mtmd_input_chunks_free(self.0) }
    }
}
