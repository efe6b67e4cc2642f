//! llama.cpp's process-wide state: start-up, logging and devices.
#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    env,
    ffi::{CStr, CString, c_char, c_void},
    mem::ManuallyDrop,
    os::unix::ffi::OsStrExt,
    path::Path,
    ptr::{self, NonNull},
    sync::{Once, OnceLock},
};

use libloading::Library;
use llama_cpp_sys_2 as sys;

use crate::model::ModelError;

thread_local! {
    /// The reason for the last failure. llama.cpp's C functions return only null or a code, and log the rest.
    static LOGGED_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The environment variable in which llama.cpp looks for the path of a back end to load.
const LIBRARY_VARIABLE: &str = "GGML_BACKEND_PATH";

/// The message to show if `LIBRARY_VARIABLE` is set and there is still no GPU.
static LIBRARY_ERROR: OnceLock<Option<String>> = OnceLock::new();

/// Sends llama.cpp's log to ours. This is all that its tokenizer needs.
pub fn capture_log() {
    static CAPTURED: Once = Once::new();
    // SAFETY: `log` ignores its user data, and `Once` keeps these calls from racing.
    CAPTURED.call_once(|| unsafe {
        sys::llama_log_set(Some(log), ptr::null_mut());
        sys::mtmd_log_set(Some(log), ptr::null_mut());
    });
}

/// Sets up every device, which on a Mac compiles all of llama.cpp's Metal kernels.
pub fn start() {
    capture_log();
    LIBRARY_ERROR.get_or_init(|| {
        // With residency sets, ggml wakes a thread every 5 ms until the process ends, even with no model.
        if cfg!(target_os = "macos") {
            // SAFETY: Rust's readers of the environment take the same lock as this call. For those in
            // C it adds no risk, as ggml itself calls `setenv` while it sets Metal up, just below.
            unsafe { env::set_var("GGML_METAL_NO_RESIDENCY", "1") };
        }
        // SAFETY: `OnceLock` keeps this call from racing.
        unsafe { sys::llama_backend_init() };
        // `ggml_backend_load_all` would also load whatever lies in the current folder.
        let path = env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty())?;
        let cause =
            load_library(Path::new(&path)).map_or_else(|error| format!("{error:#}"), |()| take_error());
        Some(format!("the library that {LIBRARY_VARIABLE} names gave no GPU: {cause}"))
    });
}

fn load_library(path: &Path) -> anyhow::Result<()> {
    type SetLog = unsafe extern "C" fn(sys::ggml_log_callback, *mut c_void);
    // SAFETY: the user vouches for the library, and `SetLog` is as ggml.h declares it. The library
    // is never closed, so the callback stays in place. `ggml_backend_load` logs its failures.
    unsafe {
        // The library has its own copy of ggml's core, which would write to stderr at every token.
        let library = ManuallyDrop::new(Library::new(path)?);
        library.get::<SetLog>(b"ggml_log_set")?(Some(log), ptr::null_mut());
        sys::ggml_backend_load(c_path(path)?.as_ptr());
    }
    Ok(())
}

unsafe extern "C" fn log(level: sys::ggml_log_level, message: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a C string that lives for this call.
    let message = unsafe { text(message) };
    let message = message.trim();
    tracing::trace!(target: "llama.cpp", "{message}");
    if level == sys::GGML_LOG_LEVEL_ERROR {
        // The first error is the cause, and later ones only report it upwards.
        LOGGED_ERROR.with_borrow_mut(|error| _ = error.get_or_insert_with(|| message.to_owned()));
    }
}

/// Why the last failed call on this thread failed.
pub fn take_error() -> String {
    LOGGED_ERROR.take().unwrap_or_else(|| "llama.cpp gave no reason".to_owned())
}

pub fn unloadable(path: &Path) -> ModelError {
    ModelError::Unusable(format!("cannot load {}: {}", path.display(), take_error()))
}

pub fn c_path(path: &Path) -> Result<CString, ModelError> {
    CString::new(path.as_os_str().as_bytes())
        .map_err(|_| ModelError::Unusable(format!("{} holds a NUL byte", path.display())))
}

/// The GPU that llama.cpp will use, if it has a back end for one that is present.
pub fn gpu() -> Option<NonNull<sys::ggml_backend_device>> {
    let kinds = [sys::GGML_BACKEND_DEVICE_TYPE_GPU, sys::GGML_BACKEND_DEVICE_TYPE_IGPU];
    // SAFETY: the call only searches a list, and returns null or a device that lives as long as the process.
    kinds.into_iter().find_map(|kind| NonNull::new(unsafe { sys::ggml_backend_dev_by_type(kind) }))
}

pub fn gpu_name() -> Option<String> {
    // SAFETY: a device's description lives as long as the device.
    gpu().map(|device| unsafe { text(sys::ggml_backend_dev_description(device.as_ptr())) })
}

/// Chooses the flash attention mode. Forcing it on a GPU that lacks the kernel moves attention to the CPU.
pub fn flash_attention() -> sys::llama_flash_attn_type {
    if gpu().is_some() { sys::LLAMA_FLASH_ATTN_TYPE_AUTO } else { sys::LLAMA_FLASH_ATTN_TYPE_ENABLED }
}

/// Why there is no GPU, where the user has reason to expect one.
pub fn fallback() -> Option<String> {
    let built = [
        ("CUDA", cfg!(feature = "cuda")),
        ("Vulkan", cfg!(feature = "vulkan")),
        ("Metal", cfg!(feature = "metal")),
    ];
    if gpu().is_some() {
        None
    } else if let Some(Some(error)) = LIBRARY_ERROR.get() {
        Some(error.clone())
    } else if let Some((name, _)) = built.into_iter().find(|&(_, is_built)| is_built) {
        Some(format!("this build has {name}, which found no GPU: check the driver"))
    } else {
        let advice = "this machine has an NVIDIA GPU, and this build cannot use it: install the CUDA toolkit and run `make install`";
        Path::new("/dev/nvidiactl").exists().then(|| advice.to_owned())
    }
}

/// The features that the CPU back end was compiled to use, which may be fewer than the CPU has.
pub fn cpu_features() -> Vec<String> {
    static SYSTEM_INFO: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        // SAFETY: the result points into a static buffer that each call rewrites; this is the only call.
        unsafe { text(sys::llama_print_system_info()) }
    });
    let cpu = SYSTEM_INFO.rsplit("CPU :").next().unwrap_or_default();
    // Another back end's features may follow, after its name.
    let entries = cpu.split('|').take_while(|entry| !entry.contains(" : "));
    entries.filter_map(|entry| entry.trim().strip_suffix(" = 1")).map(str::to_owned).collect()
}

/// # Safety
/// `string` must be null or point to a C string.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
