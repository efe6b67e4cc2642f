//! The window being read, or the root: keeps its pixels readable and learns where they change.

use std::{collections::HashMap, mem, sync::Arc};

use x11rb::{
    NONE,
    connection::{Connection, SequenceNumber},
    protocol::{
        composite::{ConnectionExt as _, Redirect},
        damage::{ConnectionExt as _, Damage, ReportLevel},
        xfixes::{ConnectionExt as _, Region},
        xproto::{ConnectionExt as _, ExposeEvent, Window},
    },
};

use super::{
    error::{Error, unless_gone},
    rect, rects,
    server::Server,
    windows,
};
use crate::{
    capture::{area, changes::Changes},
    picture::Rect,
};

/// A source's claim on the canvas of a window.
pub type Lease = Arc<Window>;

pub struct Canvas {
    window: Window,
    pub lease: Lease,
    /// The request since which the server keeps the window's pixels off screen, where nothing covers them.
    pub redirected_at: Option<SequenceNumber>,
    pub changes: Changes,
    /// Whether a part has been exposed since a grab last looked.
    pub exposed: bool,
    /// Whether `unpainted` has just grown by a part that may have been filled from an excluded window.
    pub may_hold_excluded: bool,
    /// What the server has asked the program to draw, and nothing has drawn yet. The server fills
    /// new off-screen storage from the screen, so these parts may hold other windows' pixels.
    pub unpainted: Vec<Rect>,
    /// The DAMAGE object, and the region into which it is emptied.
    damage: Option<(Damage, Region)>,
    /// The window and those inside it, each with its corner.
    family: HashMap<Window, (i32, i32)>,
}

impl Canvas {
    pub fn attach(server: &Server, window: Window) -> Result<Self, Error> {
        let x = &server.x;
        let mut canvas = Self {
            window,
            lease: Arc::new(window),
            redirected_at: None,
            changes: Changes::new(),
            exposed: false,
            may_hold_excluded: false,
            unpainted: Vec::new(),
            damage: None,
            family: HashMap::new(),
        };
        canvas.find_family(server)?;
        if server.damage {
            let (damage, region) = (x.generate_id()?, x.generate_id()?);
            // At this level the server sums up the damage itself, however rarely we ask.
            x.damage_create(damage, window, ReportLevel::NON_EMPTY)?.check()?;
            x.xfixes_create_region(region, &[])?;
            // The damage starts out covering the window, which must not count as painting.
            x.damage_subtract(damage, NONE, NONE)?;
            canvas.damage = Some((damage, region));
        }
        if server.composite && window != server.root {
            canvas.redirected_at =
                Some(x.composite_redirect_window(window, Redirect::AUTOMATIC)?.sequence_number());
        }
        Ok(canvas)
    }

    /// These requests fail harmlessly if the window has gone, and its resources with it.
    pub fn detach(self, server: &Server) -> Result<(), Error> {
        if let Some((damage, region)) = self.damage {
            server.x.damage_destroy(damage)?.ignore_error();
            server.x.xfixes_destroy_region(region)?;
        }
        if self.redirected_at.is_some() {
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
        let exposed = rect(event.x, event.y, event.width, event.height).shift(corner);
        // Keeping the parts apart bounds their number when a program never draws.
        self.unpainted.extend(area::subtract(vec![exposed], &self.unpainted));
        self.exposed = true;
        true
    }

    /// Takes in what [`Self::take_damage`] gave, once the events up to then have been handled. Returns
    /// whether it has asked the program to redraw.
    ///
    /// Damage does not always prove that a part was painted: it may date from before the exposure, and
    /// the repainting of a border is reported as covering the whole window. In the second case, and in the
    /// first if an excluded window is at stake, only what is drawn from now on counts.
    pub fn record(&mut self, server: &Server, drawn: Option<Vec<Rect>>) -> Result<bool, Error> {
        let Some(drawn) = drawn else {
            self.changes = Changes::new();
            return Ok(false);
        };
        let includes_border = drawn.iter().any(|rect| rect.x < 0 || rect.y < 0);
        let in_doubt =
            (mem::take(&mut self.may_hold_excluded) || includes_border) && !self.unpainted.is_empty();
        if in_doubt {
            self.changes.record(self.take_damage(server)?.unwrap_or_default());
            self.request_redraw(server)?;
        } else {
            self.unpainted = area::subtract(mem::take(&mut self.unpainted), &drawn);
        }
        self.changes.record(drawn);
        Ok(in_doubt)
    }

    /// Exposes the unpainted parts again: the server paints any background, and tells the program.
    fn request_redraw(&self, server: &Server) -> Result<(), Error> {
        for (&window, &(left, top)) in &self.family {
            for &part in &self.unpainted {
                let Rect { x, y, width, height } = part.shift((-left, -top));
                server
                    .x
                    .clear_area(true, window, x as i16, y as i16, width as u16, height as u16)?
                    .ignore_error();
            }
        }
        Ok(server.x.flush()?)
    }
}
