//! The functions and structs of libpipewire 0.3 that a video stream needs.

use std::{
    ffi::{c_char, c_int, c_void},
    ptr::null_mut,
};

pub const INPUT: u32 = 0;
/// AUTOCONNECT, MAP_BUFFERS and DONT_RECONNECT. Without the last, a stream whose node has gone could be linked
/// to a camera.
pub const CONNECT_FLAGS: u32 = 1 | 4 | 128;
pub const ERROR: c_int = -1;
pub const UNCONNECTED: c_int = 0;
pub const STREAMING: c_int = 3;
pub const CHUNK_CORRUPTED: i32 = 1;
pub const HEADER_CORRUPTED: u32 = 2;

type Object = *mut c_void;

macro_rules! library {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Library {
            pub fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of PipeWire's headers, and the library stays loaded for as long
                // as its functions are held. `pw_init` takes null for no arguments.
                unsafe {
                    let loaded = libloading::Library::new("libpipewire-0.3.so.0")?;
                    let library = Self { $($name: *loaded.get(stringify!($name).as_bytes())?,)* _loaded: loaded };
                    (library.pw_init)(null_mut(), null_mut());
                    Ok(library)
                }
            }
        }
    };
}

library! {
    pw_init(*mut c_int, *mut c_void);
    pw_thread_loop_new(*const c_char, *const c_void) -> Object;
    pw_thread_loop_get_loop(Object) -> Object;
    pw_thread_loop_start(Object) -> c_int;
    pw_thread_loop_stop(Object);
    pw_thread_loop_destroy(Object);
    pw_context_new(Object, Object, usize) -> Object;
    pw_context_connect_fd(Object, c_int, Object, usize) -> Object;
    pw_context_destroy(Object);
    pw_properties_new_string(*const c_char) -> Object;
    pw_stream_new(Object, *const c_char, Object) -> Object;
    pw_stream_add_listener(Object, *mut Hook, *const Events, *mut c_void);
    pw_stream_connect(Object, u32, u32, u32, *const *const u64, u32) -> c_int;
    pw_stream_update_params(Object, *const *const u64, u32) -> c_int;
    pw_stream_dequeue_buffer(Object) -> *mut PwBuffer;
    pw_stream_queue_buffer(Object, *mut PwBuffer) -> c_int;
    pw_stream_destroy(Object);
}

/// `spa_hook`, whose fields only PipeWire uses.
#[repr(C)]
#[derive(Default)]
pub struct Hook([usize; 6]);

type StateChanged = unsafe extern "C" fn(*mut c_void, c_int, c_int, *const c_char);
type ParamChanged = unsafe extern "C" fn(*mut c_void, u32, *const PodHeader);
type Callback = unsafe extern "C" fn(*mut c_void);

/// `pw_stream_events`, in its version 0.
#[repr(C)]
pub struct Events {
    version: u32,
    destroy: Option<Callback>,
    state_changed: StateChanged,
    control_info_and_io_changed: [Option<Callback>; 2],
    param_changed: ParamChanged,
    add_and_remove_buffer: [Option<Callback>; 2],
    process: Callback,
    drained: Option<Callback>,
}

impl Events {
    pub const fn new(state_changed: StateChanged, param_changed: ParamChanged, process: Callback) -> Self {
        Self {
            version: 0,
            destroy: None,
            state_changed,
            control_info_and_io_changed: [None; 2],
            param_changed,
            add_and_remove_buffer: [None; 2],
            process,
            drained: None,
        }
    }
}

#[repr(C)]
pub struct PodHeader {
    pub size: u32,
    kind: u32,
}

/// The start of `pw_buffer`.
#[repr(C)]
pub struct PwBuffer {
    pub buffer: *const SpaBuffer,
}

#[repr(C)]
pub struct SpaBuffer {
    pub n_metas: u32,
    pub n_datas: u32,
    pub metas: *const SpaMeta,
    pub datas: *const SpaData,
}

#[repr(C)]
pub struct SpaMeta {
    pub kind: u32,
    pub size: u32,
    pub data: *const u8,
}

#[repr(C)]
pub struct SpaData {
    kind: u32,
    flags: u32,
    fd: i64,
    map_offset: u32,
    pub max_size: u32,
    pub data: *const u8,
    pub chunk: *const SpaChunk,
}

#[repr(C)]
pub struct SpaChunk {
    pub offset: u32,
    pub size: u32,
    pub stride: i32,
    pub flags: i32,
}
