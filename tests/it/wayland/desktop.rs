//! A private GNOME desktop with no monitor: its own bus, PipeWire, compositor and portal.

use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use ashpd::zbus::{self, Connection, wire::OwnedObjectPath};
use tokio::time::sleep;

use crate::support::{Home, Process, eventually};

const SIZE: (f64, f64) = (1280.0, 720.0);
const REMOTE: &str = "org.gnome.Mutter.RemoteDesktop";

pub struct Desktop {
    pub home: Home,
    bus: Connection,
    /// The last one to start is the first to end.
    services: Vec<Process>,
}

impl Desktop {
    /// `shell` is `mutter`, or `gnome-shell`, which alone lets the dialog list windows.
    pub async fn start(shell: &str) -> Self {
        let home = Home::with_ocr();
        let (folder, address) =
            (home.path("").display().to_string(), format!("unix:path={}", home.path("bus").display()));
        // The bus has no folders of services, so it starts none of this machine's.
        let rules = r#"<policy context="default"><allow own="*"/><allow send_type="*"/><allow receive_type="*"/></policy>"#;
        home.write("bus.xml", format!("<busconfig><listen>{address}</listen>{rules}</busconfig>"));
        let variables = [
            ("XDG_RUNTIME_DIR", &*folder),
            ("DBUS_SESSION_BUS_ADDRESS", &address),
            ("DBUS_SYSTEM_BUS_ADDRESS", &address),
            ("XDG_CURRENT_DESKTOP", "GNOME"),
            ("XDG_SESSION_TYPE", "wayland"),
            ("WAYLAND_DISPLAY", "wayland-0"),
            ("GSETTINGS_BACKEND", "memory"),
            ("GSK_RENDERER", "cairo"),
            ("GTK_A11Y", "none"),
            ("GIO_USE_VFS", "local"),
            ("LANG", "C.UTF-8"),
        ];
        let home = variables.into_iter().fold(home, |home, (name, value)| home.with_env(name, value));
        let daemon = spawn(&home, "dbus-daemon --nofork --config-file bus.xml");
        let connect = async || zbus::connection::Builder::address(&*address).build().await.ok();
        let mut desktop = Self { bus: eventually("the bus", connect).await, home, services: vec![daemon] };

        desktop.launch("pipewire");
        eventually("PipeWire", async || desktop.home.path("pipewire-0").exists().then_some(())).await;
        desktop.launch("wireplumber");
        let compositor = format!(
            "{shell} --headless --wayland --no-x11 --sm-disable --virtual-monitor {}x{}",
            SIZE.0, SIZE.1
        );
        for (command, name) in [
            (&*compositor, "org.gnome.Mutter.ScreenCast"),
            ("/usr/libexec/xdg-permission-store", "org.freedesktop.impl.portal.PermissionStore"),
            ("/usr/libexec/xdg-desktop-portal-gnome", "org.freedesktop.impl.portal.desktop.gnome"),
            ("/usr/libexec/xdg-desktop-portal", "org.freedesktop.portal.Desktop"),
        ] {
            desktop.launch(command);
            let names = zbus::fdo::DBusProxy::new(&desktop.bus).await.unwrap();
            eventually(name, async || {
                names.name_has_owner(name.try_into().unwrap()).await.unwrap().then_some(())
            })
            .await;
            eventually("Wayland", async || desktop.home.path("wayland-0").exists().then_some(())).await;
        }
        desktop
    }

    pub fn launch(&mut self, command: &str) {
        self.services.insert(0, spawn(&self.home, command));
    }

    /// The files of the tokens that the daemon has stored.
    pub fn tokens(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.home.path(".local/share/glanced/portal"));
        files.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    /// Clicks at each place, as the user would.
    pub async fn click(&self, places: &[(f64, f64)]) {
        let made = self.bus.call_method(
            Some(REMOTE),
            "/org/gnome/Mutter/RemoteDesktop",
            Some(REMOTE),
            "CreateSession",
            &(),
        );
        let path: OwnedObjectPath = made.await.unwrap().body().deserialize().unwrap();
        let pointer = zbus::Proxy::new(&self.bus, REMOTE, path, format!("{REMOTE}.Session")).await.unwrap();
        pointer.call_method("Start", &()).await.unwrap();
        for &(x, y) in places {
            // Only relative moves need no stream, so each starts from the bottom right corner.
            for motion in [SIZE, (x + 1.0 - SIZE.0, y + 1.0 - SIZE.1)] {
                pointer.call_method("NotifyPointerMotionRelative", &motion).await.unwrap();
                sleep(Duration::from_millis(150)).await;
            }
            for is_down in [true, false] {
                pointer.call_method("NotifyPointerButton", &(272_i32, is_down)).await.unwrap();
                sleep(Duration::from_millis(150)).await;
            }
        }
        pointer.call_method("Stop", &()).await.unwrap();
    }

    /// Whether GNOME Shell has left its overview, in which windows take no clicks.
    pub async fn leave_overview(&self) -> bool {
        let shell = zbus::Proxy::new(&self.bus, "org.gnome.Shell", "/org/gnome/Shell", "org.gnome.Shell")
            .await
            .unwrap();
        shell.set_property("OverviewActive", false).await.is_ok()
    }
}

fn spawn(home: &Home, line: &str) -> Process {
    let mut words = line.split(' ');
    let mut command = home.program(words.next().unwrap());
    command.args(words).stdout(Stdio::null()).stderr(Stdio::null());
    Process::spawn(command)
}
