//! The codes of roots. They are a contract: never rename one.

use serde::Serialize;

use super::Root;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RootCode {
    NoRoute,
    SecurityGroupBlocks,
    RoleDenied,
    RoleUntrusted,
    NoInstanceRole,
    ImageMissing,
    DigestGone,
    ImageArchitecture,
    RegistryRateLimit,
    DiskFull,
    SecretMissing,
    LogGroupMissing,
    VolumeMissing,
    MountTargetMissing,
    DeviceMissing,
    BadCommand,
    CudaOutOfMemory,
    SharedMemory,
    DriverTooOld,
    ZoneNotEnabled,
    GraceTooShort,
    WrongResponse,
    WrongCluster,
    WrongAmi,
    DriverMismatch,
    UserDataFailed,
}

impl Root<'_> {
    pub fn code(&self) -> RootCode {
        match self {
            Self::NoRoute(_) => RootCode::NoRoute,
            Self::Blocked(_) => RootCode::SecurityGroupBlocks,
            Self::RoleDenied(_) => RootCode::RoleDenied,
            Self::RoleUntrusted(_) => RootCode::RoleUntrusted,
            Self::NoInstanceRole(_) => RootCode::NoInstanceRole,
            Self::ImageMissing(..) => RootCode::ImageMissing,
            Self::DigestGone { .. } => RootCode::DigestGone,
            Self::WrongArchitecture { .. } => RootCode::ImageArchitecture,
            Self::RateLimited(_) => RootCode::RegistryRateLimit,
            Self::DiskFull { .. } => RootCode::DiskFull,
            Self::SecretMissing { .. } => RootCode::SecretMissing,
            Self::LogGroupMissing(_) => RootCode::LogGroupMissing,
            Self::VolumeMissing(_) => RootCode::VolumeMissing,
            Self::NoMountTarget { .. } => RootCode::MountTargetMissing,
            Self::DeviceMissing(_) | Self::NoGpuAsked(_) => RootCode::DeviceMissing,
            Self::BadCommand(_) => RootCode::BadCommand,
            Self::GpuMemory { .. } => RootCode::CudaOutOfMemory,
            Self::SharedMemory(_) => RootCode::SharedMemory,
            Self::DriverTooOld { .. } | Self::DriverOlderThanGpu(_) => RootCode::DriverTooOld,
            Self::DriverMismatch(_) => RootCode::DriverMismatch,
            Self::ZoneNotEnabled { .. } => RootCode::ZoneNotEnabled,
            Self::GraceTooShort { .. } => RootCode::GraceTooShort,
            Self::WrongResponse { .. } => RootCode::WrongResponse,
            Self::WrongCluster(..) => RootCode::WrongCluster,
            Self::WrongAmi { .. } => RootCode::WrongAmi,
            Self::UserDataFailed(_) => RootCode::UserDataFailed,
        }
    }
}
