//! A day of history, a seek in it, and a week's soak:
//! `cargo bench --features bench --bench history`.

use ecswhy::bench;

fn resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap_or("not known")
        .trim()
        .to_owned()
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    bench::soak(&folder.path().join("soak.sqlite"), 7, |day| {
        println!("soak, day {day}: {}", resident_memory())
    })?;
    let (bytes, seek) = bench::recording(&folder.path().join("day.sqlite"))?;
    anyhow::ensure!(
        seek() >= 2000,
        "the seek did not find the day's last moment"
    );
    println!("history, a day of 500 hosts: {:.1} MB", bytes as f64 / 1e6);
    criterion::Criterion::default()
        .sample_size(20)
        .bench_function("seek", |bencher| bencher.iter(&seek));
    Ok(())
}
