//! Attribute-based selection, from the reply of one SDK to the request of EC2's. The types have
//! one shape and different names. Price protection is left out, since EC2 ignores it here.

macro_rules! selection {
    ($source:expr) => {{
        use aws_sdk_ec2::types as ec2;
        let source = $source;
        macro_rules! range {
            ($field:ident, $request:ident) => {
                source.$field().map(|range| {
                    ec2::$request::builder()
                        .set_min(range.min())
                        .set_max(range.max())
                        .build()
                })
            };
        }
        macro_rules! names {
            ($field:ident) => {
                source
                    .$field
                    .as_ref()
                    .map(|names| names.iter().map(|name| name.as_str().into()).collect())
            };
        }
        macro_rules! name {
            ($field:ident) => {
                source.$field().map(|name| name.as_str().into())
            };
        }

        ec2::InstanceRequirementsRequest::builder()
            .set_v_cpu_count(range!(v_cpu_count, VCpuCountRangeRequest))
            .set_memory_mib(range!(memory_mib, MemoryMiBRequest))
            .set_memory_gib_per_v_cpu(range!(memory_gib_per_v_cpu, MemoryGiBPerVCpuRequest))
            .set_network_interface_count(range!(
                network_interface_count,
                NetworkInterfaceCountRequest
            ))
            .set_network_bandwidth_gbps(range!(network_bandwidth_gbps, NetworkBandwidthGbpsRequest))
            .set_total_local_storage_gb(range!(total_local_storage_gb, TotalLocalStorageGbRequest))
            .set_baseline_ebs_bandwidth_mbps(range!(
                baseline_ebs_bandwidth_mbps,
                BaselineEbsBandwidthMbpsRequest
            ))
            .set_accelerator_count(range!(accelerator_count, AcceleratorCountRequest))
            .set_accelerator_total_memory_mib(range!(
                accelerator_total_memory_mib,
                AcceleratorTotalMemoryMiBRequest
            ))
            .set_accelerator_types(names!(accelerator_types))
            .set_accelerator_manufacturers(names!(accelerator_manufacturers))
            .set_accelerator_names(names!(accelerator_names))
            .set_cpu_manufacturers(names!(cpu_manufacturers))
            .set_instance_generations(names!(instance_generations))
            .set_local_storage_types(names!(local_storage_types))
            .set_allowed_instance_types(source.allowed_instance_types.clone())
            .set_excluded_instance_types(source.excluded_instance_types.clone())
            .set_bare_metal(name!(bare_metal))
            .set_burstable_performance(name!(burstable_performance))
            .set_local_storage(name!(local_storage))
            .set_require_hibernate_support(source.require_hibernate_support)
            .build()
    }};
}
pub(in crate::aws) use selection;
