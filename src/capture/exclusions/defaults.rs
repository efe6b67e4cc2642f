//! The default list: password managers and private browser windows.
//!
//! It goes by app names wherever it can, so that a page or a file about a password manager stays visible.

use std::sync::LazyLock;

use crate::capture::{fold::fold, names::Names};

/// Apps that are excluded whole, by the start of a word in their name, `WM_CLASS` or bundle id.
const APPS: &[&str] = &[
    "1password",
    "bitwarden",
    "com.apple.keychainaccess",
    "com.apple.passwords",
    "com.callpod.keeper",
    "dashlane",
    "enpass",
    "keepass",
    "keeper password manager",
    "keeperpasswordmanager",
    "keeweb",
    "kwalletmanager",
    "lastpass",
    "macpass",
    "me.proton.pass",
    "nordpass",
    "org.gnome.world.secrets",
    "proton pass",
    "qtpass",
    "roboform",
    "seahorse",
    "strongbox",
    // These browsers have only private windows.
    "mullvad browser",
    "tor browser",
];

const BROWSERS: &[&str] =
    &["brave", "chrome", "chromium", "edge", "firefox", "floorp", "librewolf", "safari", "waterfox", "zen"];

/// What Firefox and Safari put after the page's own title in a private window.
static PRIVATE_SUFFIXES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let translations = [
        "Private Browsing",
        "Gizli Gezinti",
        "Navegação privativa",
        "Navegación privada",
        "Navigation privée",
        "Navigazione anonima",
        "Privater Modus",
        "Privénavigatie",
        "Tryb prywatny",
        "Приватний перегляд",
        "Приватный просмотр",
        "プライベートブラウジング",
        "사생활 보호 모드",
        "隐私浏览",
    ];
    translations.map(fold).into()
});

/// The marks of Edge and Chrome, which need not come last.
const PRIVATE_MARKS: &[&str] = &["[inprivate]", "(incognito)"];

/// `names` are folded.
pub fn cover(names: &Names) -> bool {
    let suffix = names.title.rsplit(" - ").next().unwrap_or_default();
    let is_private = || {
        PRIVATE_SUFFIXES.iter().any(|words| suffix.contains(words))
            || PRIVATE_MARKS.iter().any(|mark| names.title.contains(mark))
    };
    // A window with no app name usually has it at the end of its title.
    names.apps.iter().any(|app| names_one_of(app, APPS))
        || names.apps.is_empty() && names_one_of(suffix, APPS)
        || depend_on_title(names) && is_private()
}

pub fn depend_on_title(names: &Names) -> bool {
    names.apps.is_empty() || names.apps.iter().any(|app| names_one_of(app, BROWSERS))
}

/// Whether a word of `text` starts with one of the names.
fn names_one_of(text: &str, names: &[&str]) -> bool {
    let mut matches = names.iter().flat_map(|name| text.match_indices(name));
    matches.any(|(start, _)| !text[..start].ends_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_covered(title: &str, apps: &[&str]) -> bool {
        cover(&Names { title: title.into(), apps: apps.iter().map(|&app| app.into()).collect() }.folded())
    }

    #[test]
    fn password_managers_and_private_windows_are_covered() {
        for (title, apps) in [
            ("Unlock", &["KeePassXC", "keepassxc"][..]),
            ("Passwords - KeePassXC", &[]),
            ("", &["1Password", "com.1password.1password"]),
            ("Alle", &["Passwörter", "com.apple.Passwords"]),
            ("Enpass", &["in.sinew.Enpass-Desktop"]),
            ("News", &["Tor Browser", "Navigator"]),
            ("News — Mozilla Firefox Private Browsing", &["firefox-esr", "Navigator"]),
            ("News — Mozilla Firefox (navigation\u{a0}privée)", &["firefox"]),
            ("News — Приватный просмотр", &["Firefox", "org.mozilla.firefox"]),
            ("News, Private Browsing", &["Safari", "com.apple.Safari"]),
            ("News - [InPrivate] - Microsoft\u{200b} Edge", &["Microsoft-edge"]),
        ] {
            assert!(is_covered(title, apps), "{title} of {apps:?}");
        }
    }

    #[test]
    fn windows_that_only_mention_them_are_not() {
        for (title, app) in [
            ("Private browsing - Wikipedia — Mozilla Firefox", "firefox"),
            ("Bitwarden review - Chromium", "Chromium"),
            ("~/src/keepassxc", "XTerm"),
            ("Notes on private browsing", "TextEdit"),
            ("Passwords", "Finder"),
            ("Map", "OpenPASS"),
            ("Dungeon Supervisor", "keeperfx"),
            ("Files", "Monitor Browser"),
        ] {
            assert!(!is_covered(title, &[app]), "{title} of {app}");
        }
    }
}
