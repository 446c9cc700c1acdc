//! Credentials, region and SDK clients, from the SDK's own chain.

use std::time::{Duration, SystemTime};

use aws_config::{
    BehaviorVersion, SdkConfig, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, retry::RetryConfig,
};
use aws_credential_types::provider::{
    ProvideCredentials, SharedCredentialsProvider, error::CredentialsError,
};

use super::{Access, SetupError, clock::AwsClock};
use crate::model::{clean, shell_word};

/// Long enough for a `credential_process` that asks for a touch or a password.
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Session {
    pub region: String,
    pub ecs: aws_sdk_ecs::Client,
    pub autoscaling: aws_sdk_autoscaling::Client,
    pub ec2: aws_sdk_ec2::Client,
    pub cloudwatch: aws_sdk_cloudwatch::Client,
    pub quotas: aws_sdk_servicequotas::Client,
    pub pricing: aws_sdk_pricing::Client,
    expires: Option<SystemTime>,
}

impl Access {
    pub fn renewal_advice(&self) -> String {
        match self.named_profile() {
            None if std::env::var_os("AWS_ACCESS_KEY_ID").is_some() => {
                "They come from AWS_ACCESS_KEY_ID: export fresh ones and start ecswhy again, or use --profile."
                    .to_owned()
            }
            None => "Renew them with `aws sso login`, or however you sign in.".to_owned(),
            Some(name) => {
                format!("Renew them with `aws sso login --profile {}`, or however you sign in.", shell_word(&name))
            }
        }
    }

    /// Reads the profile files afresh each time: the SDK reads them once, and backs off after a failed refresh.
    pub async fn open(&self) -> Result<Session, SetupError> {
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = &self.region {
            loader = loader.region(aws_config::Region::new(region.clone()));
        }
        let config = loader.load().await;
        // In the SDK's chain, keys in the environment beat a named profile. In the AWS CLI, and here, they do not.
        let of_profile = self.profile.as_ref().map(|name| {
            let settings = ProviderConfig::without_region().with_region(config.region().cloned());
            SharedCredentialsProvider::new(
                ProfileFileCredentialsProvider::builder()
                    .configure(&settings)
                    .profile_name(name)
                    .build(),
            )
        });
        let provider = of_profile
            .or(config.credentials_provider())
            .ok_or(SetupError::NoCredentials)?;
        let credentials =
            tokio::time::timeout(CREDENTIALS_TIMEOUT, provider.provide_credentials()).await;
        let credentials = credentials
            .unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(CREDENTIALS_TIMEOUT)));
        let absent = matches!(credentials, Err(CredentialsError::CredentialsNotLoaded(_)))
            && self.named_profile().is_none();
        match (config.region().map(ToString::to_string), credentials) {
            (None, _) if absent => Err(SetupError::Nothing),
            (_, Err(_)) if absent => Err(SetupError::NoCredentials),
            (_, Err(error)) => Err(self.explain(&error).await),
            (None, Ok(_)) => Err(SetupError::NoRegion),
            (Some(region), Ok(credentials)) => {
                let expires = credentials.expiry();
                // Retries are ours, so that each one passes the rate limiter.
                let config = config
                    .into_builder()
                    .credentials_provider(SharedCredentialsProvider::new(credentials));
                Ok(Session::new(
                    &config
                        .retry_config(RetryConfig::disabled())
                        .time_source(AwsClock)
                        .build(),
                    region,
                    expires,
                ))
            }
        }
    }

    async fn explain(&self, error: &CredentialsError) -> SetupError {
        let name = self.named_profile().unwrap_or_else(|| "default".to_owned());
        let (files, environment) = (
            aws_types::os_shim_internal::Fs::real(),
            aws_types::os_shim_internal::Env::real(),
        );
        let profiles = aws_config::profile::load(&files, &environment, &Default::default(), None)
            .await
            .ok();
        match profiles
            .as_ref()
            .map(|profiles| (profiles, profiles.get_profile(&name)))
        {
            Some((_, Some(profile))) if profile.get("mfa_serial").is_some() => {
                SetupError::NeedsMfa(shell_word(&name))
            }
            Some((profiles, None)) if self.named_profile().is_some() => {
                let mut known: Vec<_> = profiles.profiles().collect();
                known.sort_unstable();
                let remedy = match known.is_empty() {
                    true => "Create it with `aws configure`.".to_owned(),
                    false => format!("The profiles are: {}.", known.join(", ")),
                };
                SetupError::Unusable {
                    cause: format!("there is no profile named {}", clean(&name)),
                    remedy,
                }
            }
            // A credential process may print anything, so its output is never repeated.
            Some((_, Some(profile))) if profile.get("credential_process").is_some() => {
                SetupError::Unusable {
                    cause: format!(
                        "the credential_process of the profile {} failed",
                        clean(&name)
                    ),
                    remedy: "Run it by hand to see why.".to_owned(),
                }
            }
            _ => SetupError::Unusable {
                cause: root_cause(error),
                remedy: self.renewal_advice(),
            },
        }
    }
}

/// The innermost error, which is the one that says something.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    clean(&innermost.to_string()).chars().take(300).collect()
}

impl Session {
    fn new(config: &SdkConfig, region: String, expires: Option<SystemTime>) -> Self {
        macro_rules! client {
            ($sdk:ident $(, $region:expr)?) => {
                $sdk::Client::from_conf($sdk::config::Builder::from(config).interceptor(AwsClock)$(.region($region))?.build())
            };
        }
        // The Price List has endpoints in only a few regions.
        let price_list = aws_config::Region::new(if region.starts_with("cn-") {
            "cn-northwest-1"
        } else {
            "us-east-1"
        });
        Self {
            ecs: client!(aws_sdk_ecs),
            autoscaling: client!(aws_sdk_autoscaling),
            ec2: client!(aws_sdk_ec2),
            cloudwatch: client!(aws_sdk_cloudwatch),
            quotas: client!(aws_sdk_servicequotas),
            pricing: client!(aws_sdk_pricing, price_list),
            region,
            expires,
        }
    }

    pub fn is_expiring(&self) -> bool {
        self.expires.is_some_and(|at| {
            at < aws_smithy_async::time::TimeSource::now(&AwsClock) + Duration::from_secs(60)
        })
    }
}
