//! The SDK's clients for one profile and region.

use std::{
    cell::LazyCell,
    time::{Duration, SystemTime},
};

use aws_config::{
    BehaviorVersion, SdkConfig, profile::ProfileSet, provider_config::ProviderConfig,
    retry::RetryConfig,
};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_runtime::env_config::file::EnvConfigFiles;
use aws_types::{
    os_shim_internal::{Env, Fs},
    service_config::ServiceConfigKey,
};

use super::{
    Access, SetupError,
    access::variable,
    clock::AwsClock,
    credentials::{Found, Profiles},
    trust::client_trusting,
};
use crate::model::{Region, clean};

/// Most runs need few of the clients, and making one pages in much of its code.
type OnFirstUse<Client> = LazyCell<Client, Box<dyn FnOnce() -> Client>>;

pub struct Session {
    pub region: Region,
    /// Where the credentials came from, in words.
    pub origin: String,
    /// What a pasted command must name to get the same credentials.
    pub profile: Option<String>,
    pub ecs: OnFirstUse<aws_sdk_ecs::Client>,
    pub autoscaling: OnFirstUse<aws_sdk_autoscaling::Client>,
    pub service_scaling: OnFirstUse<aws_sdk_applicationautoscaling::Client>,
    pub batch: OnFirstUse<aws_sdk_batch::Client>,
    pub ec2: OnFirstUse<aws_sdk_ec2::Client>,
    pub cloudwatch: OnFirstUse<aws_sdk_cloudwatch::Client>,
    pub quotas: OnFirstUse<aws_sdk_servicequotas::Client>,
    pub pricing: OnFirstUse<aws_sdk_pricing::Client>,
    pub logs: OnFirstUse<aws_sdk_cloudwatchlogs::Client>,
    pub balancing: OnFirstUse<aws_sdk_elasticloadbalancingv2::Client>,
    pub lattice: OnFirstUse<aws_sdk_vpclattice::Client>,
    pub ecr: OnFirstUse<aws_sdk_ecr::Client>,
    pub trail: OnFirstUse<aws_sdk_cloudtrail::Client>,
    pub sts: OnFirstUse<aws_sdk_sts::Client>,
    config: SdkConfig,
    expires: Option<SystemTime>,
}

impl Access {
    async fn load(&self, files: EnvConfigFiles) -> Result<ProfileSet, SetupError> {
        let chosen = self.chosen_profile().map(Into::into);
        match aws_config::profile::load(&Fs::real(), &Env::real(), &files, chosen).await {
            Ok(profiles) => Ok(profiles),
            Err(_) if self.uses_exported_keys() => Ok(ProfileSet::default()),
            Err(error) => Err(SetupError::Unusable {
                cause: root_cause(&error),
                remedy: "Fix that file.".to_owned(),
            }),
        }
    }

    async fn profiles(&self) -> Result<Profiles, SetupError> {
        let credentials_file = EnvConfigFiles::builder().include_default_credentials_file(true);
        Ok(Profiles {
            all: self.load(EnvConfigFiles::default()).await?,
            stored: self.load(credentials_file.build()).await?,
        })
    }

    /// Reads the profile files afresh each time: the SDK reads them once, and backs off after a
    /// failed refresh.
    pub async fn open(&self) -> Result<Session, SetupError> {
        let profiles = self.profiles().await?;
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        let mut settings = ProviderConfig::without_region();
        if let Some(profile) = self.chosen_profile() {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = &self.region {
            loader = loader.region(aws_config::Region::new(region.clone()));
        }
        let bundle = variable("AWS_CA_BUNDLE").or(profiles.all.get("ca_bundle").map(str::to_owned));
        if let Some(path) = bundle {
            let client = client_trusting(&path)?;
            loader = loader.http_client(client.clone());
            settings = settings.with_http_client(client);
        }
        let config = loader.load().await;

        let settings = settings
            .with_region(config.region().cloned())
            .with_use_fips(config.use_fips())
            .with_use_dual_stack(config.use_dual_stack());
        let credentials = self.credentials(&profiles, &settings).await;
        let (region, found) = match (config.region(), credentials) {
            (None, Err(SetupError::NoCredentials)) => return Err(SetupError::Nothing),
            (_, Err(error)) => return Err(error),
            (None, Ok(_)) => return Err(SetupError::NoRegion),
            (Some(region), Ok(found)) => (Region::from(region.as_ref()), found),
        };

        let config = config
            .into_builder()
            .credentials_provider(SharedCredentialsProvider::new(found.credentials.clone()))
            // Retries are ours, so that each one passes the rate limiter.
            .retry_config(RetryConfig::disabled())
            .time_source(AwsClock)
            // That clock is corrected already.
            .disable_clock_skew_correction(true)
            .build();
        Ok(Session::new(&config, region, found))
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
    fn new(config: &SdkConfig, region: Region, found: Found) -> Self {
        macro_rules! client {
            ($sdk:ident $(, $region:expr)?) => {{
                let config = config.clone();
                OnFirstUse::new(Box::new(move || {
                    let builder = $sdk::config::Builder::from(&config).interceptor(AwsClock);
                    $sdk::Client::from_conf(builder$(.region($region))?.build())
                }))
            }};
        }

        let price_list = region.partition().price_list.map(aws_config::Region::new);
        Self {
            ecs: client!(aws_sdk_ecs),
            autoscaling: client!(aws_sdk_autoscaling),
            service_scaling: client!(aws_sdk_applicationautoscaling),
            batch: client!(aws_sdk_batch),
            ec2: client!(aws_sdk_ec2),
            cloudwatch: client!(aws_sdk_cloudwatch),
            quotas: client!(aws_sdk_servicequotas),
            pricing: client!(aws_sdk_pricing, price_list),
            logs: client!(aws_sdk_cloudwatchlogs),
            balancing: client!(aws_sdk_elasticloadbalancingv2),
            lattice: client!(aws_sdk_vpclattice),
            ecr: client!(aws_sdk_ecr),
            trail: client!(aws_sdk_cloudtrail),
            sts: client!(aws_sdk_sts),
            region,
            origin: found.origin,
            profile: found.profile,
            config: config.clone(),
            expires: found.credentials.expiry(),
        }
    }

    /// The URL that the user has set in place of AWS's own. `service` is the SDK's id for it.
    pub fn custom_endpoint(&self, service: &str) -> Option<String> {
        let key = ServiceConfigKey::builder()
            .service_id(service)
            .env("AWS_ENDPOINT_URL")
            .profile("endpoint_url");
        self.config.service_config()?.load_config(key.build().ok()?)
    }

    pub fn is_expiring(&self) -> bool {
        self.expires.is_some_and(|at| {
            at < aws_smithy_async::time::TimeSource::now(&AwsClock) + Duration::from_secs(60)
        })
    }
}

/// Those of the AWS CLI's files, in order.
pub async fn profile_names() -> Vec<String> {
    let profiles = Access::default()
        .load(EnvConfigFiles::default())
        .await
        .unwrap_or_default();
    let mut names: Vec<_> = profiles.profiles().map(str::to_owned).collect();
    names.sort();
    names
}
