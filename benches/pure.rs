//! The pure parts and history: `cargo bench --features bench --bench pure`.

use criterion::Criterion;
use ecswhy::bench;

fn resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("not known").trim().to_owned()
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    bench::soak(&folder.path().join("soak.sqlite"), 7, |day| println!("soak, day {day}: {}", resident_memory()))?;
    let second = std::time::Duration::from_secs(1);
    let mut criterion =
        Criterion::default().sample_size(10).warm_up_time(second / 2).measurement_time(second).configure_from_args();
    for hosts in [500, 5000] {
        let explain = bench::explaining(hosts);
        criterion.bench_function(&format!("explain {hosts} hosts"), |bencher| bencher.iter(&explain));
        for (view, key) in [("why", '1'), ("hosts", '2'), ("wall", 'w')] {
            let mut draw = bench::drawing(hosts, key)?;
            criterion.bench_function(&format!("draw {view}, {hosts} hosts"), |bencher| bencher.iter(&mut draw));
        }
    }
    let (bytes, seek) = bench::recording(&folder.path().join("day.sqlite"))?;
    anyhow::ensure!(seek() >= 2000, "the seek did not find the day's last moment");
    println!("history, a day of 500 hosts: {:.1} MB", bytes as f64 / 1e6);
    criterion.bench_function("seek", |bencher| bencher.iter(&seek));
    Ok(())
}
