fn main() -> std::process::ExitCode {
    (cuda_wizard::main() as u8).into()
}
