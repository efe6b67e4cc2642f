//! Giving freed memory back to the system.
#![allow(unsafe_code)]

/// glibc keeps what is freed in the middle of its heaps, which after a model is hundreds of
/// megabytes. Other allocators return it by themselves.
pub fn return_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointers, and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}
