//! Tests through the real binary, one module a topic.

mod ask;
#[cfg(target_os = "linux")]
mod bad_input;
mod chat;
mod daemon;
mod demo;
#[cfg(target_os = "linux")]
mod doctor;
#[cfg(target_os = "linux")]
mod examples;
#[cfg(target_os = "linux")]
mod exclude;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod history;
mod layout;
mod manual;
#[cfg(target_os = "linux")]
mod mcp;
#[cfg(target_os = "linux")]
mod mirrors;
#[cfg(target_os = "linux")]
mod ocr;
#[cfg(target_os = "linux")]
mod page;
mod reload;
mod remote;
mod replay;
#[cfg(target_os = "linux")]
mod screen;
mod service;
mod support;
mod tcp;
#[cfg(target_os = "linux")]
mod triggers;
#[cfg(target_os = "linux")]
mod video;
#[cfg(target_os = "linux")]
mod watches;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(target_os = "linux")]
mod web;
#[cfg(target_os = "linux")]
mod webhooks;
