//! `glanced completions`

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, mut program: Command) -> Result<()> {
    // clap_complete panics where a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut program, env!("CARGO_PKG_NAME"), &mut script);
    output::write(String::from_utf8(script)?)
}
