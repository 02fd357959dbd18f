//! The one App that the double knows.

use std::sync::Arc;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::Hosted;
use crate::github::server::{Shared, locked};
use crate::github::state::{APP_ID, Caller, Identity, app_key_pem, number_for, permissions};
use crate::github::{ADMIN, APP_BOT, Check, Delivery, shapes};

#[derive(Clone)]
pub struct App {
    shared: Arc<Shared>,
}

impl App {
    pub const ID: u64 = APP_ID;
    pub const WEBHOOK_SECRET: &str = "a-webhook-secret-for-tests";

    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }

    /// Made for this test process.
    pub fn private_key(&self) -> String {
        app_key_pem()
    }

    pub fn jwt(&self) -> String {
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({"iss": APP_ID, "iat": now - 60, "exp": now + 540});
        let key = EncodingKey::from_rsa_pem(app_key_pem().as_bytes()).unwrap();
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap()
    }

    /// Each owner has one installation, whose id this returns. From now on events make deliveries.
    pub fn install(&self, hosted: &Hosted) -> u64 {
        hosted.with(|repo| *repo.installation.insert(number_for(repo.owner())))
    }

    pub fn uninstall(&self, hosted: &Hosted) {
        hosted.with(|repo| repo.installation = None);
    }

    /// Words such as `contents:write`, for the tokens minted from now on.
    pub fn set_permissions(&self, scopes: &[&str]) {
        self.shared.world().app_permissions = permissions(scopes);
    }

    pub fn set_token_lifetime(&self, seconds: i64) {
        self.shared.world().token_lifetime = seconds;
    }

    /// Installs the App and gives a token for this repository that never expires.
    pub fn token(&self, hosted: &Hosted) -> String {
        let id = Some(self.install(hosted));
        let mut world = self.shared.world();
        let identity = Identity::Installation {
            id,
            repositories: vec![hosted.name.clone()],
            permissions: world.app_permissions.clone(),
            expires: None,
        };
        let login = APP_BOT.to_owned();
        world.issue_token(Caller { login, identity })
    }

    /// Every token that the App has been given, to look for where none should be.
    pub fn tokens(&self) -> Vec<String> {
        let world = self.shared.world();
        let own = world
            .tokens
            .iter()
            .filter(|(_, caller)| caller.login == APP_BOT);
        own.map(|(token, _)| token.clone()).collect()
    }

    /// The deliveries since the last call, oldest first. Send, repeat, shuffle or drop them.
    pub fn take_deliveries(&self) -> Vec<Delivery> {
        std::mem::take(&mut locked(&self.shared.site.outbox))
    }

    /// A person presses a check run's button, or "Re-run" if none is named.
    pub fn press(&self, hosted: &Hosted, check: &Check, button: Option<&str>) {
        hosted.with(|repo| {
            let mut payload =
                json!({"action": "rerequested", "check_run": shapes::check(repo, check)});
            if let Some(identifier) = button {
                payload["action"] = "requested_action".into();
                payload["requested_action"] = json!({ "identifier": identifier });
            }
            repo.emit("check_run", ADMIN, || payload);
        });
    }

    /// A person approves a manifest in their browser. Returns the code that GitHub redirects with.
    pub fn approve_manifest(&self, manifest: Value) -> String {
        let code = format!("{:032x}", fastrand::u128(..));
        self.shared.world().manifests.insert(code.clone(), manifest);
        code
    }
}
