//! What the families share: the pieces that replace a picture, and sizes in image tokens.

use crate::model::View;

/// One part of the text and views that replace a picture in a prompt.
#[derive(Debug)]
pub enum Piece {
    /// Text that is tokenized as part of the template, so it may contain markers.
    Text(String),
    View(View),
}

impl Piece {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// The columns and rows of a grid's cells, in reading order.
pub fn cells((columns, rows): (u32, u32)) -> impl Iterator<Item = (u32, u32)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)))
}

/// Transformers' "smart resize": near the picture's own shape and size, in whole image tokens of
/// `side` pixels, between the two token counts. The order of operations is the reference's, since
/// its rounding errors decide some sizes.
pub fn smart_size((width, height): (u32, u32), side: u32, [fewest, most]: [u32; 2]) -> (u32, u32) {
    let (w, h, side) = (f64::from(width), f64::from(height), f64::from(side));
    let [smallest, largest] = [fewest, most].map(|tokens| f64::from(tokens) * side * side);
    let mut size = [w, h].map(|length| side.max((length / side).round_ties_even() * side));
    if size[0] * size[1] > largest {
        let shrink = (h * w / largest).sqrt();
        size = [w, h].map(|length| side.max((length / shrink / side).floor() * side));
    } else if size[0] * size[1] < smallest {
        let grow = (smallest / (h * w)).sqrt();
        size = [w, h].map(|length| (length * grow / side).ceil() * side);
    }
    (size[0] as u32, size[1] as u32)
}

pub fn tokens_in((width, height): (u32, u32), side: u32) -> usize {
    (width / side) as usize * (height / side) as usize
}
