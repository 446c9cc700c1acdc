fn main() -> std::process::ExitCode {
    ecswhy::run()
}
