//! `countersign register`

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use url::Url;

use super::Exit;
use super::output::{self, Format};
use super::serve::Api;
use crate::app::github::register::{self, Request};

/// Register a GitHub App of your own, and save the credentials that `serve` needs
#[derive(clap::Args)]
#[command(
    after_help = "It prints an address to open in a browser, and ends when GitHub has made the App.

Examples:
  countersign register --url https://countersign.example.com
  countersign register --url https://countersign.example.com --org acme --output secrets"
)]
pub struct Args {
    /// The address at which GitHub will reach `serve`
    #[arg(long)]
    url: Url,
    /// The organisation that will own the App, if not you
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// The App's name, which GitHub asks for if it is not given
    #[arg(long)]
    name: Option<String>,
    /// The folder for countersign-app.pem and countersign-app.env. Keep it out of any repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Where to wait for the browser
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    #[command(flatten)]
    api: Api,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let request = Request {
        api: args.api.api_url,
        public_url: args.url,
        name: args.name,
        organization: args.org,
        listen: args.listen,
        output: args.output,
    };
    let app = register::run(request, |url| {
        output::note(&format!("Open this in your browser: {url}"))
    })?;
    match args.format {
        Format::Json => output::print_json(&app)?,
        Format::Text => output::print(&format!(
            "Registered App {}.\nIts private key: {}\nThe environment for `countersign serve`: {}\nNext, install it: {}\n",
            app.app_id,
            app.key_file.display(),
            app.env_file.display(),
            app.install_url,
        ))?,
    }
    Ok(Exit::Done)
}
