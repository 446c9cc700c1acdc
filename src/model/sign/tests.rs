//! Each row of each table has an example, in the words of the program that prints it, and a near
//! miss.

use super::*;

/// The sign, a message that shows it, and one that shows another or none.
type Example = (Sign, &'static str, &'static str);

const OF_REASONS: &[Example] = &[
    (
        DiskFull,
        "CannotPullContainerError: failed to register layer: write /usr/lib/libtorch_cuda.so: \
         no space left on device",
        "CannotPullContainerError: context canceled",
    ),
    (
        RateLimited,
        "CannotPullContainerError: ref pull has been retried 5 time(s): unexpected status code \
         https://registry-1.docker.io/v2/library/redis/manifests/7: 429 Too Many Requests",
        "ResourceInitializationError: ThrottlingException: too many requests",
    ),
    (
        RateLimited,
        "CannotPullContainerError: toomanyrequests: retry-after: 1.1ms, allowed: 44000/minute",
        "CannotPullContainerError: ghcr.io/acme/rate-limiter:1: not found",
    ),
    (
        RoleUntrusted,
        "ECS was unable to assume the role 'arn:aws:iam::1:role/a' that was provided for this \
         task.",
        "ECS was unable to place a task",
    ),
    (
        WrongArchitecture,
        "CannotPullContainerError: image Manifest does not contain descriptor matching platform \
         'linux/amd64'",
        "CannotPullContainerError: manifest unknown",
    ),
    (
        WrongArchitecture,
        "CannotPullContainerError: no matching manifest for linux/arm64/v8 in the manifest list \
         entries",
        "CannotPullContainerError: arm64v8/redis:9: not found",
    ),
    (
        DriverTooOld,
        "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8, please \
         update your driver",
        "nvidia-container-cli: requirement error: unsatisfied condition: brand=tesla",
    ),
    (
        DriverMismatch,
        "nvidia-container-cli: initialization error: nvml error: driver/library version \
         mismatch: unknown",
        "nvidia-container-cli: initialization error: nvml error: driver not loaded",
    ),
    (
        RoleDenied,
        "CannotPullECRContainerError: AccessDeniedException: User: \
         arn:aws:sts::1:assumed-role/a/b is not authorized to perform: ecr:GetAuthorizationToken \
         on resource: *",
        "CannotPullContainerError: failed to resolve ref \"a.b/c\": unexpected status code \
         [manifests 1]: 403 Forbidden",
    ),
    (
        SecretMissing,
        "ResourceInitializationError: unable to pull secrets or registry auth: invalid ssm \
         parameters: /api/key",
        "ResourceInitializationError: unable to retrieve secret from asm: DecryptionFailure",
    ),
    (
        LogGroupMissing,
        "ResourceInitializationError: failed to validate logger args: \
         ResourceNotFoundException: The specified log group does not exist.",
        "ResourceInitializationError: failed to validate logger args: signal: killed",
    ),
    (
        MountUnresolved,
        "failed to invoke EFS utils commands to set up EFS volumes: stderr: Failed to resolve \
         \"fs-1.efs.us-east-1.amazonaws.com\"",
        "CannotPullContainerError: failed to resolve ref docker.io/a:1",
    ),
    (
        VolumeMissing,
        "failed to set up EFS volumes: stderr: b'mount.nfs4: mounting :/models failed, reason \
         given by server: No such file or directory'",
        "failed to set up EFS volumes: stderr: b'mount.nfs4: access denied by server while \
         mounting 127.0.0.1:/'",
    ),
    (
        MountTimedOut,
        "failed to set up EFS volumes: stderr: Mount attempt 1/3 failed due to timeout after 15 \
         sec",
        "Timeout waiting for network interface provisioning to complete.",
    ),
    (
        VolumeMissing,
        "CannotCreateContainerError: invalid mount config for type \"bind\": bind source path \
         does not exist: /mnt/weights",
        "InvalidSnapshot.InUse",
    ),
    (
        DeviceMissing,
        "CannotStartContainerError: error gathering device information while adding custom \
         device \"/dev/infiniband/uverbs0\": no such file or directory",
        "could not select device driver \"\" with capabilities: [[gpu]]",
    ),
    (
        BadCommand,
        "unable to start container process: exec: \"./run.sh\": permission denied: unknown",
        "exec: \"nvidia-container-runtime-hook\": executable file not found in $PATH",
    ),
    (
        BadCommand,
        "CannotCreateContainerError: Error response from daemon: No command specified",
        "CannotCreateContainerError: no such image",
    ),
    (
        Unreachable,
        "CannotPullContainerError: failed to do request: Head \
         \"https://quay.io/v2/a/b/manifests/latest\": dial tcp 3.210.148.47:443: i/o timeout",
        "CannotPullContainerError: Head \"https://qauy.io/v2/\": dial tcp: lookup qauy.io: no \
         such host",
    ),
    (
        Unreachable,
        "CannotPullContainerError: Get \"https://registry-1.docker.io/v2/\": net/http: request \
         canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)",
        "CannotPullContainerError: proxyconnect tcp: dial tcp 10.0.0.9:3128: i/o timeout",
    ),
    (
        ImageMissing,
        "CannotPullContainerError: pull image manifest has been retried 1 time(s): failed to \
         resolve ref ghcr.io/acme/llm:v9: ghcr.io/acme/llm:v9: not found",
        "CannotPullContainerError: pull access denied for acme/llm, repository does not exist \
         or may require 'docker login'",
    ),
];

const OF_LOG_LINES: &[Example] = &[
    (
        SharedMemoryFull,
        "misc/shmutils.cc:88 NCCL WARN Error: failed to extend /dev/shm/nccl-WU88OE to 9637892 \
         bytes, error: No space left on device (28)",
        "NCCL INFO Ring 00 : 2[3d000] -> 3[3e000] via direct shared memory",
    ),
    (
        SharedMemoryFull,
        "include/shm.h:28 NCCL WARN Call to posix_fallocate failed : No space left on device",
        "NCCL WARN Error while attaching to shared memory segment /dev/shm/nccl-, error: No \
         such file or directory",
    ),
    (
        SharedMemoryFull,
        "ERROR: Unexpected bus error encountered in worker. This might be caused by \
         insufficient shared memory (shm).",
        "triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: \
         131072, Hardware limit: 101376",
    ),
    (
        SharedMemoryFull,
        "RuntimeError: unable to write to file </torch_18693_1954506624>",
        "RuntimeError: unable to write to file /data/out",
    ),
    (
        GpuMemoryFull,
        "Allocator (GPU_0_bfc) ran out of memory trying to allocate 4.00GiB",
        "Allocator (mklcpu) ran out of memory trying to allocate 4.00GiB",
    ),
    (
        GpuMemoryTaken,
        "ValueError: Free memory on device (8.1/22.07 GiB) on startup is less than desired GPU \
         memory utilization (0.9, 19.86 GiB).",
        "INFO gpu_memory_utilization=0.9",
    ),
    (
        GpuMemoryFull,
        "RuntimeError: CUDA error: out of memory",
        "RuntimeError: DefaultCPUAllocator: can't allocate memory: out of memory, gpu 0 idle",
    ),
    (
        GpuMemoryFull,
        "[E] 1: [defaultAllocator.cpp::allocate::19] Error Code 1: Cuda Runtime (out of memory)",
        "[E] 1: Error Code 1: Cuda Runtime (unspecified launch failure)",
    ),
    (
        GpuMemoryFull,
        "NCCL WARN Cuda failure 2 'out of memory'",
        "java.lang.OutOfMemoryError: Java heap space",
    ),
    (
        GpuMemoryFull,
        "ValueError: No available memory for the cache blocks. Try increasing \
         `gpu_memory_utilization` when initializing the engine.",
        "INFO Available KV cache memory: 3.1 GiB",
    ),
    (
        GpuMemoryFull,
        "ValueError: The model's max seq len (32768) is larger than the maximum number of \
         tokens that can be stored in KV cache (9520).",
        "ValueError: User-specified max_model_len (65536) is greater than the derived \
         max_model_len",
    ),
    (
        GpuMemoryFull,
        "OOM when allocating tensor with shape[64,512] and type float on \
         /job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc",
        "OOM when allocating tensor with shape[64,512] on /device:CPU:0 by allocator cpu",
    ),
    (
        DriverMismatch,
        "Error 803: system has unsupported display driver / cuda driver combination",
        "Driver Version: 580.95.05",
    ),
    (
        DriverTooOld,
        "CUDA driver version is insufficient for CUDA runtime version",
        "CUDA driver version 12.4 detected",
    ),
    (
        NoGpuSeen,
        "RuntimeError: No CUDA GPUs are available",
        "INFO CUDA GPUs are available: 1",
    ),
    (
        WrongArchitecture,
        "exec /usr/bin/python3: exec format error",
        "ValueError: date format error",
    ),
    (
        BadCommand,
        "exec /app/entrypoint.sh: no such file or directory",
        "FileNotFoundError: [Errno 2] No such file or directory: '/models/a'",
    ),
    (
        BadCommand,
        "/bin/bash: line 1: vllm: command not found",
        "ERROR model not found",
    ),
    (
        DiskFull,
        "OSError: [Errno 28] No space left on device",
        "INFO 28 GiB of space left on device",
    ),
    (
        RoleDenied,
        "botocore.exceptions.ClientError: An error occurred (AccessDenied): User: \
         arn:aws:sts::1:assumed-role/a/b is not authorized to perform: s3:GetObject",
        "ERROR user bob is not authorized",
    ),
];

const OF_BOOT_LINES: &[Example] = &[
    (
        GpuFault,
        "NVRM: GPU 0000:00:1e.0: GPU has fallen off the bus.",
        "NVRM: loading NVIDIA UNIX Kernel Module 580.95.05",
    ),
    (
        GpuFault,
        "NVRM: Xid (PCI:0000:00:1e): 48, pid=1, An uncorrectable double bit error (DBE) has \
         been detected",
        "NVRM: Xid (PCI:0000:00:1e): 31, pid=7, MMU Fault",
    ),
    (
        DriverMismatch,
        "NVRM: API mismatch: the client has the version 580.105.08, but",
        "nvidia: module verification failed: signature and/or required key missing",
    ),
    (
        DriverTooOld,
        "NVRM: installed in this system is not supported by the NVIDIA 470.57.02 driver release.",
        "ena: feature is not supported by the device",
    ),
    (
        NoAgent,
        "Failed to restart ecs.service: Unit ecs.service not found.",
        "Started ecs.service.",
    ),
    (
        UserDataFailed,
        "util.py[WARNING]: Failed to run module scripts-user (scripts in \
         /var/lib/cloud/instance/scripts)",
        "util.py[WARNING]: Failed to run module ssh-authkey-fingerprints",
    ),
    (
        RoleDenied,
        "User: arn:aws:sts::1:assumed-role/a/i-1 is not authorized to perform: \
         ecs:RegisterContainerInstance",
        "User: arn:aws:sts::1:assumed-role/a/i-1 is not authorized to perform: \
         ssm:UpdateInstanceInformation",
    ),
];

fn check(table: &[Pattern], examples: &[Example], sign_of: impl Fn(&str) -> Option<Sign>) {
    for (sign, example, near_miss) in examples {
        assert_eq!(sign_of(example), Some(*sign), "{example}");
        assert_ne!(sign_of(near_miss), Some(*sign), "{near_miss}");
    }

    let row_of = |text: &str| {
        table
            .iter()
            .position(|row| row.matches(&Message::new(text)))
    };
    for (index, row) in table.iter().enumerate() {
        assert!(
            examples
                .iter()
                .any(|(_, example, _)| row_of(example) == Some(index)),
            "{:?} has no example",
            row.needs
        );
    }
}

#[test]
fn each_row_has_an_example_and_a_near_miss() {
    check(REASONS, OF_REASONS, Sign::of_reason);
    check(LOG_LINES, OF_LOG_LINES, |line| {
        Sign::of_log_line(&Message::new(line))
    });
    check(BOOT_LINES, OF_BOOT_LINES, Sign::of_boot_line);
}
