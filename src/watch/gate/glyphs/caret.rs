//! A terminal's block caret. A thin one could be a 1 or a minus sign, and so counts as a change.

use super::planes::Planes;

/// Whether all that differs is one plain block, as tall as a line and as wide as a character.
pub(super) fn explains(a: &Planes, b: &Planes) -> bool {
    // Such a block crosses the middle row.
    let middle = a.height() / 2 * a.width;
    let differs = |at: &usize| a.pixel(*at) != b.pixel(*at);
    let Some(start) = (middle..middle + a.width).find(differs) else { return false };
    let plain = |at: &usize| (a.pixel(*at), b.pixel(*at)) == (a.pixel(start), b.pixel(start));
    let width = (start..middle + a.width).take_while(plain).count();
    let plain_row = |left: &usize| (*left..left + width).all(|at| plain(&at));
    let above = (start % a.width..start).step_by(a.width).rev().take_while(plain_row).count();
    let height = above + (start..a.len()).step_by(a.width).take_while(plain_row).count();

    let is_cell = width >= 5 && 2 * height > a.height() && (40..=70).contains(&(100 * width / height));
    is_cell && a.differences(b).iter().filter(|&&difference| difference > 0).count() == width * height
}
