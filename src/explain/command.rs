//! The `aws` commands that next steps offer.

use std::fmt::Display;

use crate::model::{Region, Target, clean};

macro_rules! operations {
    ($($service:literal: $($name:ident)*;)*) => {
        /// Every operation that an answer can suggest.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Operation { $($($name,)*)* }

        impl Operation {
            pub fn service(self) -> &'static str {
                match self { $($(Self::$name)|* => $service,)* }
            }
        }
    };
}

operations! {
    "autoscaling": CreateOrUpdateTags DescribeLifecycleHooks DescribeScalingActivities ResumeProcesses
        SetDesiredCapacity TerminateInstanceInAutoScalingGroup UpdateAutoScalingGroup;
    "ec2": CancelCapacityReservation DescribeCapacityBlockExtensionOfferings
        DescribeCapacityBlockOfferings DescribeInstances DescribeLaunchTemplateVersions
        GetConsoleOutput ModifyInstanceAttribute PurchaseCapacityBlockExtension;
    "ecs": ContinueServiceDeployment DescribeCapacityProviders DescribeContainerInstances
        DescribeServices DescribeTasks ListContainerInstances PutAccountSettingDefault
        UpdateCapacityProvider UpdateContainerInstancesState UpdateService UpdateTaskProtection;
    "logs": Tail;
    "service-quotas": RequestServiceQuotaIncrease;
    "ssm": SendCommand StartSession;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    operation: Operation,
    arguments: Vec<String>,
    /// When it is not the target's.
    region: Option<Region>,
}

impl Command {
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            arguments: Vec::new(),
            region: None,
        }
    }

    pub fn argument(mut self, value: impl Display) -> Self {
        self.arguments.push(value.to_string());
        self
    }

    pub fn flag(self, name: &str) -> Self {
        self.argument(format!("--{name}"))
    }

    pub fn option(self, name: &str, value: impl Display) -> Self {
        let value = value.to_string();
        // As a word of its own, the CLI would take it for another option.
        if value.starts_with('-') {
            return self.argument(format!("--{name}={value}"));
        }
        self.flag(name).argument(value)
    }

    pub fn list<T: Display>(mut self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        self = self.flag(name);
        for value in values {
            self = self.argument(value);
        }
        self
    }

    pub fn in_region(mut self, region: Region) -> Self {
        self.region = Some(region);
        self
    }

    /// Quoted for a shell, with the target's region and profile.
    pub fn line(&self, target: &Target) -> String {
        let operation = self.operation.to_string();
        let mut words = vec!["aws", self.operation.service(), &operation];
        words.extend(self.arguments.iter().map(String::as_str));
        words.extend(["--region", self.region.as_ref().unwrap_or(&target.region)]);
        if let Some(profile) = &target.profile {
            words.extend(["--profile", profile]);
        }

        // Only a NUL cannot be quoted, and cleaning drops it.
        let words: Vec<_> = words.into_iter().map(clean).collect();
        shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_words_that_went_in() {
        let target = Target {
            region: "eu-west-1".into(),
            profile: Some("on call".into()),
            ..Target::default()
        };
        let name = "it's $(rm -rf ~) `x` {a,b} !1";
        let command = Command::new(Operation::UpdateService)
            .option("service", name)
            .option("cluster", "-x");

        let expected = [
            "aws",
            "ecs",
            "update-service",
            "--service",
            name,
            "--cluster=-x",
            "--region",
            "eu-west-1",
            "--profile",
            "on call",
        ];
        assert_eq!(shlex::split(&command.line(&target)).unwrap(), expected);
    }
}
