//! What becomes of freed memory.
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

/// glibc gives large blocks back at once. Beside a GPU, faulting them in again for each picture
/// and each row of logits takes as long as the work on them.
pub fn keep_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointers, and is thread-safe.
    unsafe {
        // The largest that glibc allows.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}
