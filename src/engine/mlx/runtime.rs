//! MLX's process-wide state: its device, and the memory that it keeps for reuse.

use mlx_rs::{Device, DeviceType, error::Result, memory};

/// The limit on MLX's cache of freed buffers, which by default may fill most of the machine's memory.
const SPARE_BUFFER_BYTES: usize = 256 << 20;

/// Hands MLX's spare buffers back to the system when it is dropped.
pub struct Runtime {
    pub on_gpu: bool,
}

impl Runtime {
    pub fn start() -> Result<Self> {
        memory::set_cache_limit(SPARE_BUFFER_BYTES)?;
        Ok(Self { on_gpu: matches!(Device::try_default()?.get_type()?, DeviceType::Gpu) })
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Err(error) = with_autorelease_pool(memory::clear_cache) {
            tracing::warn!("MLX could not free its spare buffers: {}", error.what());
        }
    }
}

/// Frees the Objective-C temporaries that Metal makes during `work`. Without a pool they would last
/// as long as the thread.
pub fn with_autorelease_pool<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "macos")]
    let work = || objc2::rc::autoreleasepool(|_| work());
    work()
}
