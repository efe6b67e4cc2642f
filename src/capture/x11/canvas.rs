//! The window being read, or the root: keeps its pixels readable and learns where they change.

use std::collections::HashMap;

use x11rb::{
    NONE,
    connection::Connection,
    protocol::{
        composite::{ConnectionExt as _, Redirect},
        damage::{ConnectionExt as _, Damage, ReportLevel},
        xfixes::{ConnectionExt as _, Region},
        xproto::{ConnectionExt as _, ExposeEvent, Window},
    },
};

use super::{
    error::{Error, unless_gone},
    geometry, rect, rects,
    server::Server,
    windows,
};
use crate::picture::Rect;

pub struct Canvas {
    pub window: Window,
    /// Whether the server keeps the window's pixels off screen, where nothing covers them.
    pub redirected: bool,
    /// What the server has asked the program to draw, and nothing has drawn yet. The server fills
    /// new off-screen storage from the screen, so these parts may hold other windows' pixels.
    pub unpainted: Vec<Rect>,
    /// With a region into which it is emptied.
    damage: Option<(Damage, Region)>,
    /// The window and those inside it, each with its corner.
    family: HashMap<Window, (i32, i32)>,
}

impl Canvas {
    pub fn attach(server: &Server, window: Window) -> Result<Self, Error> {
        let x = &server.x;
        let redirected = server.composite && window != server.root;
        let mut canvas =
            Self { window, redirected, unpainted: Vec::new(), damage: None, family: HashMap::new() };
        canvas.find_family(server)?;
        if server.damage {
            let (damage, region) = (x.generate_id()?, x.generate_id()?);
            // At this level the server sums up the damage itself, however rarely we ask.
            x.damage_create(damage, window, ReportLevel::NON_EMPTY)?.check()?;
            x.xfixes_create_region(region, &[])?;
            // It starts out covering the window, which must not count as painting.
            x.damage_subtract(damage, NONE, NONE)?;
            canvas.damage = Some((damage, region));
        }
        if redirected {
            x.composite_redirect_window(window, Redirect::AUTOMATIC)?;
        }
        Ok(canvas)
    }

    /// Harmless if the window has gone, and taken some of this with it.
    pub fn detach(self, server: &Server) -> Result<(), Error> {
        if let Some((damage, region)) = self.damage {
            server.x.damage_destroy(damage)?.ignore_error();
            server.x.xfixes_destroy_region(region)?;
        }
        if self.redirected {
            server.x.composite_unredirect_window(self.window, Redirect::AUTOMATIC)?.ignore_error();
        }
        Ok(server.x.flush()?)
    }

    pub fn find_family(&mut self, server: &Server) -> Result<(), Error> {
        self.family.clear();
        if self.window == server.root || !server.damage {
            return Ok(());
        }
        let mut level = vec![self.window];
        while !level.is_empty() {
            let mut queries = Vec::new();
            for id in level.drain(..) {
                server.listen(id, windows::events())?;
                queries.push((
                    id,
                    server.x.translate_coordinates(id, self.window, 0, 0)?,
                    server.x.query_tree(id)?,
                ));
            }
            for (id, corner, tree) in queries {
                if let (Some(corner), Some(tree)) = (unless_gone(corner.reply())?, unless_gone(tree.reply())?)
                {
                    self.family.insert(id, (corner.dst_x.into(), corner.dst_y.into()));
                    level.extend(tree.children);
                }
            }
        }
        Ok(())
    }

    /// What was drawn since the last call, or `None` if the server cannot tell. The server hands it
    /// over and forgets it in one step, so whatever is drawn later is in the next call's answer.
    pub fn take_damage(&self, server: &Server) -> Result<Option<Vec<Rect>>, Error> {
        let Some((damage, region)) = self.damage else { return Ok(None) };
        let emptied = server.x.damage_subtract(damage, NONE, region)?;
        let drawn = server.x.xfixes_fetch_region(region)?.reply()?;
        emptied.check()?;
        Ok(Some(rects(&drawn.rectangles)))
    }

    /// Returns whether the event concerns this window.
    pub fn expose(&mut self, event: &ExposeEvent) -> bool {
        let Some(&corner) = self.family.get(&event.window) else { return false };
        let exposed = geometry::shift(rect(event.x, event.y, event.width, event.height), corner);
        // Keeping the parts apart bounds their number when a program never draws.
        self.unpainted.extend(geometry::subtract(vec![exposed], &self.unpainted));
        true
    }

    pub fn paint(&mut self, drawn: &[Rect]) {
        self.unpainted = geometry::subtract(std::mem::take(&mut self.unpainted), drawn);
    }
}
