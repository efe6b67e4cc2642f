//! What users, clients and model files may hold that they should not.

mod engine;
mod files;
mod limits;
