//! Finds programs' windows in the tree, with or without a window manager.

use x11rb::{
    cookie::Cookie,
    protocol::xproto::{
        Atom, AtomEnum, ConnectionExt as _, EventMask, GetGeometryReply, GetPropertyReply,
        GetWindowAttributesReply, MapState, QueryTreeReply, Visualid, Window, WindowClass,
    },
    rust_connection::RustConnection,
};

use super::{
    error::{Error, unless_gone},
    rect,
    server::Server,
    socket::Socket,
};
use crate::{
    capture::{choose::Candidate, names::Names},
    picture::Rect,
};

/// The deepest search for a program's window. Window managers nest it less deeply.
const DEPTH: usize = 5;
/// The most that is read of a property, in units of four bytes.
const PROPERTY_LENGTH: u32 = 1024;
const WITHDRAWN: u32 = 0;
const ICONIC: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// It bypasses the window manager: a menu, a tooltip, an overlay or some full-screen games.
    Popup,
    /// Neither shown nor minimised, or a single pixel. Toolkits keep many, named after their program.
    Withdrawn,
}

/// A program's window.
#[derive(Clone, Debug)]
pub struct Client {
    pub id: Window,
    pub names: Names,
    pub role: Role,
    pub visible: bool,
    /// Its area on the desktop, without the border.
    pub bounds: Rect,
    pub border: u16,
    pub visual: Visualid,
    /// Its index in [`Windows::frames`].
    pub layer: usize,
}

impl Candidate for Client {
    fn names(&self) -> &Names {
        &self.names
    }

    fn place(&self) -> (u32, Rect) {
        (self.id, self.bounds)
    }
}

pub struct Windows {
    pub clients: Vec<Client>,
    /// The area of each child of the root, from the bottom up; `None` if it is not shown.
    pub frames: Vec<Option<Rect>>,
    /// The id of each of those.
    pub frame_ids: Vec<Window>,
}

impl Windows {
    /// Subscribes to each window before reading it, so any later change comes as an event.
    pub fn scan(server: &Server) -> Result<Self, Error> {
        server.listen(server.root, EventMask::STRUCTURE_NOTIFY | EventMask::SUBSTRUCTURE_NOTIFY)?;
        let tops = server.x.query_tree(server.root)?.reply()?.children;
        let mut frames = vec![None; tops.len()];
        let mut found: Vec<Node> = Vec::new();
        let mut level: Vec<_> = tops.iter().enumerate().map(|(layer, &id)| (id, layer, (0, 0))).collect();
        for depth in 0..DEPTH {
            // All of a level's requests go out before the first reply is awaited.
            let queries: Result<Vec<_>, _> = level.iter().map(|&(id, ..)| Query::send(server, id)).collect();
            let mut below = Vec::new();
            for (query, (_, layer, origin)) in queries?.into_iter().zip(level) {
                let Some(node) = query.receive(server, layer, origin)? else { continue };
                if depth == 0 {
                    frames[layer] = node.shown;
                }
                if !node.managed {
                    let corner = (node.client.bounds.x, node.client.bounds.y);
                    below.extend(node.children.iter().map(|&child| (child, layer, corner)));
                }
                if node.managed || node.client.names != Names::default() {
                    found.push(node);
                }
            }
            level = below;
        }
        // A frame's clients are the windows that the manager has marked, or else its outermost named one.
        found.sort_by_key(|node| (node.client.layer, !node.managed));
        found.dedup_by(|next, kept| next.client.layer == kept.client.layer && !next.managed);
        Ok(Self { clients: found.into_iter().map(|node| node.client).collect(), frames, frame_ids: tops })
    }
}

/// The events wanted from any window. Each subscription replaces the last, so there is one set.
pub fn events() -> EventMask {
    EventMask::SUBSTRUCTURE_NOTIFY | EventMask::PROPERTY_CHANGE | EventMask::EXPOSURE
}

/// The properties that a scan reads.
pub fn properties(server: &Server) -> [Atom; 5] {
    let atoms = &server.atoms;
    [
        atoms._NET_WM_NAME,
        AtomEnum::WM_NAME.into(),
        AtomEnum::WM_CLASS.into(),
        atoms.WM_STATE,
        atoms._NET_WM_STATE,
    ]
}

struct Node {
    client: Client,
    managed: bool,
    /// The window's area, with its border.
    shown: Option<Rect>,
    children: Vec<Window>,
}

type Pending<'a, Reply> = Cookie<'a, RustConnection<Socket>, Reply>;

struct Query<'a> {
    id: Window,
    attributes: Pending<'a, GetWindowAttributesReply>,
    geometry: Pending<'a, GetGeometryReply>,
    tree: Pending<'a, QueryTreeReply>,
    properties: [Pending<'a, GetPropertyReply>; 5],
}

impl<'a> Query<'a> {
    fn send(server: &'a Server, id: Window) -> Result<Self, Error> {
        server.listen(id, events())?;
        let x = &server.x;
        let [a, b, c, d, e] =
            properties(server).map(|name| x.get_property(false, id, name, AtomEnum::ANY, 0, PROPERTY_LENGTH));
        Ok(Self {
            id,
            properties: [a?, b?, c?, d?, e?],
            attributes: x.get_window_attributes(id)?,
            geometry: x.get_geometry(id)?,
            tree: x.query_tree(id)?,
        })
    }

    /// `None` if the window has gone or has no pixels.
    fn receive(self, server: &Server, layer: usize, (left, top): (i32, i32)) -> Result<Option<Node>, Error> {
        let replies = || {
            let [a, b, c, d, e] = self.properties;
            let properties = [a.reply()?, b.reply()?, c.reply()?, d.reply()?, e.reply()?];
            Ok((properties, self.attributes.reply()?, self.geometry.reply()?, self.tree.reply()?))
        };
        let Some((properties, attributes, geometry, tree)) = unless_gone(replies())? else { return Ok(None) };
        if attributes.class == WindowClass::INPUT_ONLY {
            return Ok(None);
        }
        let [title, old_title, class, state, hints] = properties;
        let state = state.value32().and_then(|mut words| words.next()).unwrap_or(WITHDRAWN);
        let hidden =
            hints.value32().is_some_and(|mut all| all.any(|h| h == server.atoms._NET_WM_STATE_HIDDEN));
        let (managed, viewable) = (state != WITHDRAWN, attributes.map_state == MapState::VIEWABLE);
        let names = Names {
            title: text(server, if title.value.is_empty() { &old_title } else { &title }),
            // The instance comes first, then the class.
            apps: text(server, &class).rsplit('\0').filter(|name| !name.is_empty()).map(Into::into).collect(),
        };
        let speck = (geometry.width, geometry.height) == (1, 1);
        let role = match (managed || (viewable && !speck), attributes.override_redirect) {
            (false, _) => Role::Withdrawn,
            (true, true) => Role::Popup,
            (true, false) => Role::Ordinary,
        };
        let (x, y, border) =
            (left + i32::from(geometry.x), top + i32::from(geometry.y), geometry.border_width);
        let bordered = |side: u16| side.saturating_add(border.saturating_mul(2));
        let client = Client {
            id: self.id,
            names,
            role,
            // Compositing managers may leave a minimised window mapped, and its program stops drawing.
            visible: viewable && !hidden && state != ICONIC,
            bounds: rect(x + i32::from(border), y + i32::from(border), geometry.width, geometry.height),
            border,
            visual: attributes.visual,
            layer,
        };
        let shown = viewable.then(|| rect(x, y, bordered(geometry.width), bordered(geometry.height)));
        Ok(Some(Node { client, managed, shown, children: tree.children }))
    }
}

fn text(server: &Server, property: &GetPropertyReply) -> String {
    if property.type_ == server.atoms.UTF8_STRING {
        String::from_utf8_lossy(&property.value).into_owned()
    } else {
        encoding_rs::mem::decode_latin1(&property.value).into_owned()
    }
}
