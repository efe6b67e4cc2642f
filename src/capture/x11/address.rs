//! Which X server to connect to.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Address {
    /// The display's name, as in `DISPLAY`.
    pub display: Option<String>,
    /// Whether the session is Wayland's, which explains a missing `display`.
    pub wayland: bool,
    pub timeout: Duration,
}
