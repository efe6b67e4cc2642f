//! A video stream of libpipewire. The library is loaded at run time, so that glanced starts without it.
#![allow(unsafe_code)]

mod ffi;

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    os::fd::{IntoRawFd, OwnedFd},
    ptr::{null, null_mut},
    slice,
    sync::LazyLock,
    time::Duration,
};

use self::ffi::{Events, Hook, Library, PodHeader, SpaBuffer};
use super::{
    pod::{self, Format},
    receiver::{Buffer, Receiver},
};
use crate::picture::Rect;

static EVENTS: Events = Events::new(state_changed, param_changed, process);

pub fn library() -> Result<&'static Library, String> {
    static LOADED: LazyLock<Result<Library, String>> =
        LazyLock::new(|| Library::load().map_err(|it| it.to_string()));
    LOADED.as_ref().map_err(Clone::clone)
}

/// A stream, with the thread on which its callbacks run. Any pointer is null until its object is made.
pub struct Stream {
    thread: *mut c_void,
    context: *mut c_void,
    /// From `Box::into_raw`. While the thread runs, only the callbacks touch it.
    listener: *mut Listener,
}

struct Listener {
    library: &'static Library,
    stream: *mut c_void,
    hook: Hook,
    receiver: Receiver,
}

// SAFETY: PipeWire's objects may be made and destroyed on any thread while their own is stopped.
unsafe impl Send for Stream {}

impl Stream {
    pub fn connect(
        library: &'static Library,
        remote: OwnedFd,
        node: u32,
        interval: Duration,
        receiver: Receiver,
    ) -> Result<Self, &'static str> {
        let listener = Box::into_raw(Box::new(Listener {
            library,
            stream: null_mut(),
            hook: Hook::default(),
            receiver,
        }));
        let mut this = Self { thread: null_mut(), context: null_mut(), listener };
        let made = |object: *mut c_void| {
            if object.is_null() { Err("PipeWire cannot be reached") } else { Ok(object) }
        };
        let offer = pod::offer(interval);
        // SAFETY: each object is checked before it is used, and the thread starts last, so nothing else touches
        // them. PipeWire takes over the descriptor and the properties, and copies the offer. The listener
        // outlives the stream.
        let has_started = unsafe {
            this.thread = made((library.pw_thread_loop_new)(c"pipewire".as_ptr(), null()))?;
            this.context = made((library.pw_context_new)(
                (library.pw_thread_loop_get_loop)(this.thread),
                null_mut(),
                0,
            ))?;
            let core =
                made((library.pw_context_connect_fd)(this.context, remote.into_raw_fd(), null_mut(), 0))?;
            let properties = c"media.type=Video media.category=Capture media.role=Screen";
            let properties = (library.pw_properties_new_string)(properties.as_ptr());
            let stream = made((library.pw_stream_new)(core, c"glanced".as_ptr(), properties))?;
            (*listener).stream = stream;
            (library.pw_stream_add_listener)(stream, &raw mut (*listener).hook, &EVENTS, listener.cast());
            let offers = [offer.as_ptr()];
            (library.pw_stream_connect)(stream, ffi::INPUT, node, ffi::CONNECT_FLAGS, offers.as_ptr(), 1) >= 0
                && (library.pw_thread_loop_start)(this.thread) >= 0
        };
        if has_started { Ok(this) } else { Err("PipeWire refuses the stream") }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the thread stops first, so no callback runs elsewhere. Each object that was made is destroyed
        // once, before the one that it was made from, and the listener last. The context disconnects its core.
        unsafe {
            let library = (*self.listener).library;
            let steps = [
                (library.pw_thread_loop_stop, self.thread),
                (library.pw_stream_destroy, (*self.listener).stream),
                (library.pw_context_destroy, self.context),
                (library.pw_thread_loop_destroy, self.thread),
            ];
            steps.into_iter().filter(|(_, object)| !object.is_null()).for_each(|(step, object)| step(object));
            drop(Box::from_raw(self.listener));
        }
    }
}

unsafe extern "C" fn state_changed(data: *mut c_void, old: c_int, new: c_int, error: *const c_char) {
    // SAFETY: `data` is the listener, and no other reference to its receiver is alive during a callback.
    let receiver = unsafe { &mut (*data.cast::<Listener>()).receiver };
    match new {
        ffi::ERROR if !error.is_null() => {
            // SAFETY: an error that is not null is a C string.
            let error = unsafe { CStr::from_ptr(error) };
            receiver.end(error.to_string_lossy().into_owned());
        }
        ffi::ERROR | ffi::UNCONNECTED => receiver.end("PipeWire has ended the stream".to_owned()),
        _ if old == ffi::STREAMING => receiver.pause(),
        _ => {}
    }
}

unsafe extern "C" fn param_changed(data: *mut c_void, id: u32, param: *const PodHeader) {
    if id != pod::PARAM_FORMAT || param.is_null() {
        return;
    }
    let (listener, needs) = (data.cast::<Listener>(), pod::buffer_needs());
    // SAFETY: `data` is the listener. A POD is aligned, and its body follows its header. PipeWire copies the needs.
    unsafe {
        (*listener).receiver.format =
            Format::parse(slice::from_raw_parts(param.add(1).cast(), (*param).size as usize / 4));
        let needs = needs.each_ref().map(|pod| pod.as_ptr());
        ((*listener).library.pw_stream_update_params)((*listener).stream, needs.as_ptr(), needs.len() as u32);
    }
}

unsafe extern "C" fn process(data: *mut c_void) {
    let listener = data.cast::<Listener>();
    // SAFETY: `data` is the listener. A buffer is valid, and ours alone, from its dequeuing to its queuing.
    unsafe {
        let (library, stream) = ((*listener).library, (*listener).stream);
        while let Some(taken) = (library.pw_stream_dequeue_buffer)(stream).as_mut() {
            if let Some(buffer) = taken.buffer.as_ref().and_then(|buffer| contents(buffer)) {
                (*listener).receiver.frame(&buffer);
            }
            (library.pw_stream_queue_buffer)(stream, taken);
        }
    }
}

/// The pixels of a buffer, unless it holds none, as when only the pointer has moved.
///
/// # Safety
/// The buffer must be one that PipeWire has mapped and handed over.
unsafe fn contents(buffer: &SpaBuffer) -> Option<Buffer<'_>> {
    // SAFETY: the arrays have the lengths that the buffer gives, `data` has `max_size` bytes, and a meta is read
    // only if it is as large as its type.
    unsafe {
        let plane = buffer.datas.as_ref().filter(|plane| buffer.n_datas > 0 && !plane.data.is_null())?;
        let chunk =
            plane.chunk.as_ref().filter(|chunk| chunk.size > 0 && chunk.flags & ffi::CHUNK_CORRUPTED == 0)?;
        let words = |kind| {
            let mut metas = (0..buffer.n_metas as usize).map(|at| &*buffer.metas.add(at));
            let meta = metas.find(|meta| meta.kind == kind && meta.size >= 16 && !meta.data.is_null())?;
            Some(meta.data.cast::<[u32; 4]>().read_unaligned())
        };
        if words(pod::META_HEADER).is_some_and(|[flags, ..]| flags & ffi::HEADER_CORRUPTED != 0) {
            return None;
        }
        Some(Buffer {
            bytes: slice::from_raw_parts(plane.data, plane.max_size as usize).get(chunk.offset as usize..)?,
            row_bytes: chunk.stride.try_into().ok()?,
            crop: words(pod::META_CROP).map(|[x, y, width, height]| Rect {
                x: x as i32,
                y: y as i32,
                width,
                height,
            }),
        })
    }
}
