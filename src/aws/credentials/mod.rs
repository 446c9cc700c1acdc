//! Finds credentials in the order that the AWS CLI does, which is not the SDK's.

mod helper;

use std::time::Duration;

use aws_config::{
    ecs::EcsCredentialsProvider,
    environment::EnvironmentVariableCredentialsProvider,
    imds::credentials::ImdsCredentialsProvider,
    meta::credentials::CredentialsProviderChain,
    profile::{Profile, ProfileFileCredentialsProvider, ProfileSet},
    provider_config::ProviderConfig,
    web_identity_token::WebIdentityTokenCredentialsProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider, error::CredentialsError},
};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
pub use helper::allow_helpers_to_run;
use helper::{Helper, HelperError};

use super::{Access, SetupError, session::root_cause};
use crate::model::{clean, shell_word};

/// Long enough for a `credential_process` that asks for a touch or a password.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The settings that the SDK prefers to a profile's `credential_process`.
const BEFORE_A_HELPER: [&str; 5] = [
    "credential_source",
    "web_identity_token_file",
    "sso_account_id",
    "sso_start_url",
    "login_session",
];
const OTHER_SOURCES: [&str; 4] = [
    "credential_process",
    "role_arn",
    "sso_session",
    "aws_access_key_id",
];

fn sets_any(profile: &Profile, settings: &[&str]) -> bool {
    settings.iter().any(|name| profile.get(name).is_some())
}

fn has_credentials(profile: &Profile) -> bool {
    sets_any(profile, &BEFORE_A_HELPER) || sets_any(profile, &OTHER_SOURCES)
}

/// The SDK's reading of the profiles, with each `credential_process` run by us.
fn of_profile(
    name: &str,
    profiles: &ProfileSet,
    settings: &ProviderConfig,
) -> SharedCredentialsProvider {
    let mut provider = ProfileFileCredentialsProvider::builder()
        .configure(settings)
        .profile_name(name);
    let mut overlay = String::new();
    for (serial, name) in profiles.profiles().enumerate() {
        let Some(profile) = profiles.get_profile(name) else {
            continue;
        };
        let Some(command) = profile.get("credential_process") else {
            continue;
        };
        if sets_any(profile, &BEFORE_A_HELPER) {
            continue;
        }

        let helper = format!("ecswhy-helper-{serial}");
        if profile.get("role_arn").is_none() {
            overlay += &format!("[{name}]\ncredential_source = {helper}\n");
        } else if profile.get("source_profile") == Some(name) {
            overlay += &format!("[{name}]\nsource_profile = {helper}\n");
            overlay += &format!("[{helper}]\ncredential_source = {helper}\n");
        }
        provider = provider.with_custom_provider(helper, Helper::new(command));
    }

    let files = EnvConfigFiles::builder()
        .include_default_config_file(true)
        .include_default_credentials_file(true)
        .with_contents(EnvConfigFileKind::Credentials, overlay);
    SharedCredentialsProvider::new(provider.profile_files(files.build()).build())
}

/// The role of the pod, the task or the instance that we run in.
fn of_machine(settings: &ProviderConfig) -> SharedCredentialsProvider {
    let pod = WebIdentityTokenCredentialsProvider::builder()
        .configure(settings)
        .build();
    let task = EcsCredentialsProvider::builder()
        .configure(settings)
        .build();
    let instance = ImdsCredentialsProvider::builder()
        .configure(settings)
        .build();
    SharedCredentialsProvider::new(
        CredentialsProviderChain::first_try("pod", pod)
            .or_else("task", task)
            .or_else("instance", instance),
    )
}

fn no_such_profile(name: &str, profiles: &ProfileSet) -> SetupError {
    let mut known: Vec<_> = profiles.profiles().collect();
    known.sort_unstable();
    let remedy = if known.is_empty() {
        "Create it with `aws configure`.".to_owned()
    } else {
        format!("The profiles are: {}.", known.join(", "))
    };
    SetupError::Unusable {
        cause: format!("there is no profile named {}", clean(name)),
        remedy,
    }
}

impl Access {
    pub fn renewal_advice(&self) -> String {
        match self.named_profile() {
            None if self.uses_exported_keys() => {
                "They come from AWS_ACCESS_KEY_ID: export fresh ones and start ecswhy again, or \
                 use --profile."
                    .to_owned()
            }
            None => "Renew them with `aws sso login`, or however you sign in.".to_owned(),
            Some(name) => {
                format!(
                    "Renew them with `aws sso login --profile {}`, or however you sign in.",
                    shell_word(&name)
                )
            }
        }
    }

    pub(super) fn origin(&self, profiles: &ProfileSet) -> String {
        const WAYS: [(&str, &str); 6] = [
            ("role_arn", "an assumed role"),
            ("sso_session", "single sign-on"),
            ("sso_start_url", "single sign-on"),
            ("login_session", "aws login"),
            ("credential_process", "a credential_process"),
            ("aws_access_key_id", "stored keys"),
        ];
        if self.uses_exported_keys() {
            let ignored = self
                .chosen_profile()
                .map(|name| format!(", which beats the profile {}", clean(&name)));
            return format!(
                "AWS_ACCESS_KEY_ID in the environment{}",
                ignored.unwrap_or_default()
            );
        }

        let name = profiles.selected_profile();
        let Some(profile) = profiles
            .get_profile(name)
            .filter(|profile| has_credentials(profile))
        else {
            return "the role of this pod, task or instance".to_owned();
        };
        let way = WAYS
            .iter()
            .find(|(setting, _)| profile.get(setting).is_some());
        let chosen_by = self.origin_of(
            self.profile.is_some(),
            ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"],
        );
        format!(
            "the profile {}{}{}",
            clean(name),
            chosen_by.map_or(String::new(), |origin| format!(" (named by {origin})")),
            way.map_or(String::new(), |(_, way)| format!(", through {way}"))
        )
    }

    /// A profile that names a source never falls back to the machine's role, which may be of
    /// another account.
    pub(super) async fn credentials(
        &self,
        profiles: &ProfileSet,
        settings: &ProviderConfig,
    ) -> Result<Credentials, SetupError> {
        let name = profiles.selected_profile();
        let profile = profiles.get_profile(name);
        if profile.is_none() && self.named_profile().is_some_and(|name| name != "default") {
            return Err(no_such_profile(name, profiles));
        }

        let profile =
            profile.filter(|profile| has_credentials(profile) && !self.uses_exported_keys());
        let provider = match profile {
            Some(_) => of_profile(name, profiles, settings),
            None if self.uses_exported_keys() => {
                SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new())
            }
            None => of_machine(settings),
        };
        let provided = tokio::time::timeout(TIMEOUT, provider.provide_credentials()).await;
        provided
            .unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(TIMEOUT)))
            .map_err(|error| self.explain(&error, profile))
    }

    fn explain(&self, error: &CredentialsError, profile: Option<&Profile>) -> SetupError {
        let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
            error.source()
        });
        let of_helper = causes.find_map(|cause| cause.downcast_ref::<HelperError>());
        match (profile, of_helper) {
            (None, _) if matches!(error, CredentialsError::CredentialsNotLoaded(_)) => {
                SetupError::NoCredentials
            }
            (Some(profile), _) if profile.get("mfa_serial").is_some() => {
                SetupError::NeedsMfa(shell_word(profile.name()))
            }
            (Some(profile), Some(failure)) => SetupError::Unusable {
                cause: format!(
                    "the credential_process of the profile {} {failure}",
                    clean(profile.name())
                ),
                remedy: "Run it by hand to see why.".to_owned(),
            },
            _ => SetupError::Unusable {
                cause: root_cause(error),
                remedy: self.renewal_advice(),
            },
        }
    }
}
