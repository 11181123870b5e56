fn main() -> std::process::ExitCode {
    (cuda_wizard::ui::main() as u8).into()
}
