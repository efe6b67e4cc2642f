//! Memory that the X server writes and we read.

#![allow(unsafe_code)]

use std::{fs::File, io};

use memmap2::Mmap;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

/// Returns the file to send to the server, and our view of it. Read the view only between the
/// reply to one request that fills it and the next such request.
pub fn allocate(bytes: usize) -> io::Result<(File, Mmap)> {
    let file = File::from(memfd_create("glanced-capture", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.set_len(bytes as u64)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    // SAFETY: the seal keeps the file from shrinking under the map. Its only other holder is the X
    // server, which writes to it only during a request, while we wait and hold no reference.
    let view = unsafe { Mmap::map(&file)? };
    Ok((file, view))
}
