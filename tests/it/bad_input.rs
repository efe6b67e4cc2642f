//! Invalid input from users, clients and model files.

mod engine;
mod files;
mod limits;
