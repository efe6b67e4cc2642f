//! llama.cpp's process-wide state: start-up, logging and devices.
#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_void},
    os::unix::ffi::OsStrExt,
    path::Path,
    ptr,
    sync::Once,
};

use llama_cpp_sys_2 as sys;

use crate::model::ModelError;

thread_local! {
    /// The C interface returns only null or a code, and logs the reason.
    static LOGGED_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn start() {
    static STARTED: Once = Once::new();
    // SAFETY: `log` ignores its user data, and `Once` keeps these calls from racing.
    STARTED.call_once(|| unsafe {
        sys::llama_log_set(Some(log), ptr::null_mut());
        sys::mtmd_log_set(Some(log), ptr::null_mut());
        sys::llama_backend_init();
    });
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

/// The GPU that llama.cpp will use, if this build has a back end for one that is present.
pub fn gpu_name() -> Option<String> {
    [sys::GGML_BACKEND_DEVICE_TYPE_GPU, sys::GGML_BACKEND_DEVICE_TYPE_IGPU].into_iter().find_map(|kind| {
        // SAFETY: devices, and their descriptions, live as long as the process.
        unsafe {
            let device = sys::ggml_backend_dev_by_type(kind);
            (!device.is_null()).then(|| text(sys::ggml_backend_dev_description(device)))
        }
    })
}

/// The features that the CPU back end was compiled to use, which may be fewer than the CPU has.
pub fn cpu_features() -> Vec<String> {
    static SYSTEM_INFO: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        // SAFETY: the result points into a static buffer that each call rewrites; this is the only call.
        unsafe { text(sys::llama_print_system_info()) }
    });
    let cpu = SYSTEM_INFO.rsplit("CPU :").next().unwrap_or_default();
    cpu.split('|').filter_map(|entry| entry.trim().strip_suffix(" = 1")).map(str::to_owned).collect()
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
