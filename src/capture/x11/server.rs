//! A connection, what its server can do, and its displays.

use x11rb::{
    connection::{Connection, RequestConnection},
    protocol::{
        composite::{self, ConnectionExt as _},
        damage::{self, ConnectionExt as _},
        randr::{self, ConnectionExt as _, NotifyMask},
        shape,
        shm::{self, ConnectionExt as _},
        xfixes::{self, ConnectionExt as _},
        xproto::{ChangeWindowAttributesAux, ConnectionExt as _, EventMask, Visualid, Window},
    },
    rust_connection::RustConnection,
};

use super::{
    error::{Error, unless_gone},
    rect,
    socket::Socket,
};
use crate::{capture::Display, picture::Rect};

x11rb::atom_manager! {
    pub Atoms: AtomsCookie { UTF8_STRING, WM_STATE, _NET_WM_NAME, _NET_WM_STATE, _NET_WM_STATE_HIDDEN, }
}

pub struct Server {
    pub x: RustConnection<Socket>,
    pub root: Window,
    pub root_visual: Visualid,
    pub atoms: Atoms,
    pub composite: bool,
    pub damage: bool,
    pub shape: bool,
    pub shared_memory: bool,
    /// Whether this is XWayland, whose root window is black because the compositor draws the desktop.
    pub xwayland: bool,
    monitors: bool,
}

impl Server {
    pub fn greet(socket: Socket) -> Result<Self, Error> {
        let screen = socket.screen;
        let x = socket.handshake()?;
        let has = |name| x.extension_information(name).map(|found| found.is_some());
        // An extension serves a client only after they have agreed on a version.
        let composite = has(composite::X11_EXTENSION_NAME)?
            && x.composite_query_version(0, 4)?.reply().map(|v| (v.major_version, v.minor_version))?
                >= (0, 2);
        let damage = has(damage::X11_EXTENSION_NAME)?
            && has(xfixes::X11_EXTENSION_NAME)?
            && x.xfixes_query_version(2, 0)?.reply()?.major_version >= 2
            && x.damage_query_version(1, 1)?.reply()?.major_version >= 1;
        // Only DAMAGE can tell when a window's off-screen storage holds its own pixels.
        let composite = composite && damage;
        let monitors = has(randr::X11_EXTENSION_NAME)?
            && x.randr_query_version(1, 5)?.reply().map(|v| (v.major_version, v.minor_version))? >= (1, 5);
        let shared_memory = has(shm::X11_EXTENSION_NAME)?
            && unless_gone(x.shm_query_version()?.reply())?
                .is_some_and(|v| (v.major_version, v.minor_version) >= (1, 2));
        let (shape, xwayland) = (has(shape::X11_EXTENSION_NAME)?, has("XWAYLAND")?);
        let atoms = Atoms::new(&x)?.reply()?;
        let (root, root_visual) = (x.setup().roots[screen].root, x.setup().roots[screen].root_visual);
        if monitors {
            let changes = NotifyMask::SCREEN_CHANGE | NotifyMask::CRTC_CHANGE | NotifyMask::OUTPUT_CHANGE;
            x.randr_select_input(root, changes)?;
        }
        let mut server =
            Self { x, root, root_visual, atoms, composite, damage, shape, shared_memory, xwayland, monitors };
        server.listen(root, EventMask::STRUCTURE_NOTIFY)?;
        // An XWayland without the extension names its outputs after itself.
        server.xwayland |= server.displays()?.iter().any(|display| display.name.starts_with("XWAYLAND"));
        Ok(server)
    }

    /// Replaces the events that we get from a window.
    pub fn listen(&self, window: Window, events: EventMask) -> Result<(), Error> {
        self.x
            .change_window_attributes(window, &ChangeWindowAttributesAux::new().event_mask(events))?
            .ignore_error();
        Ok(())
    }

    /// The root window's present size; the connection's set-up knows only its first.
    pub fn desktop(&self) -> Result<Rect, Error> {
        let root = self.x.get_geometry(self.root)?.reply()?;
        Ok(rect(0, 0, root.width, root.height))
    }

    /// RandR's monitors, or else the whole desktop as one display.
    pub fn displays(&self) -> Result<Vec<Display>, Error> {
        let monitors = if self.monitors {
            self.x.randr_get_monitors(self.root, true)?.reply()?.monitors
        } else {
            Vec::new()
        };
        if monitors.is_empty() {
            return Ok(vec![Display {
                number: 1,
                name: "screen".into(),
                bounds: self.desktop()?,
                main: true,
            }]);
        }
        let main = monitors.iter().position(|monitor| monitor.primary).unwrap_or(0);
        let displays = monitors.iter().enumerate().map(|(index, monitor)| {
            Ok(Display {
                number: index as u32 + 1,
                name: String::from_utf8_lossy(&self.x.get_atom_name(monitor.name)?.reply()?.name)
                    .into_owned(),
                bounds: rect(monitor.x, monitor.y, monitor.width, monitor.height),
                main: index == main,
            })
        });
        displays.collect()
    }
}
