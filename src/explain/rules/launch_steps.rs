//! What each kind of refused launch means, and what to do about it.

use crate::{
    explain::{
        Case, Code, Finding, Outlook, Rank, Scene, Step,
        words::{and, count, or},
    },
    fit::Room,
    model::*,
};

pub struct Refusal<'a> {
    pub code: Code,
    pub message: &'a str,
    /// The group or provider.
    pub owner: &'a str,
    pub zones: Vec<&'a str>,
    pub types: Vec<&'a str>,
}

/// A refusal, with the group's settings where the message names none.
struct Facts<'a> {
    scene: &'a Scene<'a>,
    case: Option<&'a Case<'a>>,
    group: Option<&'a Group>,
    refusal: &'a Refusal<'a>,
    types: Vec<&'a str>,
}

pub fn explain(scene: &Scene, case: Option<&Case>, refusal: &Refusal) -> Finding {
    let pool = case.and_then(|case| case.pool);
    let own_types = || {
        pool.iter()
            .flat_map(|pool| pool.types)
            .map(|name| &**name)
            .collect()
    };
    let types = if refusal.types.is_empty() {
        own_types()
    } else {
        refusal.types.clone()
    };
    let facts = Facts {
        scene,
        case,
        group: pool.and_then(|pool| pool.group),
        refusal,
        types,
    };
    let finding = match refusal.code {
        Code::NoEc2Capacity | Code::NoSpotCapacity => facts.no_capacity(),
        Code::QuotaExceeded => facts.quota(),
        Code::TypeNotOffered => facts.not_offered(),
        Code::LaunchTemplateBroken
            if refusal
                .message
                .contains("configuration is currently not supported")
                && facts.unsold() =>
        {
            Finding {
                code: Code::TypeNotOffered,
                ..facts.not_offered()
            }
        }
        Code::LaunchTemplateBroken => facts.template(),
        Code::KmsDenied => facts.kms(),
        Code::SubnetFull => facts.subnet_full(),
        Code::ReservationFull | Code::BlockNotStarted | Code::BlockEnded => facts.reservation(),
        _ => facts
            .finding(format!(
                "{} cannot launch a host: {}",
                refusal.owner,
                facts.gist()
            ))
            .steps(facts.show_template()),
    };
    let fallback = finding
        .steps
        .is_empty()
        .then(|| Step::look("Mend what AWS's message names; it retries by itself."));
    finding.about(refusal.owner).step(fallback)
}

pub fn ask_quota(scene: &Scene, class: QuotaClass, vcpus: u32) -> Step {
    let template = "service-quotas request-service-quota-increase --service-code ec2 --quota-code {} --desired-value {}";
    Step::change(
        format!("Ask for a quota of {vcpus} vCPUs."),
        "approval can take hours or days",
    )
    .run(scene.aws(template, &[&class.code, &vcpus]))
}

impl Facts<'_> {
    fn finding(&self, summary: String) -> Finding {
        Finding::new(self.refusal.code, Rank::LaunchError, summary)
    }

    fn gist(&self) -> &str {
        launch_error::gist(self.refusal.message)
    }

    fn what_and_where(&self) -> String {
        let what = if self.types.is_empty() {
            format!("capacity for {}", self.refusal.owner)
        } else {
            or(&self.types)
        };
        if self.refusal.zones.is_empty() {
            what
        } else {
            format!("{what} in {}", or(&self.refusal.zones))
        }
    }

    fn sold_in(&self) -> impl Iterator<Item = &Zone> {
        self.types
            .iter()
            .filter_map(|name| self.scene.snapshot.offerings.get(*name))
            .flatten()
    }

    fn unsold(&self) -> bool {
        let known = self
            .types
            .iter()
            .all(|name| self.scene.snapshot.offerings.get(*name).is_some());
        known
            && !self.types.is_empty()
            && self
                .refusal
                .zones
                .iter()
                .any(|zone| !self.sold_in().any(|sold| sold == zone))
    }

    fn other_zone(&self) -> Option<Step> {
        let group = self.group?;
        let zones = or(self.sold_in().filter(|zone| !group.zones.contains(zone)));
        let text = format!(
            "Add a subnet in {zones} to {}: the type is sold there.",
            group.name
        );
        (!zones.is_empty()).then(|| {
            Step::change(
                text,
                "it may be out of stock there too; the group may rebalance",
            )
        })
    }

    /// Only types with the same GPU, and as many: nothing says that the model fits in less.
    fn other_types(&self) -> Option<Step> {
        let (snapshot, case) = (self.scene.snapshot, self.case?);
        let own = snapshot.types.get(*self.types.first()?)?;
        let alike = |kind: &&InstanceType| {
            (
                &kind.gpu_model,
                kind.gpu_memory,
                kind.gpus,
                &kind.architecture,
            ) == (&own.gpu_model, own.gpu_memory, own.gpus, &own.architecture)
                && kind.name.split('.').next() == own.name.split('.').next()
                && kind.vcpus >= own.vcpus
                && !case
                    .pool
                    .is_some_and(|pool| pool.types.contains(&kind.name))
                && Room::of_type(kind, None).fit(&case.request).is_possible()
        };
        let mut kinds: Vec<_> = snapshot.types.values().filter(alike).collect();
        kinds.sort_by_key(|kind| kind.vcpus);
        let (names, owner) = (
            or(kinds.iter().take(2).map(|kind| &kind.name)),
            self.refusal.owner,
        );
        Some(match (names.is_empty(), own.gpus) {
            (true, 0) => Step::change(
                format!("Allow more instance types in {owner}."),
                "may cost more",
            ),
            (true, _) => Step::change(
                format!(
                    "Allow more types in {owner}, with at least {:.0} GiB of memory on each GPU.",
                    own.gpu_memory.gib()
                ),
                "a smaller GPU may not hold the model",
            ),
            (false, 0) => Step::change(format!("Allow {names} in {owner}."), "costs more"),
            (false, _) => Step::change(
                format!("Allow {names} (same GPU) in {owner}."),
                "costs more",
            ),
        })
    }

    fn no_capacity(&self) -> Finding {
        let spot = self.refusal.code == Code::NoSpotCapacity;
        let finding = self.finding(format!(
            "EC2 has no {}{}.",
            if spot { "Spot " } else { "" },
            self.what_and_where()
        ));
        let last = match spot {
            true => Step::change(
                "Or run some of it On-Demand until Spot returns.",
                "costs more",
            ),
            false => Step::look("Or wait. A Capacity Reservation would prevent the next shortage."),
        };
        finding
            .outlook(Outlook::Retrying)
            .step(self.other_types())
            .step(self.other_zone())
            .step(last)
    }

    fn quota(&self) -> Finding {
        let snapshot = self.scene.snapshot;
        let market = launch_error::market(self.refusal.message).unwrap_or(Market::OnDemand);
        let member_types = self
            .group
            .into_iter()
            .flat_map(|group| &group.members)
            .map(|member| &*member.type_name);
        let type_name = self
            .types
            .iter()
            .copied()
            .chain(member_types)
            .next()
            .unwrap_or_default();
        let Some(class) = QuotaClass::of(type_name, market) else {
            return self
                .finding(format!(
                    "A vCPU quota stops {}: {}",
                    self.refusal.owner,
                    self.gist()
                ))
                .step(Step::look("Ask for more in Service Quotas."));
        };
        let limit = launch_error::vcpu_limit(self.refusal.message)
            .or(snapshot.quotas.get(class.code).copied());
        let used = snapshot.quota_use.get(class.code).copied();
        let hosts = self.case.map_or(1, |case| {
            case.hosts_needed()
                .max(case.pool.map_or(0, |pool| pool.unfilled()))
        });
        let more = snapshot
            .types
            .get(type_name)
            .map(|kind| kind.vcpus.saturating_mul(hosts));
        let figures = [
            limit.map(|n| format!("limit {n}")),
            used.map(|n| format!("{n} in use")),
            more.map(|n| format!("{n} more needed")),
        ];
        let figures: Vec<_> = figures.into_iter().flatten().collect();
        let summary = format!(
            "The {} vCPU quota {} stops the launch ({}).",
            class.usage_class,
            class.code,
            figures.join(", ")
        );
        let ask = match used
            .max(limit)
            .zip(more)
            .map(|(base, more)| base.saturating_add(more))
        {
            Some(vcpus) => ask_quota(self.scene, class, vcpus),
            None => Step::look(format!("Ask for more of {} in Service Quotas.", class.code)),
        };
        let free = Step::change(
            "Meanwhile, stop instances of that class that you can spare.",
            "interrupts their work",
        );
        self.finding(summary.replace(" ()", ""))
            .step(ask)
            .step((limit != Some(0)).then_some(free))
    }

    fn not_offered(&self) -> Finding {
        let sold = and(self.sold_in());
        let text = match sold.is_empty() {
            true => format!(
                "Give {} subnets in zones that sell the type, or another type.",
                self.refusal.owner
            ),
            false => format!(
                "Give {} subnets in {sold}, where the type is sold.",
                self.refusal.owner
            ),
        };
        self.finding(format!("EC2 does not sell {}.", self.what_and_where()))
            .step(Step::change(text, "the group may rebalance its hosts"))
    }

    fn show_template(&self) -> Option<Step> {
        let TemplateRef::Template { id, name, version } = self.group?.template.as_ref()? else {
            return None;
        };
        let (flag, value) = id
            .as_ref()
            .map(|id| ("id", id))
            .or(name.as_ref().map(|name| ("name", name)))?;
        let command = self.scene.aws(
            "ec2 describe-launch-template-versions --launch-template-{} {} --versions {}",
            &[&flag, value, version],
        );
        Some(Step::look("Read the launch template.").run(command))
    }

    fn template(&self) -> Finding {
        let image = self
            .case
            .and_then(|case| case.pool?.template?.image.as_ref());
        self.finding(format!(
            "The launch template of {} does not work: {}",
            self.refusal.owner,
            self.gist()
        ))
        .reported(
            Kind::Templates,
            image.map_or(String::new(), |id| {
                format!("Its AMI is {}.", self.scene.image(id))
            }),
        )
        .step(self.show_template())
        .step(Step::change(
            "Point the group at a corrected version, or at the last one that worked.",
            "affects new hosts only",
        ))
    }

    fn kms(&self) -> Finding {
        let hedge = if self.refusal.message.contains("KMS") {
            ""
        } else {
            "most likely "
        };
        let grant = "Let the role AWSServiceRoleForAutoScaling use the key (kms:CreateGrant too), and check that the key is enabled.";
        self.finding(format!(
            "Hosts of {} die at launch: {hedge}it cannot use the KMS key of their EBS volumes.",
            self.refusal.owner
        ))
        .step(self.show_template())
        .step(Step::change(grant, "widens who may use the key"))
    }

    fn subnet_full(&self) -> Finding {
        let subnets = self.group.into_iter().flat_map(|group| &group.subnets);
        let known = subnets.filter_map(|id| Some((id, self.scene.snapshot.subnets.get(id)?)));
        let free = and(known.map(|(id, subnet)| {
            format!("{id} has {} free", count(subnet.free_addresses, "address"))
        }));
        let subnet = id_in(self.refusal.message, "subnet-").unwrap_or("A subnet");
        self.finding(format!(
            "{subnet} of {} has no free address for a new host.",
            self.refusal.owner
        ))
        .reported(
            Kind::Subnets,
            if free.is_empty() {
                free
            } else {
                format!("{free}.")
            },
        )
        .step(Step::change(
            format!(
                "Add a subnet with free addresses to {}.",
                self.refusal.owner
            ),
            "the group may rebalance its hosts",
        ))
    }

    fn reservation(&self) -> Finding {
        let snapshot = self.scene.snapshot;
        let targeted = self
            .group
            .and_then(|group| snapshot.reservations_of(group).next())
            .map(|id| &**id);
        let id = id_in(self.refusal.message, "cr-")
            .or(targeted)
            .unwrap_or("that it targets");
        let used = snapshot.reservations.get(id).map(|r| {
            format!(
                ": {} of {} in use",
                r.count.saturating_sub(r.available),
                r.count
            )
        });
        let summary = match self.refusal.code {
            Code::ReservationFull => {
                format!(
                    "The reservation {id} has no room for another host{}.",
                    used.unwrap_or_default()
                )
            }
            Code::BlockNotStarted => format!("The Capacity Block {id} has not started."),
            _ => format!("The reservation {id} has ended."),
        };
        let users = self.scene.aws("ec2 describe-instances --filters Name=capacity-reservation-id,Values={} --query Reservations[].Instances[].InstanceId", &[&id]);
        let full = self.refusal.code == Code::ReservationFull && id.starts_with("cr-");
        self.finding(summary)
            .step(full.then(|| Step::look("See which instances use it.").run(users)))
            .step(Step::change(
                "Point the launch template at other capacity, or reserve more.",
                "costs more",
            ))
    }
}
