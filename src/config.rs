//! The TOML file: parsing it into plain types, editing it, and noticing saves.

mod edit;
mod error;
mod file;
mod file_watcher;
mod history;
mod load;
mod locate;
mod mirror;
mod remote;
mod resolved;
mod tcp;
#[cfg(test)]
mod tests;
mod trigger;
mod values;
mod web;

pub use self::{
    edit::{Draft, EditError, Keys, Place},
    file_watcher::{FileWatcher, Save},
    resolved::Config,
    tcp::{Access, TcpSettings},
    web::WebSettings,
};
