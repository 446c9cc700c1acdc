"""Harder forms of the lab's incidents, for `lab score BINARY --cases FILE`. They are model-labelled."""

from account import DAY, HOUR, MINUTE, PLAIN_AMI
from case import Gap, Wait, Warns, case
from cases import EXITED, NO_CAPACITY, VCPU_LIMIT, full, launch_fails, on_idle_host, wants_more

variation = case("a variation")
STOCK_OUT = NO_CAPACITY.format("g5.xlarge", "us-east-1a")


def gpu_pool(a, **settings):
    return a.pool("gpu", ["g5.xlarge"], **settings)


@variation
def stock_out_then_delivery(a):
    pool = gpu_pool(a)
    llm = launch_fails(a, pool, STOCK_OUT, until=90)
    a.host(pool, age=40, registered=False), a.host(pool, age=40, registered=False)
    return Wait(llm, "scaling-out", count=2)


@variation
def stock_out_partly_delivered(a):
    pool = gpu_pool(a, max=6)
    llm = launch_fails(a, pool, STOCK_OUT, extra=5)
    a.host(pool, age=15, registered=False)
    return Wait(llm, "no-ec2-capacity", count=5)


@variation
def old_error_and_now_at_max(a):
    pool = gpu_pool(a, max=2)
    a.failed_launches(pool, STOCK_OUT, 50 * MINUTE, until=40 * MINUTE)
    return Wait(full(a, pool, 2, 2), "group-at-max")


@variation
def quota_raised_then_stock_out(a):
    pool = gpu_pool(a)
    llm = launch_fails(a, pool, VCPU_LIMIT.format(4), until=3 * MINUTE)
    a.failed_launches(pool, STOCK_OUT, 2 * MINUTE)
    return Wait(llm, "no-ec2-capacity")


@variation
def sidecar_tips_it_over(a):
    pool = gpu_pool(a)
    llm = a.service("llm", pool, gpu="1", memory=15500, sidecar=1024, task_level=False)
    a.waiting(llm, 9 * MINUTE)
    return Wait(llm, "never-fits", short=("memory",))


@variation
def override_asks_for_more(a):
    pool = gpu_pool(a, max=1)
    jobs = a.jobs("train", pool, gpu="1")
    a.host(pool)
    a.waiting(jobs, 9 * MINUTE, overrides={"resourceRequirements": [{"type": "GPU", "value": "2"}]})
    return Wait(jobs, "never-fits", short=("gpu",))


@variation
def daemon_eats_the_margin(a):
    pool = gpu_pool(a)
    agent = a.service("agent", None, daemon=True, cpu=128, memory=1024)
    a.running(agent, a.host(pool))
    llm = a.service("llm", pool, gpu="1", memory=15000)
    a.waiting(llm, 12 * MINUTE)
    return Wait(llm, "never-fits", short=("memory",))


@variation
def template_moved_to_a_larger_type(a):
    pool = a.pool("gpu", ["g5.2xlarge"])
    a.host(pool, type="g5.xlarge")
    llm = a.service("llm", pool, gpu="1", memory=24000)
    a.waiting(llm, 3 * MINUTE)
    a.host(pool, age=30, registered=False)
    return Wait(llm, "scaling-out")


@variation
def cold_start_with_a_custom_attribute(a):
    llm = a.service("llm", gpu_pool(a), gpu="1", constraint="attribute:tier == gold")
    a.waiting(llm, 50)
    return Wait(llm, "scaling-out")


@variation
def shared_gpu_is_full(a):
    pool = gpu_pool(a, max=1)
    host, llm = a.host(pool, shares_gpus=True), a.service("llm", pool, desired=3, mps=10000, memory=2048)
    a.running(llm, host), a.running(llm, host)
    a.waiting(llm, 9 * MINUTE)
    return Wait(llm, "group-at-max", count=1, short=("gpu-memory",))


@variation
def scattered_gpus(a):
    pool = a.pool("gpu", ["g5.12xlarge"], max=2)
    small = a.service("small", pool, desired=2, gpu="1")
    hosts = [a.host(pool), a.host(pool)]
    for host in hosts:
        a.running(small, host)
    big = a.jobs("big", pool, gpu="4")
    a.waiting(big, 9 * MINUTE)
    return Wait(big, "group-at-max", also=["gpus-fragmented"], mentions=[hosts[0].id, "small"])


@variation
def port_deadlock_under_a_launch_type(a):
    api = a.service("api", None, desired=2, ports=[8080], cpu=256, memory=512)
    old = [a.running(api, host) for host in a.hosts[:2]]
    a.deploy(api, 10 * MINUTE, ports=[8080], cpu=256, memory=512)
    a.unplaceable(api, 9 * MINUTE, a.hosts[0], "is already using a port required by your task.")
    return Wait(api, "deploy-deadlock", count=2, short=("ports",), mentions=[old[0]["taskArn"][-32:-24]])


@variation
def subnets_in_another_zone(a):
    pool = gpu_pool(a, zones=["us-east-1a"])
    a.host(pool)
    llm = a.service("llm", pool, gpu="1", network="awsvpc", subnets=["subnet-0b22222222222222b"])
    a.waiting(llm, 9 * MINUTE)
    return Wait(llm, "subnet-mismatch", mentions=["us-east-1b"])


@variation
def one_deaf_host_is_not_the_cause(a):
    pool = gpu_pool(a, max=3)
    llm = full(a, pool, 2, 8)
    a.host(pool, connected=False)
    return Wait(llm, "group-at-max", also=["agent-disconnected"])


@variation
def agent_blip_during_a_scale_out(a):
    pool = gpu_pool(a)
    llm = full(a, pool, 1, 1, age=20)
    a.host(pool, connected=False)
    return Wait(llm, "scaling-out")


@variation
def draining_at_max(a):
    pool = gpu_pool(a, max=2)
    llm = full(a, pool, 1, 1)
    host = a.host(pool, status="DRAINING")
    return Wait(llm, "group-at-max", also=["host-draining"], mentions=[host.id])


@variation
def idle_host_outside_the_provider(a):
    llm, host = full(a, gpu_pool(a, max=1), 1, 1), a.host(type="g5.xlarge")
    return Wait(llm, "group-at-max", also=["host-outside-provider"], mentions=[host.id])


@variation
def joined_another_cluster(a):
    pool = gpu_pool(a)
    llm = full(a, pool, 1, 1, age=20 * MINUTE)
    host = a.host(pool, age=17 * MINUTE, cluster="default", ami=PLAIN_AMI)
    return Wait(llm, "host-not-registered", mentions=[host.id, "default", host.ec2["ImageId"]])


@variation
def held_by_a_hook_beside_a_warm_pool(a):
    pool = gpu_pool(a)
    llm = full(a, pool, 1, 1, age=20 * MINUTE)
    for state, age in (("Pending:Wait", 17 * MINUTE), ("Warmed:Stopped", DAY)):
        a.host(pool, age=age, registered=False)
        pool.group["Instances"][-1]["LifecycleState"] = state
    pool.group["DesiredCapacity"] = 2
    return Wait(llm, "scaling-out")


@variation
def launch_suspended_after_failures(a):
    return Wait(launch_fails(a, gpu_pool(a, suspended=["Launch"]), STOCK_OUT), "group-suspended")


@variation
def harmless_suspension_at_max(a):
    return Wait(full(a, gpu_pool(a, max=1, suspended=["AZRebalance"]), 1, 1), "group-at-max")


@variation
def tag_removed(a):
    return Wait(full(a, gpu_pool(a, tag=False), 1, 1), "scaling-policy-broken", mentions=["AmazonECSManaged"])


@variation
def second_provider_of_a_strategy(a):
    base, spot = gpu_pool(a), a.pool("spot", ["g5.xlarge"], spot=True)
    llm = a.service("llm", base, desired=3, gpu="1")
    strategy = [{"capacityProvider": "gpu", "base": 1, "weight": 0}, {"capacityProvider": "spot", "base": 0, "weight": 1}]
    llm.service["capacityProviderStrategy"] = llm.service["deployments"][0]["capacityProviderStrategy"] = strategy
    a.running(llm, a.host(base))
    wants_more(a, spot, 2)
    a.failed_launches(spot, "There is no Spot capacity available that matches your request.", 5 * MINUTE)
    a.unplaceable(llm, 6 * MINUTE, detail="Reason: No Container Instances were found in your capacity provider.")
    return Wait(llm, "no-spot-capacity", count=2)


@variation
def blue_green_task_sets(a):
    pool = gpu_pool(a, max=1)
    llm = a.service("llm", pool, gpu="1")
    a.running(llm, a.host(pool))
    a.deploy(llm, 10 * MINUTE, gpu="1")
    a.waiting(llm, 9 * MINUTE)
    green, blue = a.settle().workloads[-1].service["deployments"]
    sets = [own | {"status": status, "computedDesiredCount": 1} for own, status in ((green, "ACTIVE"), (blue, "PRIMARY"))]
    llm.service |= {"deploymentController": {"type": "CODE_DEPLOY"}, "taskSets": sets, "deployments": []}
    return Wait(llm, "deploy-deadlock", count=1)


@variation
def daemon_has_no_room(a):
    agent = a.service("agent", None, daemon=True, desired=2, cpu=128, memory=15000)
    a.unplaceable(agent, 9 * MINUTE, a.hosts[0], "has insufficient memory available.")
    return Wait(agent, "fleet-full", count=2, short=("memory",))


@variation
def out_of_memory_while_the_next_try_runs(a):
    llm, host = on_idle_host(a)
    a.crash_loop(llm, host, *EXITED, lived=60, container_reason="OutOfMemoryError: Container killed due to memory usage", exit_code=137)
    a.running(llm, host, age=40, pull=5)
    return Wait(llm, "out-of-memory", count=1)


@variation
def crashed_and_recovered(a):
    llm, host = on_idle_host(a)
    for ago in (13, 12, 11):
        a.stopped(llm, host, ago * MINUTE, *EXITED, exit_code=1)
    a.running(llm, host, age=10 * MINUTE)
    return []


@variation
def old_revision_crashed_and_the_new_one_pulls(a):
    llm, host = on_idle_host(a)
    a.crash_loop(llm, host, *EXITED, exit_code=1)
    a.deploy(llm, MINUTE, gpu="1")
    a.placed(llm, host, 40)
    return Wait(llm, "pulling-image")


@variation
def circuit_breaker_tripped(a):
    llm, host = on_idle_host(a)
    a.crash_loop(llm, host, "TaskFailedToStart", "ResourceInitializationError: unable to pull secrets or registry auth")
    llm.service["deployments"][0] |= {"rolloutState": "FAILED", "rolloutStateReason": "ECS deployment circuit breaker: tasks failed to start."}
    return Wait(llm, "start-failed", also=["rollout-failed"], mentions=["unable to pull secrets"])


@variation
def finished_jobs_are_no_wait(a):
    pool = gpu_pool(a)
    jobs, host = a.jobs("batch", pool, gpu="1"), a.host(pool)
    for ago, code in ((9, 0), (7, 1), (5, 0), (3, 0)):
        a.stopped(jobs, host, ago * MINUTE, *EXITED, exit_code=code)
    return []


@variation
def ultraserver_reclaims_earlier(a):
    block = a.capacity_block("p5.48xlarge", 1, -DAY, 45 * MINUTE, ultraserver=True)
    pool = a.pool("h100", ["p5.48xlarge"], max=1, block=block)
    train = launch_fails(a, pool, NO_CAPACITY.format("p5.48xlarge", "us-east-1a"), hosts=0, extra=1)
    return [Wait(train, "block-ended"), Warns("block-ending", block, a.ago(15 * MINUTE))]


@variation
def block_is_full(a):
    block = a.capacity_block("p5.4xlarge", 1, -DAY, 20 * DAY)
    pool = a.pool("h100", ["p5.4xlarge"], max=4, block=block)
    message = "The requested reservation does not have sufficient compatible and available capacity for this request."
    return Wait(launch_fails(a, pool, message, extra=1, hosts=1), "reservation-full", mentions=[block])


@variation
def another_teams_block(a):
    a.capacity_block("p5.48xlarge", 1, -DAY, 2 * HOUR)
    return []


@variation
def subnet_has_no_address(a):
    a.free_addresses["us-east-1a"] = 0
    message = "There are not enough free addresses in subnet 'subnet-0a11111111111111a' to satisfy the requested number of instances."
    return Wait(launch_fails(a, gpu_pool(a), message), "subnet-full", mentions=["subnet-0a11111111111111a"])


@variation
def an_error_never_seen_before(a):
    return Wait(launch_fails(a, gpu_pool(a), "Your account is pending verification."), "launch-failed", mentions=["pending verification"])


@variation
def ec2_and_cloudwatch_denied(a):
    llm = full(a, gpu_pool(a, max=2), 2, 1)
    a.faults |= {"ec2": "deny", "cloudwatch": "deny"}
    return [Wait(llm, "group-at-max"), Gap("cloudwatch:GetMetricData")]


@variation
def groups_denied(a):
    llm = full(a, gpu_pool(a, max=2), 2, 1)
    a.faults["autoscaling"] = "deny"
    return [Wait(llm, "unknown"), Gap("autoscaling:DescribeAutoScalingGroups")]


@variation
def nothing_explains_it(a):
    pool = gpu_pool(a)
    a.host(pool)
    jobs = a.jobs("train", pool, gpu="1")
    a.waiting(jobs, 15 * MINUTE)
    return Wait(jobs, "unknown")


@variation
def scale_out_that_never_begins(a):
    return Wait(full(a, gpu_pool(a), 1, 1, age=25 * MINUTE), "unknown")


@variation
def constraint_excludes_the_only_gpu_host(a):
    a.host(type="g5.xlarge", zone="us-east-1a")
    llm = a.service("llm", None, gpu="1", constraint="attribute:ecs.availability-zone == us-east-1b", created=10 * MINUTE)
    return Wait(llm, "constraint-unmatched")


@variation
def jobs_die_one_after_another(a):
    pool = gpu_pool(a)
    jobs = a.jobs("batch", pool, gpu="1")
    a.crash_loop(jobs, a.host(pool), *EXITED, exit_code=2)
    return Wait(jobs, "app-crashing")


@variation
def fractional_host_without_its_gpu(a):
    pool = a.pool("slices", ["g6f.2xlarge"], max=1)
    host, thumbs = a.host(pool, gpus=0), a.service("thumbs", pool, gpu="0.25")
    a.waiting(thumbs, 9 * MINUTE)
    return Wait(thumbs, "host-has-no-gpu", mentions=[host.id])


@variation
def managed_instances_error_then_steady(a):
    llm = a.service("llm", a.managed_instances_pool("managed", ["g5.xlarge"]), gpu="1")
    a.event(llm, "was unable to place a task. Reason: Unable to launch instance(s) for capacity provider managed. " + STOCK_OUT, 3 * HOUR)
    a.event(llm, "has reached a steady state.", 2 * HOUR)
    a.waiting(llm, 40)
    return Wait(llm, "scaling-out")
