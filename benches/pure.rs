//! Explaining and drawing: `cargo bench --features bench --bench pure`.

use criterion::Criterion;
use ecswhy::bench;

fn main() -> anyhow::Result<()> {
    let second = std::time::Duration::from_secs(1);
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(second / 2)
        .measurement_time(second)
        .configure_from_args();
    for hosts in [500, 5000] {
        let explain = bench::explaining(hosts);
        criterion.bench_function(&format!("explain {hosts} hosts"), |bencher| {
            bencher.iter(&explain)
        });
        for (view, key) in [("why", '1'), ("hosts", '2'), ("wall", 'w')] {
            let mut draw = bench::drawing(hosts, key)?;
            criterion.bench_function(&format!("draw {view}, {hosts} hosts"), |bencher| {
                bencher.iter(&mut draw)
            });
        }
    }
    Ok(())
}
