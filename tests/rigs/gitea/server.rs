//! One real Gitea on loopback for all the tests of this process.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_kit::scenarios::until;
use countersign_kit::{Run, find_program, http_agent, http_get};
use serde_json::{Value, json};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;
const PASSWORD: &str = "a password for tests";
pub const BOT_SCOPES: [&str; 3] = ["write:repository", "write:issue", "read:user"];

/// Its standard input closes when this process ends, however it ends.
const WATCHDOG: &str = r#"./gitea web </dev/null &
read -r _; kill -9 $!; wait; rm -rf "$GITEA_WORK_DIR""#;

/// It contacts nothing but webhooks on loopback. Pages are small, so that lists have several.
const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = @PORT@
ROOT_URL = http://127.0.0.1:@PORT@/
DISABLE_SSH = true
OFFLINE_MODE = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[webhook]
ALLOWED_HOST_LIST = loopback
[api]
MAX_RESPONSE_ITEMS = 3
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = warn
";

pub static GITEA: LazyLock<Gitea> = LazyLock::new(Gitea::start);

pub struct Gitea {
    pub url: String,
    /// The site's administrator.
    pub owner: Account,
    _watchdog: Child,
}

#[derive(Clone)]
pub struct Account {
    pub login: String,
    pub token: String,
    api: String,
}

fn command(folder: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", folder).env("GITEA_WORK_DIR", folder);
    if folder.metadata().unwrap().uid() == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

impl Gitea {
    fn start() -> Self {
        let folder = tempfile::TempDir::with_prefix("countersign-gitea-")
            .unwrap()
            .keep();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let settings = folder.join("custom/conf/app.ini");
        fs::create_dir_all(settings.parent().unwrap()).unwrap();
        fs::write(&settings, SETTINGS.replace("@PORT@", &port.to_string())).unwrap();
        if folder.metadata().unwrap().uid() == 0 {
            for path in settings.ancestors().take(4) {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        // Where it was installed may be closed to other accounts.
        let installed = find_program("gitea").expect("install Gitea");
        let program = folder.join("gitea");
        Run::of(Command::new("cp").arg(installed).arg(&program)).exits(0);
        let gitea = |args: &str| Run::of(command(&folder, &program).args(args.split(' '))).exits(0);
        gitea("migrate");
        let made = gitea(
            "admin user create --admin --username owner --email owner@example.com --random-password --must-change-password=false --access-token",
        );
        let log = File::create(folder.join("log")).unwrap();
        let mut watchdog = command(&folder, "sh");
        watchdog.args(["-c", WATCHDOG]).stdin(Stdio::piped());
        let _watchdog = watchdog
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let url = format!("http://127.0.0.1:{port}");
        let api = format!("{url}/api/v1");
        let what = format!("Gitea answers; see {}", folder.join("log").display());
        until(&what, || http_get(&format!("{api}/version")).is_some());
        let token = made.stdout.split_whitespace().last().unwrap().to_owned();
        let owner = Account {
            login: "owner".into(),
            token,
            api,
        };
        Self {
            url,
            owner,
            _watchdog,
        }
    }

    pub fn account(&self, login: &str, scopes: &[&str]) -> Account {
        let email = format!("{login}@example.com");
        let user = json!({"username": login, "email": email, "password": PASSWORD, "must_change_password": false});
        self.owner.ok("POST", "/admin/users", user);
        let mut account = Account {
            login: login.into(),
            ..self.owner.clone()
        };
        let wanted = json!({"name": "tests", "scopes": scopes});
        let (_, made) = account.send(
            &account.basic(PASSWORD),
            "POST",
            &format!("/users/{login}/tokens"),
            wanted,
        );
        account.token = made["sha1"].as_str().unwrap().into();
        account
    }
}

impl Account {
    pub fn basic(&self, secret: &str) -> String {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{}:{secret}", self.login))
        )
    }

    fn send(&self, authorization: &str, method: &str, route: &str, body: Value) -> (u16, Value) {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{}{route}", self.api))
            .header("authorization", authorization)
            .header("content-type", "application/json");
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let agent = http_agent();
        let request = agent.configure_request(request.body(body).unwrap());
        let mut reply = agent.run(request.timeout_global(None).build()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        (
            reply.status().as_u16(),
            serde_json::from_str(&text).unwrap_or_default(),
        )
    }

    pub fn call(&self, method: &str, route: &str, body: Value) -> (u16, Value) {
        self.send(&format!("token {}", self.token), method, route, body)
    }

    #[track_caller]
    pub fn ok(&self, method: &str, route: &str, body: Value) -> Value {
        let (status, answer) = self.call(method, route, body);
        assert!(status < 300, "{method} {route}: {status} {answer}");
        answer
    }

    /// A list that comes whole.
    #[track_caller]
    pub fn list(&self, route: &str) -> Vec<Value> {
        let answer = self.ok("GET", route, Value::Null);
        answer.as_array().cloned().unwrap_or_default()
    }

    /// `route` has a query.
    pub fn pages(&self, route: &str) -> Vec<Value> {
        let pages = (1..).map(|page| self.list(&format!("{route}&page={page}")));
        pages
            .take_while(|page| !page.is_empty())
            .flatten()
            .collect()
    }
}
