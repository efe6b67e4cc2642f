//! What a user may call a window.

use super::fold::fold;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub title: String,
    /// The name that is shown comes first; the others are such as an X11 instance or a bundle id.
    pub apps: Vec<String>,
}

impl Names {
    pub fn app(&self) -> &str {
        self.apps.first().map_or("", String::as_str)
    }

    pub fn folded(&self) -> Self {
        Self { title: fold(&self.title), apps: self.apps.iter().map(|app| fold(app)).collect() }
    }
}
