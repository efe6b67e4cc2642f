//! Cache keys: a whole SHA-256 over everything that decides a result.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes the bytes that `Hash` writes. They are unambiguous, since `Hash` must be prefix-free, but they
    /// differ between platforms and compilers. So use `of_bytes` for a digest that is stored.
    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = Sha(Sha256::new());
        value.hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

struct Sha(Sha256);

impl Hasher for Sha {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// This is never called: `Digest::of` takes all 256 bits from the inner hasher.
    fn finish(&self) -> u64 {
        0
    }
}
