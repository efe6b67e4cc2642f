//! Copies pixels out of the server: through shared memory, or else over the socket.

use image::RgbImage;
use memmap2::Mmap;
use x11rb::{
    connection::Connection,
    protocol::{
        composite::ConnectionExt as _,
        shape::{ConnectionExt as _, SK},
        shm::{ConnectionExt as _, Seg},
        xproto::{ConnectionExt as _, Drawable, ImageFormat, PixmapWrapper},
    },
};

use super::{
    error::{Error, unless_gone},
    geometry,
    pixels::Format,
    rects,
    server::Server,
    shared_memory,
    view::View,
};
use crate::{capture::area, picture::Rect};

const ALL_PLANES: u32 = u32::MAX;

pub struct Fetcher {
    can_share: bool,
    /// The shared memory, which is as large as the largest fetch so far.
    segment: Option<(Seg, Mmap)>,
    #[cfg(test)]
    pub fetched: Vec<Rect>,
}

impl Fetcher {
    pub fn new(server: &Server) -> Self {
        Self {
            can_share: server.shared_memory,
            segment: None,
            #[cfg(test)]
            fetched: Vec::new(),
        }
    }

    #[cfg(test)]
    pub fn shares_memory(&self) -> bool {
        self.segment.is_some()
    }

    /// One image for each area of the view's window.
    pub fn fetch(
        &mut self,
        server: &Server,
        view: &View,
        redirected: bool,
        areas: &[Rect],
    ) -> Result<Vec<RgbImage>, Error> {
        let x = &server.x;
        let format = Format::of(x.setup(), view.visual)?;
        // The window gets new storage whenever it is mapped or resized, so a name is never kept.
        let storage = if redirected {
            let pixmap = x.generate_id()?;
            x.composite_name_window_pixmap(view.window, pixmap)?.check()?;
            Some(PixmapWrapper::for_pixmap(x, pixmap))
        } else {
            None
        };
        let (drawable, inset) =
            storage.as_ref().map_or((view.window, 0), |s| (s.pixmap(), view.border.into()));
        // What lies outside a window's shape belongs to the windows behind it.
        let mut outside = Vec::new();
        if server.shape && view.window != server.root {
            let shape = x.shape_get_rectangles(view.window, SK::BOUNDING)?.reply()?.rectangles;
            outside = area::subtract(vec![view.visible], &rects(&shape));
        }
        let images = areas.iter().map(|&wanted| {
            let mut image = self.copy(server, drawable, wanted.shift((inset, inset)), format)?;
            geometry::blank(&mut image, wanted, &outside);
            Ok(image)
        });
        images.collect()
    }

    fn copy(
        &mut self,
        server: &Server,
        drawable: Drawable,
        rect: Rect,
        format: Format,
    ) -> Result<RgbImage, Error> {
        #[cfg(test)]
        self.fetched.push(rect);
        // The rect was clipped to a window, whose sides have 16 bits.
        let (x, y, width, height) = (rect.x as i16, rect.y as i16, rect.width as u16, rect.height as u16);
        let (size, layout) = ((rect.width, rect.height), ImageFormat::Z_PIXMAP);
        let image = match self.segment(server, format.row_bytes(rect.width) * rect.height as usize)? {
            Some((id, memory)) => {
                server
                    .x
                    .shm_get_image(drawable, x, y, width, height, ALL_PLANES, layout.into(), *id, 0)?
                    .reply()?;
                format.to_rgb(memory, size)
            }
            None => {
                let reply = server.x.get_image(layout, drawable, x, y, width, height, ALL_PLANES)?.reply()?;
                format.to_rgb(&reply.data, size)
            }
        };
        image.ok_or_else(|| Error::Lost("it sent too few pixels".into()))
    }

    fn segment(&mut self, server: &Server, bytes: usize) -> Result<Option<&(Seg, Mmap)>, Error> {
        if let Some((small, _)) = self.segment.take_if(|(_, memory)| memory.len() < bytes) {
            server.x.shm_detach(small)?;
        }
        if self.can_share && self.segment.is_none() {
            let (id, (file, memory)) = (server.x.generate_id()?, shared_memory::allocate(bytes)?);
            // Through ssh the server offers the extension, but the descriptor never reaches it.
            self.can_share = unless_gone(server.x.shm_attach_fd(id, file, false)?.check())?.is_some();
            self.segment = self.can_share.then_some((id, memory));
        }
        Ok(self.segment.as_ref())
    }
}
