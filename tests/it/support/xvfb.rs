//! Real X servers, and windows on them. The parent module supplies `draw`, from `src/draw.rs`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use image::{Rgb, RgbImage};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use x11rb::{
    COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT,
    connection::Connection,
    protocol::xproto::{
        Atom, AtomEnum, ChangeWindowAttributesAux, ConfigureWindowAux, ConnectionExt as _, CreateGCAux,
        CreateWindowAux, GcontextWrapper, ImageFormat, PixmapWrapper, PropMode, Rectangle, WindowClass,
    },
    rust_connection::RustConnection,
    wrapper::ConnectionExt as _,
};

use super::draw;

const FULL_HD: &str = "1920x1080x24";

/// A server with a black screen. It ends when this is dropped.
pub struct Xvfb {
    process: Child,
    display: String,
    options: Vec<String>,
}

impl Xvfb {
    pub fn start() -> Self {
        Self::start_with(FULL_HD, &[])
    }

    /// `screen` is WIDTHxHEIGHTxDEPTH.
    pub fn start_with(screen: &str, options: &[&str]) -> Self {
        Self::try_start(screen, options).expect("Xvfb did not start")
    }

    /// Starts a server that can be killed and restarted. It takes a random display number, since another
    /// test's server could take the lowest free one while this is down.
    pub fn start_restartable() -> Self {
        let number = || format!(":{}", rand::random_range(1000..30_000));
        (0..20).find_map(|_| Self::try_start(FULL_HD, &[&number()])).expect("Xvfb did not start")
    }

    fn try_start(screen: &str, options: &[&str]) -> Option<Self> {
        let usual = ["-screen", "0", screen, "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-br"];
        let options: Vec<_> = options.iter().chain(&usual).map(|option| option.to_string()).collect();
        launch(&options).map(|(process, display)| Self { process, display, options })
    }

    /// The value for `DISPLAY`.
    pub fn display(&self) -> &str {
        &self.display
    }

    pub fn kill(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            // SIGTERM lets it remove its socket, and a frozen server must run to do that.
            self.signal(Signal::TERM);
            self.thaw();
            self.process.wait().unwrap();
        }
    }

    pub fn restart(&mut self) {
        self.kill();
        let (process, display) = launch(&self.options).expect("Xvfb did not start again");
        self.process = process;
        assert_eq!(display, self.display, "use `start_restartable`");
    }

    /// Makes the server hang with its connections open.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        waitpid(Some(Pid::from_child(&self.process)), WaitOptions::UNTRACED).unwrap();
    }

    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    pub fn connect(&self) -> (RustConnection, u32) {
        let (x, screen) = x11rb::connect(Some(&self.display)).unwrap();
        let root = x.setup().roots[screen].root;
        (x, root)
    }

    /// A mapped, white window at `[x, y, width, height]`, of the class "Test".
    pub fn window(&self, title: &str, place: [i32; 4]) -> TestWindow {
        let window = self.unmapped_window(title, place, CreateWindowAux::new().background_pixel(0xff_ffff));
        window.map();
        window
    }

    pub fn unmapped_window(&self, title: &str, place: [i32; 4], attributes: CreateWindowAux) -> TestWindow {
        let (x, root) = self.connect();
        let id = x.generate_id().unwrap();
        let (left, top, width, height) = (place[0] as i16, place[1] as i16, place[2] as u16, place[3] as u16);
        let (depth, class) = (COPY_DEPTH_FROM_PARENT, WindowClass::INPUT_OUTPUT);
        x.create_window(depth, id, root, left, top, width, height, 0, class, COPY_FROM_PARENT, &attributes)
            .unwrap();
        let window = TestWindow { x, id };
        window.set_class("test", "Test");
        window.retitle(title);
        window
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Xvfb prints its number once it accepts clients.
fn launch(options: &[String]) -> Option<(Child, String)> {
    let command = Command::new("Xvfb").args(options).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut process = command.expect("the tests need Xvfb");
    let mut number = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
    if number.is_empty() {
        process.wait().unwrap();
        return None;
    }
    Some((process, format!(":{}", number.trim())))
}

/// A window with its own connection, like a program's. The server has carried out each method by
/// the time that it returns, and the window closes when this is dropped.
pub struct TestWindow {
    pub x: RustConnection,
    pub id: u32,
}

impl TestWindow {
    /// Shows large black text on white, and returns the picture that it makes.
    pub fn show(&self, text: &str) -> RgbImage {
        let size = self.x.get_geometry(self.id).unwrap().reply().unwrap();
        let (width, height) = (u32::from(size.width), u32::from(size.height));
        let mut image = RgbImage::from_pixel(width, height, Rgb([255; 3]));
        let line = (height * 2 / 3).min(width * 4 / 3 / (text.chars().count() as u32 + 1));
        draw::text(&mut image, text, (line as i32 / 3, (height - line) as i32 / 2), line, [0; 3]);
        self.show_image(&image);
        image
    }

    /// Sets the background in one step, so that no grab sees half of it and the server itself
    /// redraws it when it is uncovered. Needs depth 24.
    pub fn show_image(&self, image: &RgbImage) {
        let (x, width, height) = (&self.x, image.width() as u16, image.height() as u16);
        let data: Vec<u8> =
            image.pixels().flat_map(|&Rgb([red, green, blue])| [blue, green, red, 0]).collect();
        let pixmap = PixmapWrapper::create_pixmap(x, 24, self.id, width, height).unwrap();
        let pen = GcontextWrapper::create_gc(x, self.id, &CreateGCAux::new()).unwrap();
        x.put_image(
            ImageFormat::Z_PIXMAP,
            pixmap.pixmap(),
            pen.gcontext(),
            width,
            height,
            0,
            0,
            0,
            24,
            &data,
        )
        .unwrap();
        x.change_window_attributes(
            self.id,
            &ChangeWindowAttributesAux::new().background_pixmap(pixmap.pixmap()),
        )
        .unwrap();
        x.clear_area(false, self.id, 0, 0, 0, 0).unwrap().check().unwrap();
    }

    /// Fills `[x, y, width, height]` with a pixel value. The server does not redraw it after an expose.
    pub fn fill(&self, [x, y, width, height]: [i32; 4], pixel: u32) {
        let pen =
            GcontextWrapper::create_gc(&self.x, self.id, &CreateGCAux::new().foreground(pixel)).unwrap();
        let area = Rectangle { x: x as i16, y: y as i16, width: width as u16, height: height as u16 };
        self.x.poly_fill_rectangle(self.id, pen.gcontext(), &[area]).unwrap().check().unwrap();
    }

    pub fn retitle(&self, title: &str) {
        self.set_text(self.atom("_NET_WM_NAME"), self.atom("UTF8_STRING"), title.as_bytes());
    }

    pub fn set_class(&self, instance: &str, class: &str) {
        self.set_text(
            AtomEnum::WM_CLASS.into(),
            AtomEnum::STRING.into(),
            format!("{instance}\0{class}\0").as_bytes(),
        );
    }

    pub fn set_text(&self, property: Atom, kind: Atom, text: &[u8]) {
        self.x.change_property8(PropMode::REPLACE, self.id, property, kind, text).unwrap().check().unwrap();
    }

    pub fn atom(&self, name: &str) -> Atom {
        self.x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom
    }

    pub fn move_to(&self, x: i32, y: i32) {
        self.configure(ConfigureWindowAux::new().x(x).y(y));
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.configure(ConfigureWindowAux::new().width(width).height(height));
    }

    pub fn configure(&self, change: ConfigureWindowAux) {
        self.x.configure_window(self.id, &change).unwrap().check().unwrap();
    }

    pub fn map(&self) {
        self.x.map_window(self.id).unwrap().check().unwrap();
    }

    pub fn unmap(&self) {
        self.x.unmap_window(self.id).unwrap().check().unwrap();
    }
}

impl Drop for TestWindow {
    fn drop(&mut self) {
        // The server may have gone first.
        let _ = self.x.destroy_window(self.id).map(|destroyed| destroyed.check());
    }
}
