fn main() -> std::process::ExitCode {
    (cuda_wizard::ui::cli::main() as u8).into()
}
