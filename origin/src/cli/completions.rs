//! `freshet completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(freshet completions bash)
  freshet completions zsh > ~/.zfunc/_freshet
  freshet completions fish > ~/.config/fish/completions/freshet.fish")]
pub struct Completions {
    /// The shell to write the script for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // Not straight to standard output, where a closed pipe would make it panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "freshet", &mut script);
        output::print(String::from_utf8(script)?.trim_end())
    }
}
