fn main() -> std::process::ExitCode {
    rnic_cc_sim::commands::main()
}
