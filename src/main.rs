fn main() -> std::process::ExitCode {
    glanced::main()
}
